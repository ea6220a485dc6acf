"""What leaves the frontier: the offers that the Architect sees, and the edges that it gets for one."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

import numpy as np

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.store import ANYTHING, Graph
from clause_env.linking.query import Query
from clause_env.linking.text_scores import TextScores
from clause_env.rules.paths import MAX_HOPS, Edge, Offer, Shape, Trail

MAX_FAN = 4096
_RANKED_EDGES, _JOINED_EDGES, _JOINS_TRIED = 128, 100_000, 4
_SHARPNESS = 8.0


class Frontier:
    """Reads the graph for one episode, and counts the edges that it had to look at."""

    def __init__(self, graph: Graph, query: Query) -> None:
        self._graph = graph
        self._query = query
        self.inspected = 0

    def offers(self, trail: Trail) -> list[Offer]:
        if trail.offers is None:
            if len(trail.relations) == MAX_HOPS or trail.shape is Shape.ABSENT:
                trail.offers = []
            elif self._query.text_scores:
                trail.offers = list(self._document_offers(trail, self._query.text_scores))
            else:
                trail.offers = list(self._entity_offers(trail))
        return trail.offers

    def _entity_offers(self, trail: Trail) -> Iterator[Offer]:
        groups = self._graph.groups
        sizes: dict[int, int] = {}
        sources: dict[int, int] = {}
        for node in trail.ends:
            for relation, edges in groups(node).items():
                sizes[relation] = sizes.get(relation, 0) + len(edges)
                sources[relation] = sources.get(relation, 0) + 1
        others = [a for a in self._query.anchors if a.mention not in trail.mentions and a.node != trail.anchor.node]
        at_anchor = groups(trail.anchor.node)
        for relation, size in sorted(sizes.items()):
            back = len(self._sources_of(trail, relation, trail.anchor.node)) if relation ^ 1 in at_anchor else 0
            if size > back:
                yield Offer(trail, relation, size - back, sources[relation], skips_anchor=back > 0)
            if back:
                yield Offer(trail, relation, size, sources[relation], Shape.RETURNING)
            for other in others:
                if relation ^ 1 in groups(other.node):
                    joined = len(self._sources_of(trail, relation, other.node))
                    if joined or trail.parent is None:
                        yield Offer(trail, relation, joined or 1, joined, Shape.JOIN if joined else Shape.ABSENT, other)

    def _sources_of(self, trail: Trail, relation: int, node: int) -> list[int]:
        """The trail's ends that have this edge to `node`."""
        self.inspected += min(len(trail.ends), len(self._graph.groups(node).get(relation ^ 1, ())))
        return self._graph.neighbours_among(node, relation ^ 1, trail.ends)

    def _document_offers(self, trail: Trail, scores: TextScores) -> Iterator[Offer]:
        """A passage's sentences are one fan. Links differ by where they lead, so each is an offer of its own."""
        graph = self._graph
        anchors = {anchor.node for anchor in self._query.anchors}
        linked: dict[int, int] = {}
        for node in trail.ends:
            if graph.position(node) >= 0:
                linked.update(dict.fromkeys(graph.neighbours_among(node, MENTIONS, scores.rows), MENTIONS))
                continue
            if size := len(graph.neighbours(node, CONTAINS)):
                yield Offer(trail, CONTAINS, size, 1)
            linked.update(dict.fromkeys(graph.neighbours_among(node, MENTIONS ^ 1, scores.rows), MENTIONS ^ 1))
        self.inspected += len(linked)
        for target, relation in linked.items():
            if graph.passage(target) not in anchors:
                yield Offer(trail, relation, 1, 1, target=target)

    def edges(self, offer: Offer, width: int) -> list[Edge]:
        """The best `width` edges of an offer, best first."""
        trail, relation = offer.trail, offer.relation
        if offer.shape is Shape.ABSENT:
            return [(trail.anchor.node, relation, offer.other.node if offer.other else ANYTHING)]
        if offer.other:
            sources = self._sources_of(trail, relation, offer.other.node)
            return [(source, relation, offer.other.node) for source in sources[:width]]
        if offer.target is not None:
            source = next(node for node in trail.ends if self._graph.neighbours_among(node, relation, [offer.target]))
            return [(source, relation, offer.target)]
        edges = self._read(offer, max(width, _RANKED_EDGES))
        arrivals = Counter(edge[2] for edge in edges)
        if self._query.text_scores:
            rows, relevance = self._query.text_scores.rows, self._query.text_scores.relevance
            return sorted(edges, key=lambda edge: -relevance[rows[edge[2]]])[:width]
        if offer.size > width and (shared := self._toward_other_topics(offer)):
            return list(dict.fromkeys([*shared, *self._narrowed(edges, offer, arrivals)]))[:width]
        if len(edges) <= width:
            # A target that many paths agree on is the likeliest first answer.
            return sorted(edges, key=lambda edge: -arrivals[edge[2]]) if len(arrivals) < len(edges) else edges
        return self._narrowed(edges, offer, arrivals)[:width]

    def _toward_other_topics(self, offer: Offer) -> list[Edge]:
        """The edges from an anchor to nodes next to another topic. A cut without them would lose the intersection."""
        graph, trail, scores = self._graph, offer.trail, self._query.wording.relation_scores
        others = [a.node for a in self._query.anchors if a.strong and a.mention not in trail.mentions]
        source, shared = trail.anchor.node, []
        for other in others if trail.parent is None else ():
            for relation in nlargest(_JOINS_TRIED, graph.groups(other), key=lambda r: scores[r >> 1]):
                sides = (
                    np.asarray(graph.neighbours(source, offer.relation)),
                    np.asarray(graph.neighbours(other, relation)),
                )
                small, large = sorted(sides, key=len)
                small = small[:_JOINED_EDGES]
                self.inspected += len(small)
                shared += small[large[np.searchsorted(large[:-1], small)] == small][:MAX_FAN].tolist()
        return [(source, offer.relation, target) for target in shared if target != source]

    def _read(self, offer: Offer, limit: int) -> list[Edge]:
        relation, anchor = offer.relation, offer.trail.anchor.node
        edges: list[Edge] = []
        if offer.shape is Shape.RETURNING:
            edges = [(source, relation, anchor) for source in self._sources_of(offer.trail, relation, anchor)]
        for source in offer.trail.ends:
            if len(edges) >= limit:
                break
            targets = self._graph.neighbours(source, relation)[: limit + 1 - len(edges)]
            edges += [(source, relation, target) for target in targets if target != anchor]
        self.inspected += len(edges)
        return edges

    def _narrowed(self, edges: list[Edge], offer: Offer, arrivals: Counter[int]) -> list[Edge]:
        """One edge to each target before any second one; first the targets that lead on to what is asked."""
        scores, back = self._query.wording.relation_scores, offer.relation ^ 1
        asked = self._query.wording.asked
        weights = {2 * r + way: math.exp(_SHARPNESS * (scores[r] - scores[asked[0]])) for r in asked for way in (0, 1)}
        promise = {}
        for target, arrived in arrivals.items():
            total = 0.01 * arrived
            for relation, group in self._graph.groups(target).items():
                onward = len(group) - arrived * (relation == back)
                if onward and relation in weights:
                    # Going back the way we came needs another edge; more of them leave more to choose from.
                    total += weights[relation] * (2 - 1 / onward if relation == back else 1)
            promise[target] = total
        promise[offer.trail.anchor.node] = math.inf
        first: dict[int, Edge] = {}
        repeats = [edge for edge in edges if first.setdefault(edge[2], edge) is not edge]
        return sorted(first.values(), key=lambda edge: -promise[edge[2]]) + repeats
