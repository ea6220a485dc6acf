"""How much of a move is taken, and which edges a narrow hop keeps."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from heapq import nlargest
from typing import TYPE_CHECKING

import numpy as np

from clause_env.graph.store import common_nodes
from clause_env.program.execution import Edge
from clause_env.rules.trails import Offer

if TYPE_CHECKING:
    from clause_env.rules.frontier import Frontier

# Cut 0 takes as much as there is and the cap allows. The others take this many, if that is fewer.
CUT_WIDTHS = (1, 2, 3, 4, 6, 8, 16, 32, 128)
CUTS = 1 + len(CUT_WIDTHS)
ILLEGAL = -1

_RANKED_EDGES, _JOINED_EDGES, _JOINS_TRIED = 128, 100_000, 4


@lru_cache(maxsize=8192)
def cut_widths(widest: int) -> tuple[int, ...]:
    return (widest, *(width if width < widest else ILLEGAL for width in CUT_WIDTHS))


@lru_cache(maxsize=8192)
def uncut(cost: int) -> tuple[int, ...]:
    return (cost, *[ILLEGAL] * len(CUT_WIDTHS))


class Cutter:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier, self._graph = frontier, frontier.graph

    def best_edges(self, hop: Offer, width: int) -> list[Edge]:
        """Best first."""
        edges = self.read(hop, width)
        if len(edges) == 1:
            return edges
        arrivals = Counter([edge[2] for edge in edges])
        if hop.size > width and (shared := self._toward_other_topics(hop, width)):
            return list(dict.fromkeys([*shared, *self._narrowed(edges, hop, arrivals)]))[:width]
        if len(edges) <= width:
            # A target that many paths agree on is the likeliest first answer.
            return sorted(edges, key=lambda edge: -arrivals[edge[2]]) if len(arrivals) < len(edges) else edges
        return self._narrowed(edges, hop, arrivals)[:width]

    def read(self, hop: Offer, width: int) -> list[Edge]:
        """At least `width` of its edges, and enough to choose from."""
        relation, origin, (trail,) = hop.step.relation, hop.program.origin, hop.inputs
        limit, fans, edges = max(width, _RANKED_EDGES), self._graph.fans(relation), list[Edge]()
        if hop.step.variant:
            edges = [(s, relation, node) for node in origin for s in self._frontier.sources_of(trail, relation, node)]
        for source in trail.ends:
            if len(edges) >= limit:
                break
            if targets := fans[source]:
                edges += [(source, relation, t) for t in targets[: limit + len(origin) - len(edges)] if t not in origin]
        self._frontier.inspected += len(edges)
        return edges

    def _toward_other_topics(self, hop: Offer, limit: int) -> list[Edge]:
        """The edges from a topic to nodes next to another. A cut without them would lose the intersection."""
        frontier, graph, (trail,), relation = self._frontier, self._graph, hop.inputs, hop.step.relation
        others = [a.node for a in frontier.query.anchors if a.strong and a.mention not in trail.mentions]
        source, shared = next(iter(trail.ends)), []
        for other in others if trail.offer is None else ():
            own = np.asarray(graph.neighbours(source, relation), int)
            for theirs in nlargest(_JOINS_TRIED, graph.relations_at(other), key=lambda r: frontier.scores[r >> 1]):
                short, long = sorted((own, np.asarray(graph.neighbours(other, theirs))), key=len)
                frontier.inspected += min(len(short), _JOINED_EDGES)
                shared += common_nodes(short[:_JOINED_EDGES], long)[: limit + 1].tolist()
        return [(source, relation, target) for target in shared if target not in trail.ends]

    def _narrowed(self, edges: list[Edge], hop: Offer, arrivals: Counter[int]) -> list[Edge]:
        """One edge to each target before any second one; first the targets that lead on to what is asked."""
        owners, relations, degrees = self._graph.groups(arrivals)
        arrived = np.fromiter(arrivals.values(), float, len(arrivals))
        weights = self._frontier.relation_weights[relations >> 1]
        # Going back the way we came needs another edge; more of them leave more to choose from.
        back = (relations == hop.step.relation ^ 1).nonzero()[0]  # One for each target, in their order.
        onward = degrees[back] - arrived
        weights[back] *= 2 - 1 / np.maximum(onward, 0.5)
        promise = dict(zip(arrivals, (0.01 * arrived + np.bincount(owners, weights)).tolist(), strict=True))
        promise.update(dict.fromkeys(hop.program.origin, np.inf))
        first: dict[int, Edge] = {}
        repeats = [edge for edge in edges if first.setdefault(edge[2], edge) is not edge]
        return sorted(first.values(), key=lambda edge: -promise[edge[2]]) + repeats
