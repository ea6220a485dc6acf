"""Numbers, dates and truth values, as people write them."""

from __future__ import annotations

import calendar
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np

_BLANKS = {"", "-", "--", "?", "n/a", "na", "nan", "null", "none", "nil", "unknown", "tbd"}
_TRUTHS = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {form: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3], name[:4])}
SCALES = {"thousand": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12}
_LETTER_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9}
_AMOUNT = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>[$€£¥₹]?) ?(?P<late_sign>[-−]?)(?P<digits>[\d.,' ]*\d)"
    rf"(?P<exponent>[eE][-+]?\d{{1,3}})?(?P<scale> ?(?i:{'|'.join(SCALES)})\b|k\b|(?<=\d)[KMB]\b)?"
    r"(?P<after> ?[%$€£¥₹]| ?°[CF]?| [^\W\d_]{1,12}[²³]?|[a-z]{1,3}[²³]?)?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|"
        rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})?(?:[{mark}]\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TIME = r"(?:[ T,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[ap]m)?)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(pattern + _TIME)
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/]{_YEAR}",
        rf"{_DAY}(?: of |\.? |-){_MONTH},?[ -]{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_MONTH},? {_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d)",
    )
]
_DATE_LIKE = re.compile(r"\d\d?/\d\d?/(\d\d|\d{4})")
_ZONED = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[-+]\d\d:?\d\d)")
_SECONDS_A_DAY = 86_400
END_OF_DAY = 1 - 1e-8


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"  # In days, where 1 January of the year 1 is day 1.
    TRUTH = "truth"  # 1 or 0.


class Span(NamedTuple):
    """The values that a text stands for, both ends included. A month is a span of days."""

    low: float
    high: float


def read_number(text: str, decimal_mark: str = ".") -> float | None:
    match = _AMOUNT.fullmatch(text)
    if not match or not _DIGITS[decimal_mark].fullmatch(match["digits"]):
        return None
    digits = re.sub(rf"[^\d{decimal_mark}]", "", match["digits"]).replace(",", ".")
    scale = (match["scale"] or "").strip().lower() or ("m" if match["before"] and match["after"] == "m" else "")
    if match["scale"] in ("M", "B") and not match["before"] and "." not in digits:
        return None  # As likely a seat or a flat.
    value = float(digits + (match["exponent"] or ""))
    value = round(value * (SCALES | _LETTER_SCALES)[scale], 6) if scale else value
    return (-value if {match["sign"], match["late_sign"]} & {"-", "−"} else value) if math.isfinite(value) else None


def read_date(text: str, day_first: bool = False) -> Span | None:
    try:
        if _ZONED.fullmatch(text):
            return _instant(datetime.fromisoformat(text).astimezone(UTC))
        parts = next((match.groupdict() for pattern in _DATES if (match := pattern.fullmatch(text.lower()))), None)
        return _span_of(parts, day_first) if parts else None
    except (ValueError, OverflowError):
        return None


def year_span(year: int) -> Span:
    return Span(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + END_OF_DAY)


def _span_of(parts: dict[str, str], day_first: bool) -> Span:
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if day_first else -1]
    year, month = int(parts["year"]), MONTHS.get(parts["month"]) or int(parts["month"])
    if "day" not in parts:
        first = date(year, month, 1).toordinal()
        return Span(first, first + calendar.monthrange(year, month)[1] - 1 + END_OF_DAY)
    if not parts["hour"]:
        day = date(year, month, int(parts["day"])).toordinal()
        return Span(day, day + END_OF_DAY)
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "pm") if parts["half"] else int(parts["hour"])
    return _instant(datetime(year, month, int(parts["day"]), hour, int(parts["minute"]), int(parts["second"] or 0)))


def _instant(moment: datetime) -> Span:
    days = moment.toordinal() + (3600 * moment.hour + 60 * moment.minute + moment.second) / _SECONDS_A_DAY
    return Span(days, days)


def format_number(value: float) -> str:
    """To seven figures, or to two decimals if that is more."""
    figures = max(7, len(f"{abs(value):.0f}") + 2)
    return np.format_float_positional(value + 0.0, figures, fractional=False, trim="-")


class Column(NamedTuple):
    kind: Kind
    values: list[float]  # One for each text; NaN where it is blank.


class Recognised(NamedTuple):
    columns: dict[str, Column]  # By relation.
    notes: list[str]  # On the relations that look like values but stay text.
    day_first: bool | None  # How this graph writes dates, if that is known.


def _first_day(day_first: bool) -> Callable[[str], float | None]:
    return lambda text: span.low if (span := read_date(text, day_first)) else None


