"""Finding numbers, dates, quoted texts and negation in a question."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from clause_env.graph.values import MONTHS, Span, read_date, read_number, year_span
from clause_env.linking.query import Constant

_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VAGUE = {"once": 1, "multiple": 2, "several": 2}
_NUMBER_WORDS = {word: value for value, word in enumerate(_COUNTING)} | {"twice": 2} | _VAGUE
_MULTIPLIERS = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_MONTH, _DAY = rf"(?:{'|'.join(MONTHS)})\b\.?", r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|"
    rf"(?:{_DAY}(?: of |[ -]))?{_MONTH}(?: {_DAY})?,?[ -]\d{{4}}|\d{{4}}-\d\d)\b",
    re.I,
)
_NUMBER = re.compile(
    rf"(?<![\w.,-])(?:(?P<digits>-?[$€£]?\d(?:[\d.,]*\d)?)|(?P<word>{'|'.join(_NUMBER_WORDS)}))"
    rf"(?: ?(?P<times>{'|'.join(_MULTIPLIERS)}))?(?![\w-])%?",
    re.I,
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|“([^”]+)”|‘([^’]+)’)(?!\w)""")
_RANGE_START = re.compile(r"\b(?:between|from) $", re.I)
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
        return not self.constant.number and not self.constant.date


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


def find_constants(text: str, day_first: bool | None) -> list[Found]:
    """In the order of the text. A date whose order of day and month is in doubt is only a text."""
    found: list[Found] = []
    for one in (*_dates(text, day_first), *_numbers(text), *_quoted(text)):
        if all(one.end <= other.start or other.end <= one.start for other in found):
            found.append(one)
    found.sort(key=lambda one: one.start)
    for first, last in list(pairwise(found)):
        is_range = _RANGE_START.search(text[: first.start]) and text[first.end : last.start].lower() in (
            " and ",
            " to ",
        )
        if is_range and first in found and not (joined := _range(first, last)).is_text:
            at = found.index(first)
            found[at : at + 2] = [joined]
    return found


def _dates(text: str, day_first: bool | None) -> Iterator[Found]:
    for match in _DATE.finditer(text):
        orders = (False, True) if day_first is None else (day_first,)
        spans = {read_date(match[0], order) for order in orders} - {None}
        yield Found(*match.span(), Constant(match[0], date=spans.pop() if len(spans) == 1 else None))


def _numbers(text: str) -> Iterator[Found]:
    for match in _NUMBER.finditer(text):
        digits, word = match["digits"] or "", (match["word"] or "").lower()
        readings = (_NUMBER_WORDS.get(word), read_number(digits), read_number(digits, ","))
        if (value := next((reading for reading in readings if reading is not None), None)) is None:
            continue
        value = round(value * _MULTIPLIERS.get((match["times"] or "").lower(), 1), 9)
        is_year = match[0].isdecimal() and _FIRST_YEAR <= value <= _LAST_YEAR
        # "The one that" counts nothing.
        required = word != "one" and word not in _VAGUE
        constant = Constant(match[0], Span(value, value), year_span(int(value)) if is_year else None, required)
        yield Found(*match.span(), constant)


def _quoted(text: str) -> Iterator[Found]:
    for match in _QUOTED.finditer(text):
        yield Found(*match.span(match.lastindex or 0), Constant(match[match.lastindex or 0]))


def _range(first: Found, last: Found) -> Found:
    def between(one: Span | None, other: Span | None) -> Span | None:
        return Span(min(one.low, other.low), max(one.high, other.high)) if one and other else None

    a, b = first.constant, last.constant
    return Found(
        first.start, last.end, Constant(f"{a.text} to {b.text}", between(a.number, b.number), between(a.date, b.date))
    )
