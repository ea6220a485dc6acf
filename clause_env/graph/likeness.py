"""What the nodes that have a relation are usually like, judged from a few of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from clause_env.graph.store import Graph

_SAMPLE, _LARGE_SAMPLE, _USUAL_SHARE = 32, 4096, 0.25


class Likeness:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.peers = cache(self._peers)
        self.is_symmetric = cache(self._is_symmetric)
        self.is_plural = cache(self._is_plural)
        self.end_kinds = cache(self._end_kinds)

    def __reduce__(self) -> tuple[Any, ...]:
        return likeness_of, (self._graph,)

    def is_recursive(self, relation: int) -> bool:
        """Whether what it leads to can have it too, as a manager has a manager."""
        return relation in self.peers(relation ^ 1) or relation ^ 1 in self.peers(relation)

    def _sample(self, relation: int, size: int = _SAMPLE) -> Sequence[int]:
        holders = self._graph.holders(relation)
        return holders[:: max(1, len(holders) // size)]

    def _is_symmetric(self, relation: int) -> bool:
        """Whether both its directions give the same, as bordering does."""
        fans, back = self._graph.fans(relation), self._graph.fans(relation ^ 1)
        same_holders = len(self._graph.holders(relation)) == len(self._graph.holders(relation ^ 1))
        return same_holders and all(fans[node] == back[node] for node in self._sample(relation, _LARGE_SAMPLE))

    def _is_plural(self, relation: int) -> bool:
        """Whether a node can have it more than once."""
        return bool((self._graph.fan_sizes(np.asarray(self._sample(relation, _LARGE_SAMPLE)), relation) > 1).any())

    def canonical(self, relation: int) -> int:
        """The forward direction of a symmetric relation, and any other as it is."""
        return relation ^ 1 if relation & 1 and self.is_symmetric(relation ^ 1) else relation

    def _peers(self, relation: int) -> frozenset[int]:
        """The relations that its holders often have too. Having a type says nothing."""
        graph, sample = self._graph, self._sample(relation)
        counts = Counter(other for node in sample for other in graph.relations_at(node) if other not in graph.typing)
        return frozenset(other for other, count in counts.items() if count >= _USUAL_SHARE * len(sample))

    def _end_kinds(self, relation: int) -> dict[int, float]:
        """The types of what it leads to, the commonest first, each with the share that has it."""
        sample = self._sample(relation ^ 1)
        counts = Counter(kind for node in sample for kind in self._graph.types_of(node))
        return {kind: count / len(sample) for kind, count in counts.most_common()}


@lru_cache(maxsize=8)
def likeness_of(graph: Graph) -> Likeness:
    return Likeness(graph)