# Each kind's ways of reading. Where several fit a relation and disagree, the graph's other relations decide.
_READINGS: dict[Kind, dict[str, Callable[[str], float | None]]] = {
    Kind.NUMBER: {"decimal point": read_number, "decimal comma": lambda text: read_number(text, ",")},
    Kind.DATE: {"month first": _first_day(False), "day first": _first_day(True)},
    Kind.TRUTH: {"": lambda text: _TRUTHS.get(text.lower())},
}


def might_hold_values(sample: Sequence[str]) -> bool:
    """From a few of a relation's tails, so that those of names are not all read."""
    filled = [text for text in sample if text.lower() not in _BLANKS]
    readers = [read for readings in _READINGS.values() for read in readings.values()]
    readers.append(lambda text: 0 if _DATE_LIKE.fullmatch(text) else None)
    return 2 * sum(any(read(text) is not None for read in readers) for text in filled) >= len(filled)


def recognise(tails: Mapping[str, Sequence[str]]) -> Recognised:
    """A relation holds values if one reading fits all its distinct tails, apart from blanks such as "n/a"."""
    fitting, notes = {}, []
    for relation, texts in tails.items():
        kind, readings, misfit = _fitting_readings(texts)
        if readings:
            fitting[relation] = kind, readings
        elif short := next((text for text in texts if (m := _DATE_LIKE.fullmatch(text)) and len(m[1]) == 2), None):
            notes.append(f"{relation} stays text: {short!r} has no century. Write dates as 2024-03-04.")
        elif misfit:
            notes.append(f"{relation} stays text: most of its values are {kind}s, but {misfit}.")
    settled = {next(iter(readings)) for _, readings in fitting.values() if len(readings) == 1}
    columns = {}
    for relation, (kind, readings) in fitting.items():
        first, *others = readings.values()
        differing = [text for text, *values in zip(tails[relation], first, *others, strict=True) if _differ(values)]
        chosen = [name for name in readings if name in settled]
        # Hardly anyone writes three decimals after a comma in every value, and many write 1,200.
        has_thousands = bool(differing) and kind is Kind.NUMBER and "," in differing[0]
        if not differing or (has_thousands and "decimal comma" not in chosen):
            columns[relation] = Column(kind, first)
        elif len(chosen) == 1 and not has_thousands:
            columns[relation] = Column(kind, readings[chosen[0]])
        else:
            example = "2024-03-04" if kind is Kind.DATE else "1200 or 1.2"
            notes.append(
                f"{relation} stays text: {differing[0]!r} can be read with the {' or the '.join(readings)}. "
                f"To compare its values, write them as {example}."
            )
    orders = settled & set(_READINGS[Kind.DATE])
    return Recognised(columns, notes, "day first" in orders if len(orders) == 1 else None)


def _differ(values: list[float]) -> bool:
    return not math.isnan(values[0]) and min(values) != max(values)


def _fitting_readings(texts: Sequence[str]) -> tuple[Kind, dict[str, list[float]], str]:
    """The kind that fits most texts, its readings that fit all, and otherwise what is in the way."""
    blank = [text.lower() in _BLANKS for text in texts]
    best_kind, misfits = Kind.NUMBER, list(texts)
    for kind, readers in _READINGS.items() if not all(blank) else ():
        readings = {}
        for name, read in readers.items():
            values = [math.nan if skip else read(text) for text, skip in zip(texts, blank, strict=True)]
            failed = [text for text, value in zip(texts, values, strict=True) if value is None]
            if not failed:
                readings[name] = [value for value in values if value is not None]
            elif len(failed) < len(misfits):
                best_kind, misfits = kind, failed
        if kind is Kind.NUMBER and readings and len(units := _units(texts)) > 1:
            # Street addresses and the like also begin with numbers, and have as many endings as values.
            return kind, {}, f"they mix the units {', '.join(map(repr, units))}" * (len(units) <= 3)
        # One letter alone, as in a column of F for female, says nothing of truth.
        if readings and (kind is not Kind.TRUTH or len(texts) > 1 or len(texts[0]) > 1):
            return kind, readings, ""
    return best_kind, {}, f"{misfits[0]!r} is not" if 2 * len(misfits) < len(texts) else ""


def unit_of(text: str) -> str:
    """What follows a number, such as "km"."""
    match = _AMOUNT.fullmatch(text)
    is_scale = match and match["before"] and match["after"] == "m"
    return (match["after"] or "").strip().lower() if match and not is_scale else ""


def _units(texts: Sequence[str]) -> list[str]:
    matches = filter(None, map(_AMOUNT.fullmatch, texts))
    return sorted({match["before"] + unit_of(match[0]).removesuffix("s") for match in matches})
