"""A question made ready for an episode. Nothing here depends on its labels."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clause_env.graph.values import Span

if TYPE_CHECKING:
    from clause_env.linking.terms import Terms
    from clause_env.linking.text_scores import TextScores

NOWHERE = -1.0  # In place of a position in the question, which runs from 0 to 1.


class Anchor(NamedTuple):
    """One reading of a name in the question: a node, or namesakes that nothing tells apart."""

    nodes: tuple[int, ...]
    mention: int  # The readings of one name share a mention.
    exact: bool = True  # Spelled as in the graph.
    strong: bool = True  # Surely a topic, and so masked in the wording.
    place: float = NOWHERE

    @property
    def node(self) -> int:
        return self.nodes[0]


class Constant(NamedTuple):
    """A number, a date or a quoted text in the question. A year is both of the first two."""

    text: str
    number: Span | None = None
    date: Span | None = None
    required: bool = True  # An answer that leaves it unused has missed part of the question.
    mention: int = 0
    place: float = NOWHERE
    unit: str = ""
    by_comma: Span | None = None  # The number, if 1.200 is 1200.
    is_rank: bool = False  # As in "the second largest", which no operator gives.

    @property
    def could_count(self) -> bool:
        """Whether it could be a number of things, or a range of those."""
        return (
            self.number is not None
            and not self.unit
            and all(0 <= end <= 1000 and float(end).is_integer() for end in self.number)
        )


@dataclass(frozen=True, eq=False)
class Wording:
    """A question with its topics and constants masked. Questions that differ only in those share one."""

    text: str
    pooled: np.ndarray
    tokens: np.ndarray
    terms: Terms
    term_scores: array[float]  # Similarity to each term. Python and NumPy both read it quickly.
    named_shares: Mapping[int, float]  # Of the words of each term that it has any of.
    named_stems: frozenset[str]  # Of the terms that it names in full.
    negated: bool
    rare_words: tuple[str, ...]  # Outside its topics and terms. They may be names that the graph lacks.


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    wording: Wording
    anchors: tuple[Anchor, ...]
    text_scores: TextScores | None = None  # Only in a graph of documents.
    unknown: tuple[str, ...] = ()  # The names that the graph lacks. With any, there is nothing to do.
    constants: tuple[Constant, ...] = ()

    @cached_property
    def topics(self) -> frozenset[int]:
        """The mentions that are surely topics."""
        return frozenset(anchor.mention for anchor in self.anchors if anchor.strong)

    @cached_property
    def required_constants(self) -> frozenset[int]:
        return frozenset(constant.mention for constant in self.constants if constant.required)

    @cached_property
    def mentions(self) -> frozenset[int]:
        return self.required_constants | {anchor.mention for anchor in self.anchors}
