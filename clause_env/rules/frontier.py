"""What leaves the frontier: the offers that the Architect sees, and the edges that it gets for one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from heapq import nlargest
from itertools import repeat

import numpy as np

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.store import ANYTHING, Graph, common_nodes
from clause_env.linking.query import Query
from clause_env.linking.search import top
from clause_env.linking.text_scores import TextScores
from clause_env.rules.paths import MAX_HOPS, Edge, Offer, Shape, Trail

MAX_FAN = 4096
MAX_RELATIONS_OFFERED = 48  # At one place, counting each direction.
_RELATIONS_ASKED, _SHARPNESS = 16, 8.0
_RANKED_EDGES, _JOINED_EDGES, _JOINS_TRIED = 128, 100_000, 4


class Frontier:
    """Reads the graph for one episode, and counts the edges that it had to look at."""

    def __init__(self, graph: Graph, query: Query) -> None:
        self._graph = graph
        self._query = query
        self._scores = np.frombuffer(query.wording.relation_scores, np.float32)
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
        anchor, sources_of = trail.anchor.node, self._sources_of
        others = [a for a in self._query.anchors if a.mention not in trail.mentions and a.node != anchor]
        for relation, size, sources in self._summary(trail.ends):
            back = len(sources_of(trail, relation, anchor))
            if size > back:
                yield Offer(trail, relation, size - back, sources, skips_anchor=back > 0)
            if back:
                yield Offer(trail, relation, size, sources, Shape.RETURNING)
            for other in others:
                if self._graph.neighbours(other.node, relation ^ 1):
                    joined = len(sources_of(trail, relation, other.node))
                    if joined or trail.parent is None:
                        yield Offer(trail, relation, joined or 1, joined, Shape.JOIN if joined else Shape.ABSENT, other)

    def _summary(self, nodes: Collection[int]) -> Iterator[tuple[int, int, int]]:
        """The relations at these nodes that are most like the question, each with its numbers of edges and nodes."""
        if len(nodes) == 1:
            relations, sizes = self._graph.relation_degrees(*nodes)
            sources = None
        else:
            groups = self._graph.groups(nodes)
            counts = np.bincount(groups.relations)
            relations = counts.nonzero()[0]
            sizes, sources = np.bincount(groups.relations, groups.degrees)[relations].astype(int), counts[relations]
        if len(relations) > MAX_RELATIONS_OFFERED:
            kept = np.sort(top(self._scores[relations >> 1], MAX_RELATIONS_OFFERED))
            relations, sizes, sources = relations[kept], sizes[kept], None if sources is None else sources[kept]
        return zip(relations.tolist(), sizes.tolist(), repeat(1) if sources is None else sources.tolist(), strict=False)

    def _sources_of(self, trail: Trail, relation: int, node: int) -> list[int]:
        """The trail's ends that have this edge to `node`."""
        if not (degree := len(self._graph.neighbours(node, relation ^ 1))):
            return []
        self.inspected += min(len(trail.ends), degree)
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
        if len(edges) == 1:
            return edges
        if self._query.text_scores:
            rows, relevance = self._query.text_scores.rows, self._query.text_scores.relevance
            return sorted(edges, key=lambda edge: -relevance[rows[edge[2]]])[:width]
        arrivals = Counter([edge[2] for edge in edges])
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
            own = np.asarray(graph.neighbours(source, offer.relation))
            for relation in nlargest(_JOINS_TRIED, graph.relations_at(other), key=lambda r: scores[r >> 1]):
                short, long = sorted((own, np.asarray(graph.neighbours(other, relation))), key=len)
                self.inspected += min(len(short), _JOINED_EDGES)
                shared += common_nodes(short[:_JOINED_EDGES], long)[:MAX_FAN].tolist()
        return [(source, offer.relation, target) for target in shared if target != source]

    def _read(self, offer: Offer, limit: int) -> list[Edge]:
        relation, anchor = offer.relation, offer.trail.anchor.node
        edges: list[Edge] = []
        if offer.shape is Shape.RETURNING:
            edges = [(source, relation, anchor) for source in self._sources_of(offer.trail, relation, anchor)]
        for source in offer.trail.ends:
            if len(edges) >= limit:
                break
            for target in self._graph.neighbours(source, relation)[: limit + 1 - len(edges)]:
                if target != anchor:
                    edges.append((source, relation, target))
        self.inspected += len(edges)
        return edges

    @cached_property
    def _asked(self) -> np.ndarray:
        """[relation] 1 for the most like the question, falling quickly for the next few, and 0 for the rest."""
        weights, best = np.zeros_like(self._scores), top(self._scores, _RELATIONS_ASKED)
        weights[best] = np.exp(_SHARPNESS * (self._scores[best] - self._scores[best[0]]))
        return weights

    def _narrowed(self, edges: list[Edge], offer: Offer, arrivals: Counter[int]) -> list[Edge]:
        """One edge to each target before any second one; first the targets that lead on to what is asked."""
        owners, relations, degrees = self._graph.groups(arrivals)
        arrived = np.fromiter(arrivals.values(), float, len(arrivals))
        weights = self._asked[relations >> 1]
        # Going back the way we came needs another edge; more of them leave more to choose from.
        back = (relations == offer.relation ^ 1).nonzero()[0]  # One for each target, in their order.
        onward = degrees[back] - arrived
        weights[back] *= 2 - 1 / np.maximum(onward, 0.5)
        promise = dict(zip(arrivals, (0.01 * arrived + np.bincount(owners, weights)).tolist(), strict=True))
        promise[offer.trail.anchor.node] = np.inf
        first: dict[int, Edge] = {}
        repeats = [edge for edge in edges if first.setdefault(edge[2], edge) is not edge]
        return sorted(first.values(), key=lambda edge: -promise[edge[2]]) + repeats
