"""Agents and their actions. An action is a choice and a cut: `choice * CUTS + cut`."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from clause_env.rules.paths import Fan, Offer, Trail

# An agent's number is also the number of the cost that it pays.
AGENTS = ("architect", "navigator", "curator")
ARCHITECT, NAVIGATOR, CURATOR = range(3)

# Cut 0 takes as much as there is and the cap allows. The others take this many, if that is fewer.
CUT_WIDTHS = (1, 2, 3, 4, 6, 8, 16, 32, 128)
CUTS = 1 + len(CUT_WIDTHS)
ILLEGAL = -1
STOP_ACTION = 0


class Verb(IntEnum):
    STOP = 0
    ADD = 1
    DELETE = 2
    CONTINUE = 3
    BACKTRACK = 4
    SELECT = 5


class Choice(NamedTuple):
    verb: Verb
    trail: Trail | None  # The trail that it extends, goes back to or selects from.
    quotes: tuple[int, ...]  # The cost of each cut, or ILLEGAL.
    widest: int = 1
    offer: Offer | None = None
    fan: Fan | None = None
    sentence: int | None = None

    def width(self, cut: int) -> int:
        return CUT_WIDTHS[cut - 1] if cut else self.widest


@lru_cache(maxsize=8192)
def cut_widths(widest: int) -> tuple[int, ...]:
    return (widest, *(width if width < widest else ILLEGAL for width in CUT_WIDTHS))


@lru_cache(maxsize=8192)
def uncut(cost: int) -> tuple[int, ...]:
    return (cost, *[ILLEGAL] * len(CUT_WIDTHS))
