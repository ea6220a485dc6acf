"""A question made ready for an episode. Nothing here depends on its labels."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from clause_env.linking.text_scores import TextScores


class Anchor(NamedTuple):
    """A node that paths may start from."""

    node: int
    mention: int  # Namesakes share a mention; only anchors of different mentions can be joined.
    exact: bool = True  # Spelled as in the graph.
    strong: bool = True  # Surely a topic, and so masked in the wording.


@dataclass(frozen=True, eq=False)
class Wording:
    """A question with its topics masked. Questions that differ only in their topics share one."""

    text: str
    pooled: np.ndarray
    tokens: np.ndarray
    relation_scores: array[float]  # Similarity to each relation's name. Python and NumPy both read it quickly.


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    wording: Wording
    anchors: tuple[Anchor, ...]
    text_scores: TextScores | None = None  # Only in a graph of documents.
    unknown: tuple[str, ...] = ()  # The names that the graph lacks. With any, there are no anchors.

    @cached_property
    def topics(self) -> int:
        return len({anchor.mention for anchor in self.anchors if anchor.strong})
