"""How much of its question a program accounts for."""

from __future__ import annotations

from typing import NamedTuple

from clause_env.linking.query import Query
from clause_env.linking.terms import AGAIN


class Unused(NamedTuple):
    topics: frozenset[int]
    mentions: frozenset[int]  # With those that may be ordinary words.
    constants: frozenset[int]
    stems: frozenset[str]
    negation: bool

    @property
    def needed(self) -> int:
        """The parts without which an answer cannot be right."""
        return len(self.topics) + len(self.constants) + self.negation


class Usage(NamedTuple):
    mentions: frozenset[int] = frozenset()
    stems: frozenset[str] = frozenset()  # Of the terms.
    negates: bool = False

    def joined(self, other: Usage) -> Usage:
        return Usage(self.mentions | other.mentions, self.stems | other.stems, self.negates or other.negates)

    def naming(self, stems: frozenset[str]) -> Usage:
        """With one more use of a term."""
        if not stems:
            return self
        if not stems.isdisjoint(self.stems):
            stems = stems.union([stem + AGAIN for stem in stems & self.stems])
        return Usage(self.mentions, self.stems | stems, self.negates)

    def unused(self, query: Query) -> Unused:
        mentions, wording = self.mentions, query.wording
        return Unused(
            query.topics - mentions,
            query.mentions - mentions,
            query.required_constants - mentions,
            wording.named_stems - self.stems,
            wording.negated and not self.negates,
        )
