"""Numbers in words, and a question's number in the unit and spelling of the relation that it is compared with."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.graph.values import SCALES, Span, read_number, unit_of
from clause_env.linking.query import Constant

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_SMALL, _LARGE = (f"(?:{'|'.join(words)})\\b" for words in (_WORDS, ("hundred", "dozen", *SCALES)))
_UP_TO_99 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?={_SMALL}))?{_SMALL}"
IN_WORDS = rf"(?:(?:half )?a(?= {_LARGE})|{_UP_TO_99})(?: {_LARGE}(?:(?<=hundred) and)?(?: {_UP_TO_99})?)*(?<! and)"

# Each family's units, by their size. An s may follow any of them.
_FAMILIES: tuple[dict[str, float], ...] = (
    {"mm millimetre millimeter": 1e-3, "cm centimetre centimeter": 0.01, "m metre meter": 1, "ft foot feet": 0.3048}
    | {"km kilometre kilometer": 1e3, "mi mile": 1609.344},
    {"mg milligram": 1e-3, "g gram": 1, "kg kilo kilogram": 1e3, "t tonne": 1e6, "lb": 453.59237},
    {"ms millisecond": 1e-3, "sec second": 1, "min minute": 60, "h hr hour": 3600, "day": 86_400, "week": 604_800},
    {"kb kilobyte": 1e3, "mb megabyte": 1e6, "gb gigabyte": 1e9, "tb terabyte": 1e12},
)
UNITS = {
    name + plural: (family, size)
    for family, sizes in enumerate(_FAMILIES)
    for names, size in sizes.items()
    for name in names.split()
    for plural in ("", "s")[: len(name)]
}
_SAMPLE, _LARGE_ENOUGH_FOR_MILLIONS = 256, 1e5


class _Measure(NamedTuple):
    unit: tuple[int, float] | None
    decimal_comma: bool
    largest: float


def read_words(text: str) -> float:
    """Of a text that `IN_WORDS` matches."""
    total, part = 0.0, 0.0
    for word in re.findall("[a-z]+", text.lower()):
        if word in SCALES:
            total, part = total + (part or 1) * SCALES[word], 0
        elif word in ("hundred", "dozen"):
            part = (part or 1) * (100 if word == "hundred" else 12)
        else:
            part += _WORDS.get(word, 0.5 * (word == "half"))
    return total + part


def amount_for(constant: Constant, graph: Graph, relation: int) -> Span | None:
    """None if its unit measures something else than the relation's does."""
    measure, asked = _measure(graph, relation), UNITS.get(constant.unit)
    span, factor = (measure.decimal_comma and constant.by_comma) or constant.number, 1.0
    if asked and measure.unit and asked[0] == measure.unit[0]:
        factor = asked[1] / measure.unit[1]
    elif constant.unit == "m" and measure.largest >= _LARGE_ENOUGH_FOR_MILLIONS:
        factor = SCALES["million"]
    elif asked and measure.unit:
        return None
    return span and Span(*(round(end * factor, 9) for end in span))


@lru_cache(maxsize=1 << 12)
def _measure(graph: Graph, relation: int) -> _Measure:
    holders = graph.holders(relation)
    column = graph.values(np.asarray(holders[:: 1 + len(holders) // _SAMPLE]), relation)
    texts, values = list(map(graph.name, column.tails.tolist())), column.values.tolist()
    # A name such as durationMinutes gives the unit too, but "min price" and "delivery day" do not.
    *others, last = relation_words(graph.relation_name(relation)).split() or [""]
    named = last if (others and last not in ("min", "day", "week", "hour", "second")) or last.endswith("s") else ""
    unit = UNITS.get(unit_of(texts[0])) if texts and unit_of(texts[0]) else UNITS.get(named)
    decimal_comma = any(read_number(text) != value for text, value in zip(texts, values, strict=True))
    return _Measure(unit, decimal_comma, max(values, default=0))
