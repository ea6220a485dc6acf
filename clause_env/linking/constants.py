"""Finding numbers, dates, quoted texts and negation in a question."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from clause_env.graph.values import MONTHS, SCALES, Span, read_date, read_number, year_span
from clause_env.linking.amounts import IN_WORDS, UNITS, read_words
from clause_env.linking.query import Constant

_TIMES = {"once": 1, "twice": 2, "multiple": 2, "several": 2}
_OPTIONAL = ("one", "once", "multiple", "several")  # "The one that" counts nothing.
_MONTH, _DAY = rf"(?:{'|'.join(MONTHS)})\b\.?", r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|"
    rf"(?:{_DAY}(?: of |[ -]))?{_MONTH}(?: {_DAY})?,?[ -]\d{{4}}|\d{{4}}-\d\d)\b",
    re.I,
)
_UNIT = "|".join(UNITS)
_NUMBER = re.compile(
    rf"(?<![\w.,-])(?P<amount>(?P<digits>-?[$€£]?(?:\d{{1,3}}(?: \d{{3}})+\b|\d(?:[\d.,]*\d)?))"
    rf"(?P<scale> ?(?:{'|'.join(SCALES)}|k)\b)?|{IN_WORDS}|{'|'.join(_TIMES)})"
    rf"(?:(?P<joined>{_UNIT})\b|(?![\w-])(?= (?P<unit>{_UNIT})\b)?)%?",
    re.I,
)
_DECADE = re.compile(r"\b((?:1\d|20)\d0)['’]?s\b")
_RANK = re.compile(
    r"\b(?:second|third|(?:four|fif|six|seven|eigh|nin|ten)th|\d+(?:nd|rd|th))(?=[ -](?:most|least|\w+est)\b)",
    re.I,
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|“([^”]+)”|‘([^’]+)’)(?!\w)""")
_RANGE_START = re.compile(r"\b(?:between|from) $", re.I)
_RANGE_GAP = re.compile(rf"(?: (?:{_UNIT}))? (?:and|to|through|until) ", re.I)
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|none|nobody|nothing|neither|without|except|excluding|outside|lacks?|other than)\b",
    re.I,
)
_FIRST_YEAR, _LAST_YEAR = 1000, 2200


class Found(NamedTuple):
    start: int
    end: int
    constant: Constant

    @property
    def is_text(self) -> bool:
        return not self.constant.number and not self.constant.date and not self.constant.is_rank


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


def find_constants(text: str, day_first: bool | None) -> list[Found]:
    """In the order of the text. A date whose order of day and month is in doubt is only a text."""
    found: list[Found] = []
    for one in (*_dates(text, day_first), *_decades(text), *_numbers(text), *_quoted(text), *_ranks(text)):
        if all(one.end <= other.start or other.end <= one.start for other in found):
            found.append(one)
    found.sort(key=lambda one: one.start)
    for first, last in list(pairwise(found)):
        is_range = _RANGE_START.search(text[: first.start]) and _RANGE_GAP.fullmatch(text[first.end : last.start])
        if is_range and first in found and not (joined := _range(first, last)).is_text:
            at = found.index(first)
            found[at : at + 2] = [joined]
    return found


def _dates(text: str, day_first: bool | None) -> Iterator[Found]:
    for match in _DATE.finditer(text):
        orders = (False, True) if day_first is None else (day_first,)
        spans = {read_date(match[0], order) for order in orders} - {None}
        yield Found(*match.span(), Constant(match[0], date=spans.pop() if len(spans) == 1 else None))


def _decades(text: str) -> Iterator[Found]:
    for match in _DECADE.finditer(text):
        first, last = int(match[1]), int(match[1]) + 9
        yield Found(
            *match.span(), Constant(match[0], Span(first, last), Span(year_span(first).low, year_span(last).high))
        )


def _numbers(text: str) -> Iterator[Found]:
    for match in _NUMBER.finditer(text):
        amount, unit = match["amount"].lower(), (match["joined"] or match["unit"] or "").lower()
        if unit == "m" and amount[0] in "$€£":
            amount, unit = amount + " million", ""
        by_point, by_comma = (read_number(amount.replace(" k", "k"), mark) for mark in ".,")
        readings = (by_point, by_comma) if match["digits"] else (_TIMES.get(amount) or read_words(amount),)
        if (value := next((reading for reading in readings if reading is not None), None)) is None:
            continue
        is_year = match[0].isdecimal() and not unit and _FIRST_YEAR <= value <= _LAST_YEAR
        written = f"{match[0]} {match['unit']}" if match["unit"] else match[0]
        constant = Constant(
            written, Span(value, value), year_span(int(value)) if is_year else None, amount not in _OPTIONAL
        )
        other = Span(by_comma, by_comma) if by_comma is not None and "." in amount else None
        yield Found(*match.span(), constant._replace(unit=unit, by_comma=other))


def _ranks(text: str) -> Iterator[Found]:
    return (Found(*match.span(), Constant(match[0], is_rank=True)) for match in _RANK.finditer(text))


def _quoted(text: str) -> Iterator[Found]:
    for match in _QUOTED.finditer(text):
        yield Found(*match.span(match.lastindex or 0), Constant(match[match.lastindex or 0]))


def _range(first: Found, last: Found) -> Found:
    def between(one: Span | None, other: Span | None) -> Span | None:
        return Span(min(one.low, other.low), max(one.high, other.high)) if one and other else None

    a, b = first.constant, last.constant
    scale = next((size for word, size in SCALES.items() if b.text.lower().endswith(word)), 1)
    if a.number and b.number and a.number.low * scale < b.number.low:  # As in "between 50 and 60 million".
        a = a._replace(number=Span(a.number.low * scale, a.number.high * scale))
    number = between(a.number, b.number) if a.unit in ("", b.unit) else None
    joined = Constant(f"{a.text} to {b.text}", number, between(a.date, b.date), unit=b.unit)
    by_comma = between(a.by_comma or a.number, b.by_comma or b.number)
    return Found(first.start, last.end, joined._replace(by_comma=by_comma))
