"""The frontier of a claim: the edges that could settle it, and the findings that an expected edge is absent."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache
from heapq import nlargest
from itertools import islice

from clause_env.graph.connectivity import connected_groups
from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.query import Anchor, Query
from clause_env.rules.frontier import Frontier
from clause_env.rules.paths import Fan, Offer, Shape, Trail

_OWN_RELATIONS, _LACKED_RELATIONS, _LINKS, _BRIDGES = 4, 2, 3, 2
_NEIGHBOURS_READ = 200
_SPELLED_OUT = 0.03  # Per letter.


class ClaimFrontier(Frontier):
    """A claim names all its entities, so what matters is how they are connected. Finding that is counted as inspected.

    An anchor offers its edges to other topics, its edges to nodes next to one, the relations most like the claim,
    and the absence of those that it lacks.
    """

    def __init__(self, graph: Graph, query: Query) -> None:
        super().__init__(graph, query)
        # A relation that the claim spells out, such as "youthclubs" in "a youth club", beats a merely similar one.
        letters = "".join(word_keys(query.wording.text))
        self.scores = [
            score + _SPELLED_OUT * min(len(name), 10) * (len(name) > 3 and name in letters)
            for score, name in zip(query.wording.relation_scores, _letters_of(graph), strict=True)
        ]

    def _entity_offers(self, trail: Trail) -> Iterator[Offer]:
        node = next(iter(trail.ends))
        others = [anchor for anchor in self._query.anchors if anchor.mention not in trail.mentions]
        if trail.parent is None:
            yield from self._existence_offers(trail, node)
            degree = self._graph.degree
            # Each pair is offered once, from its smaller side.
            for other in others:
                if (degree(node), node) < (degree(other.node), other.node):
                    yield from self._pair_offers(trail, node, other)
        elif trail.fan and trail.fan.offer.target is not None:
            for other in others:
                yield from (
                    Offer(trail, r, 1, 1, Shape.JOIN, other) for r in self._best(self._links(node, other), _LINKS)
                )

    def _existence_offers(self, trail: Trail, node: int) -> Iterator[Offer]:
        graph = self._graph
        for relation in self._best(graph.relations_at(node), _OWN_RELATIONS):
            if size := len(graph.neighbours(node, relation)) - len(graph.neighbours_among(node, relation, [node])):
                yield Offer(trail, relation, size, 1)
        for relation in nlargest(_LACKED_RELATIONS, range(len(self.scores)), key=self.scores.__getitem__):
            if not graph.neighbours(node, 2 * relation):
                yield Offer(trail, 2 * relation, 1, 0, Shape.ABSENT)

    def _pair_offers(self, trail: Trail, node: int, other: Anchor) -> Iterator[Offer]:
        graph, topics = self._graph, {anchor.node for anchor in self._query.anchors}
        links = self._links(node, other)
        yield from (Offer(trail, relation, 1, 1, Shape.JOIN, other) for relation in self._best(links, _LINKS))
        expected = {*graph.relations_at(node), *(relation ^ 1 for relation in graph.relations_at(other.node))}
        yield from (Offer(trail, r, 1, 0, Shape.ABSENT, other) for r in self._best(expected, 1) if r not in links)
        if not links:
            edges = (
                (r, n)
                for r in self._best(graph.relations_at(node), _NEIGHBOURS_READ)
                for n in graph.neighbours(node, r)
            )
            bridges = ((r, n) for r, n in islice(edges, _NEIGHBOURS_READ) if n not in topics and self._links(n, other))
            yield from (Offer(trail, r, 1, 1, target=n, toward=other) for r, n in islice(bridges, _BRIDGES))

    def _links(self, node: int, other: Anchor) -> list[int]:
        """The relations that lead from `node` to the other topic."""
        graph, arriving = self._graph, set(self._graph.relations_at(other.node))
        possible = [relation for relation in graph.relations_at(node) if relation ^ 1 in arriving]
        self.inspected += len(possible)
        return [relation for relation in possible if graph.neighbours_among(node, relation, [other.node])]

    def _best(self, relations: Collection[int], count: int) -> list[int]:
        return nlargest(count, sorted(relations), key=lambda relation: self.scores[relation >> 1])


@lru_cache(maxsize=4)
def _letters_of(graph: Graph) -> list[str]:
    return ["".join(word_keys(relation_words(name))) for name in graph.relations]


def usual_checks(graph: Graph, query: Query, annotated: Collection[str] = ()) -> list[Trail]:
    """A plain way to check a claim, for teachers. The `annotated` relations are checked first.

    Join the topics by direct edges, then by paths of two, and record an absent edge for each that stays apart.
    For a lone topic, check the likeliest relation that it has, and a likelier one that it lacks.
    """

    frontier, starts = ClaimFrontier(graph, query), list(map(Trail.at, query.anchors))
    scores = [score + (name in annotated) for score, name in zip(frontier.scores, graph.relations, strict=True)]

    def walk(offer: Offer) -> Trail:
        return Trail.along(Fan(offer, frontier.edges(offer, 1)))

    def urgency(offer: Offer) -> tuple[bool, bool, float]:
        return offer.shape is not Shape.JOIN, offer.shape is Shape.ABSENT, -scores[offer.relation >> 1]

    offers = sorted((offer for start in starts for offer in frontier.offers(start)), key=urgency)
    if len(starts) == 1:
        own = next((offer for offer in offers if offer.shape is Shape.ONWARD), None)
        likeliest = max(offers, key=lambda offer: scores[offer.relation >> 1], default=None)
        return [walk(offer) for offer in dict.fromkeys([own, likeliest]) if offer]
    checks, joined = [], list[tuple[int, int]]()
    for offer in offers:
        if (pair := offer.topics) and pair[1] not in connected_groups(joined, pair)[pair[0]]:
            joined.append(pair)
            trail = walk(offer)
            onward = (last for last in frontier.offers(trail) if last.other == offer.toward)
            checks.append(walk(min(onward, key=urgency)) if offer.toward else trail)
    return checks
