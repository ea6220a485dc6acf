"""The frontier of a claim: the edges that could settle it, and the findings that an expected edge is absent."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterator
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from clause_env.graph.connectivity import connected_groups
from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.proof import absent_edge, proof
from clause_env.rules.context import Item, evidence
from clause_env.rules.frontier import Frontier
from clause_env.rules.moves import Move
from clause_env.rules.trails import Fan, Offer, Trail

if TYPE_CHECKING:
    from clause_env.rules.episode import Episode

_OWN_RELATIONS, _LACKED_RELATIONS, _LINKS, _BRIDGES = 4, 2, 3, 2
_NEIGHBOURS_READ = 200
_SPELLED_OUT = 0.03  # Per letter.


class ClaimFeatures(NamedTuple):
    """How a move stands to what has been bought: a claim's topics need to be joined only once."""

    absent: float = 0
    bridge: float = 0
    between_topics: float = 0
    already_joined: float = 0
    topics_touched: float = 0
    score_gap: float = 0
    has_fans: float = 0


class ClaimFrontier(Frontier):
    """A claim names all its entities, so what matters is how they are connected. Finding that is counted as inspected.

    A topic offers its edges to other topics, its edges to nodes next to one, the relations most like the claim,
    and the absence of those that it lacks. An absence has no `sources`, and costs one edge.
    """

    extra_features = ClaimFeatures._fields

    def __init__(self, graph: Graph, query: Query) -> None:
        super().__init__(graph, query)
        # A relation that the claim spells out, such as "youthclubs" in "a youth club", beats a merely similar one.
        letters, names = "".join(word_keys(query.wording.text)), _letters_of(graph)
        self.claimed = [
            score + _SPELLED_OUT * min(len(name), 10) * (len(name) > 3 and name in letters)
            for score, name in zip(self.scores[: len(names)], names, strict=True)
        ]

    def additions(self, trail: Trail) -> list[Offer]:
        others = [other for other in self.starts if other.mentions.isdisjoint(trail.mentions)]
        if trail.offer:
            return [join for other in others for join in self._joins(trail, other)] if trail.offer.toward else []
        offers = list(self._existence_offers(trail))
        for other in others:
            # Each pair is offered once, from its smaller side.
            if self._rank(trail) < self._rank(other):
                offers += self._pair_offers(trail, other)
        return offers

    def buy(self, offer: Offer, width: int) -> Fan:
        if offer.sources and not isinstance(offer.program, op.KeepLinked):
            return super().buy(offer, width)
        found = self.run(offer)
        edges = [proof(self.graph, found, node)[-1] for node in found.members]
        return Fan(offer, found, edges or [edge for edge in [absent_edge(found)] if edge])

    def extra_rows(self, episode: Episode, moves: list[Move]) -> list[bytes]:
        bought = (topics_of(fan.offer) for fan in episode.fans if fan.offer.inputs[0].offer is None)
        groups = connected_groups(filter(None, bought), (anchor.mention for anchor in self.query.anchors))
        best = max((self.claimed[move.offer.step.relation >> 1] for move in moves if move.offer), default=0)

        def features(move: Move) -> ClaimFeatures:
            if not move.trail or not move.trail.anchor or not (last := move.offer or move.trail.offer):
                return ClaimFeatures()
            pair, own = topics_of(last), groups[move.trail.anchor.mention]
            return ClaimFeatures(
                absent=not last.sources,
                bridge=last.toward is not None,
                between_topics=pair is not None,
                already_joined=pair is not None and pair[1] in own,
                topics_touched=(len(own) > 1) + (pair is not None and len(groups[pair[1]]) > 1),
                score_gap=10 * (self.claimed[last.step.relation >> 1] - best) if move.offer else 0,
                has_fans=any(
                    fan.offer.trail is last.trail and bool(fan.offer.sources) == bool(last.sources)
                    for fan in episode.fans
                ),
            )

        return [array("f", features(move)).tobytes() for move in moves]

    def _rank(self, trail: Trail) -> tuple[int, int]:
        return self.graph.degree(_node(trail)), _node(trail)

    def _existence_offers(self, trail: Trail) -> Iterator[Offer]:
        graph, node = self.graph, _node(trail)
        for relation in self._best(graph.relations_at(node), _OWN_RELATIONS):
            if size := len(graph.neighbours(node, relation)) - len(graph.neighbours_among(node, relation, [node])):
                yield Offer(op.Hop(trail.program, relation), (trail,), size, 1)
        for relation in nlargest(_LACKED_RELATIONS, range(len(self.claimed)), key=self.claimed.__getitem__):
            if not graph.neighbours(node, 2 * relation):
                yield Offer(op.Hop(trail.program, 2 * relation), (trail,), 1, 0)

    def _joins(self, trail: Trail, other: Trail) -> list[Offer]:
        return [_check(trail, other, r, True) for r in self._best(self._links(_node(trail), _node(other)), _LINKS)]

    def _pair_offers(self, trail: Trail, other: Trail) -> Iterator[Offer]:
        graph, node, topics = self.graph, _node(trail), {anchor.node for anchor in self.query.anchors}
        links = self._links(node, _node(other))
        yield from (_check(trail, other, relation, True) for relation in self._best(links, _LINKS))
        expected = {*graph.relations_at(node), *(relation ^ 1 for relation in graph.relations_at(_node(other)))}
        yield from (_check(trail, other, r, False) for r in self._best(expected, 1) if r not in links)
        if not links:
            relations = self._best(graph.relations_at(node), _NEIGHBOURS_READ)
            edges = islice(((r, n) for r in relations for n in graph.neighbours(node, r)), _NEIGHBOURS_READ)
            bridges = ((r, n) for r, n in edges if n not in topics and self._links(n, _node(other)))
            for relation, middle in islice(bridges, _BRIDGES):
                yield Offer(op.Link(trail.program, relation, middle), (trail,), 1, 1, toward=other.anchor)

    def _links(self, node: int, other: int) -> list[int]:
        """The relations that lead from one node to the other."""
        graph, arriving = self.graph, set(self.graph.relations_at(other))
        possible = [relation for relation in graph.relations_at(node) if relation ^ 1 in arriving]
        self.inspected += len(possible)
        return [relation for relation in possible if graph.neighbours_among(node, relation, [other])]

    def _best(self, relations: Collection[int], count: int) -> list[int]:
        return nlargest(count, sorted(relations), key=lambda relation: self.claimed[relation >> 1])


