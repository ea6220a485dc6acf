"""Agents and their actions. An action is a choice and a cut: `choice * CUTS + cut`."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from clause_env.rules.paths import NO_RELATION, Fan, Offer, Trail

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


@dataclass(slots=True, eq=False)
class Choice:
    """An episode offers the same one turn after turn, and replaces it when what an agent sees of it changes."""

    verb: Verb
    trail: Trail | None  # The trail that it extends, goes back to or selects from.
    quotes: tuple[int, ...]  # The cost of each cut, or ILLEGAL.
    widest: int = 1
    offer: Offer | None = None
    fan: Fan | None = None
    sentence: int | None = None
    # Kept here by the observation, which packs them when the choice is first seen.
    packed_features: tuple[bytes, float, bytes, bytes] | None = field(default=None, repr=False)
    packed_action: bytes | None = field(default=None, repr=False)

    @property
    def relations(self) -> tuple[int, ...]:
        """The path that it makes, goes back to or selects."""
        path = self.trail.relations if self.trail else ()
        return (*path, self.offer.relation) if self.offer else path

    @property
    def last_relation(self) -> int:
        if self.offer:
            return self.offer.relation
        return self.trail.relations[-1] if self.trail and self.trail.relations else NO_RELATION

    @property
    def subject(self) -> int | None:
        """In a graph of documents, the passage or sentence that it is about."""
        if self.offer is None:
            return self.sentence
        return next(iter(self.offer.trail.ends)) if self.offer.target is None else self.offer.target

    def width(self, cut: int) -> int:
        return CUT_WIDTHS[cut - 1] if cut else self.widest


@lru_cache(maxsize=8192)
def cut_widths(widest: int) -> tuple[int, ...]:
    return (widest, *(width if width < widest else ILLEGAL for width in CUT_WIDTHS))


@lru_cache(maxsize=8192)
def uncut(cost: int) -> tuple[int, ...]:
    return (cost, *[ILLEGAL] * len(CUT_WIDTHS))