def topics_of(offer: Offer) -> tuple[int, int] | None:
    """The two mentions that an offer is about, if it is about two."""
    own, other = offer.inputs[0].anchor, offer.inputs[1].anchor if len(offer.inputs) > 1 else offer.toward
    return (own.mention, other.mention) if own and other else None


def _node(trail: Trail) -> int:
    return next(iter(trail.ends))


def _check(trail: Trail, other: Trail, relation: int, holds: bool) -> Offer:
    return Offer(op.KeepLinked(trail.program, other.program, relation), (trail, other), 1, int(holds))


@lru_cache(maxsize=4)
def _letters_of(graph: Graph) -> list[str]:
    return ["".join(word_keys(relation_words(name))) for name in graph.relations]


def usual_checks(graph: Graph, query: Query, annotated: Collection[str] = ()) -> list[Trail]:
    """A plain way to check a claim, for teachers. The `annotated` relations are checked first.

    Join the topics by direct edges, then by paths of two, and record an absent edge for each that stays apart.
    For a lone topic, check the likeliest relation that it has, and a likelier one that it lacks.
    """
    frontier = ClaimFrontier(graph, query)
    scores = [score + (name in annotated) for score, name in zip(frontier.claimed, graph.relations, strict=True)]

    def walk(offer: Offer) -> Trail:
        return frontier.follow(offer, frontier.buy(offer, 1).found)

    def urgency(offer: Offer) -> tuple[bool, bool, float]:
        return not offer.sources or len(offer.inputs) == 1, not offer.sources, -scores[offer.step.relation >> 1]

    offers = sorted((offer for start in frontier.starts for offer in frontier.additions(start)), key=urgency)
    if len(frontier.starts) == 1:
        own = next((offer for offer in offers if offer.sources), None)
        likeliest = max(offers, key=lambda offer: scores[offer.step.relation >> 1], default=None)
        return [walk(offer) for offer in dict.fromkeys([own, likeliest]) if offer]
    checks, joined = [], list[tuple[int, int]]()
    for offer in offers:
        if (pair := topics_of(offer)) and pair[1] not in connected_groups(joined, pair)[pair[0]]:
            joined.append(pair)
            trail = walk(offer)
            onward = (last for last in frontier.additions(trail) if last.inputs[1].anchor == offer.toward)
            checks.append(walk(min(onward, key=urgency)) if offer.toward else trail)
    return checks


def evidence_of(graph: Graph, checks: list[Trail]) -> list[Item]:
    return [item for trail in checks for item in evidence(graph, trail.found, {})]
