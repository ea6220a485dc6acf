"""The paper's moves: the hops that leave a set, and the edges that the Architect gets for one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import islice, repeat
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from clause_env.graph.likeness import likeness_of
from clause_env.graph.store import Graph
from clause_env.linking.query import Anchor, Query
from clause_env.linking.search import top
from clause_env.program import operators as op
from clause_env.program.execution import Edge, NodeSet, apply, narrowed, with_edges
from clause_env.program.proof import way_to
from clause_env.program.steps import NOTHING, Step
from clause_env.rules.cuts import Cutter
from clause_env.rules.trails import MAX_HOPS, MAX_STEPS, Fan, Offer, Trail
from clause_env.rules.usage import Usage

if TYPE_CHECKING:
    from clause_env.rules.episode import Episode
    from clause_env.rules.moves import Move

MAX_FAN = 4096
MAX_RELATIONS_OFFERED = 48  # At one place, counting each direction.
_LACKED_RELATIONS_TRIED, _TYPED_SAMPLE = 8, 32
_RELATIONS_WEIGHED, _SHARPNESS = 16, 8.0
_NEGATING, _TO_OTHER_NODES = ("negated", op.Comparison.UNEQUAL), ("Hop", "Having", "Closure")
_NO_STEMS, _NO_USAGE = frozenset[str](), Usage()


class Group(NamedTuple):
    """The edges of one relation that leave a set."""

    relation: int
    size: int
    sources: int


class Frontier:
    """What can be done next in one episode. It reads the graph, and counts the edges that it had to look at."""

    extra_features: ClassVar[tuple[str, ...]] = ()

    def __init__(self, graph: Graph, query: Query) -> None:
        self.graph, self.query = graph, query
        self.scores: Sequence[float] = query.wording.term_scores
        self.inspected = 0
        self.likeness = likeness_of(graph)
        self._groups: dict[Trail, list[Group]] = {}
        self.starts = [self._start(anchor) for anchor in query.anchors]

    @property
    def cutter(self) -> Cutter:
        # Keeping it would make a cycle, and leave every episode for the garbage collector.
        return Cutter(self)

    def beginnings(self) -> list[Offer]:
        """The Architect's offers that start from no one topic."""
        return []

    def additions(self, trail: Trail) -> list[Offer]:
        """The Architect's offers at a set."""
        return list(self._hops(trail)) if trail.hops < MAX_HOPS and len(trail.steps) < MAX_STEPS else []

    def refinements(self, trail: Trail) -> list[Offer]:
        """The Navigator's."""
        return []

    def reports(self, trail: Trail) -> list[Offer]:
        """The Curator's, apart from listing the set."""
        return []

    def heading(self, trail: Trail) -> str:
        """The plan, where a list's edges alone would not show which of their ends are the answers."""
        return ""

    def extra_rows(self, episode: Episode, moves: list[Move]) -> list[bytes] | None:
        """The packed `extra_features` of each move."""
        return None

    def relevance(self, move: Move) -> float:
        """Decides what is left out where there are too many moves."""
        return self.score(move.offer.step) if move.offer else 3.0

    def score(self, step: Step) -> float:
        """How like the question the step's term is."""
        if step.relation != NOTHING:
            return self.scores[step.relation >> 1]
        return self.kind_score(step.kind) if step.kind != NOTHING else 1.0

    def kind_score(self, kind: int) -> float:
        row = self.query.wording.terms.type_rows.get(kind)
        return 0.0 if row is None else self.scores[row]

    def buy(self, offer: Offer, width: int) -> Fan:
        """As much of the offer as `width` edges give."""
        if isinstance(offer.program, op.Hop):
            edges = self.ranked_edges(offer, width) if offer.size else []
            return Fan(offer, with_edges(offer.program, offer.inputs[0].found, edges, len(edges) >= offer.size), edges)
        found, paid, kept = self.run(offer), dict[Edge, None](), 0
        if not offer.size:
            return Fan(offer, found, [])
        for node in found.members:
            if len(paid) + len(fresh := [edge for edge in way_to(found, node) if edge not in paid]) > width:
                break
            paid.update(dict.fromkeys(fresh))
            kept += 1
        return Fan(offer, narrowed(found, kept), list(paid))

    def ranked_edges(self, offer: Offer, width: int) -> list[Edge]:
        return self.cutter.best_edges(offer, width)

    def run(self, offer: Offer) -> NodeSet:
        found = apply(self.graph, offer.program, tuple([source.found for source in offer.inputs]))
        self.inspected += found.inspected
        return found

    def follow(self, offer: Offer, found: NodeSet, position: Trail | None = None, share: float = 1.0) -> Trail:
        """The trail that ends in `found`. `position` is left behind if this begins a branch."""
        first, made = offer.trail, [source for source in offer.inputs if source.offer]
        steps = made[-1].steps if made else position.steps if position else ()
        earlier = made[0].earlier if made else position
        if not made and len(steps) >= MAX_STEPS:
            steps, earlier = (), None
        kind = self._kind_of(found) if found.members else NOTHING
        return Trail(
            found,
            first.anchor if first else None,
            kind,
            self.usage(offer).naming(self._kind_stems(kind) if offer.step.operator in _TO_OTHER_NODES else _NO_STEMS),
            offer,
            earlier,
            (*steps, offer.step),
            (first.hops if first else 0) + isinstance(offer.program, op.Hop | op.Link),
            (first.share if first else 1.0) * share,
        )

    def usage(self, offer: Offer) -> Usage:
        """What the program would have accounted for."""
        (operator, variant, operand, relation, kind), inputs = offer.step, offer.inputs
        usage = inputs[0].usage if inputs else _NO_USAGE
        if len(inputs) > 1:
            usage = usage.joined(inputs[1].usage)
        negates = variant in _NEGATING or operator == "ButNot" or operand == "false"
        if negates or offer.mention is not None:
            usage = usage.joined(Usage(frozenset([] if offer.mention is None else [offer.mention]), _NO_STEMS, negates))
        if relation != NOTHING:
            usage = usage.naming(self.query.wording.terms.stems[relation >> 1])
        return usage if kind == NOTHING else usage.naming(self._kind_stems(kind))

    def groups(self, trail: Trail) -> list[Group]:
        """The relations at a set that are most like the question."""
        if (groups := self._groups.get(trail)) is None:
            groups = self._groups[trail] = self._summarise(trail) if trail.ends else []
        return groups

    def likeliest(self, groups: list[Group], count: int) -> list[Group]:
        return groups if len(groups) <= count else nlargest(count, groups, key=lambda g: self.scores[g.relation >> 1])

    def sources_of(self, trail: Trail, relation: int, node: int) -> list[int]:
        """The trail's ends that have this edge to `node`."""
        if not (degree := len(self.graph.fans(relation ^ 1)[node])):
            return []
        self.inspected += min(len(trail.ends), degree)
        return self.graph.neighbours_among(node, relation ^ 1, trail.ends)

    def _start(self, anchor: Anchor) -> Trail:
        found = NodeSet(op.Topic(anchor.nodes), dict.fromkeys(anchor.nodes))
        kind = self._kind_of(found)
        return Trail(found, anchor, kind, Usage(frozenset([anchor.mention]), self._kind_stems(kind)))

    def _kind_of(self, found: NodeSet) -> int:
        """The type that it was chosen for or, failing that, the broadest that a few of its nodes all have."""
        if not self.graph.typing:
            return NOTHING
        if isinstance(found.program, op.OfType) or (
            isinstance(found.program, op.KeepType) and not found.program.negated
        ):
            return found.program.kind
        first, *others = islice(found.members, 0, None, 1 + len(found.members) // _TYPED_SAMPLE)
        shared = set(self.graph.types_of(first)).intersection(*map(self.graph.types_of, others))
        return max(shared, key=self.graph.degree, default=NOTHING)

    def _kind_stems(self, kind: int) -> frozenset[str]:
        terms = self.query.wording.terms
        return terms.stems[terms.type_rows[kind]] if kind in terms.type_rows else _NO_STEMS

    def _hops(self, trail: Trail) -> Iterator[Offer]:
        source, inputs, origin, groups = trail.program, (trail,), trail.program.origin, self.groups(trail)
        place = trail.anchor.place if trail.anchor and not trail.offer else -1.0
        for relation, size, sources in groups:
            back = sum([len(self.sources_of(trail, relation, node)) for node in origin])
            yield Offer(op.Hop(source, relation), inputs, size - back, sources, place=place, skips_topic=back > 0)
            if back:
                yield Offer(op.Hop(source, relation, returning=True), inputs, size, sources, place=place)
        yield from (Offer(op.Hop(source, relation), inputs, place=place) for relation in self.lacked(trail))

    def lacked(self, trail: Trail) -> list[int]:
        """Relations like the question that such nodes can have, but these do not. Following one finds nothing."""
        held = {group.relation for group in self.groups(trail)}
        # Mexico City has no borders, but a question on those of "Mexico" means the country, which has.
        rivals = (start for start in self.starts if not trail.offer and start.mentions == trail.mentions)
        taken, peers = (
            held.union(group.relation for start in rivals for group in self.groups(start)),
            self.likeness.peers,
        )
        return [r for r in self.asked_relations if r not in taken and not held.isdisjoint(peers(r))]

    @cached_property
    def asked_relations(self) -> list[int]:
        """Both directions of the few relations most like the question."""
        graph, scores = self.graph, np.asarray(self.scores)[: len(self.graph.relations)]
        best = (
            2 * number for number in top(scores, _LACKED_RELATIONS_TRIED).tolist() if 2 * number not in graph.typing
        )
        return list(dict.fromkeys(self.likeness.canonical(relation + back) for relation in best for back in (0, 1)))

    @cached_property
    def relation_weights(self) -> np.ndarray:
        """[relation] 1 for the most like the question, falling quickly for the next few, and 0 for the rest."""
        scores = np.asarray(self.scores)[: len(self.graph.relations)]
        weights, best = np.zeros_like(scores), top(scores, _RELATIONS_WEIGHED)
        weights[best] = np.exp(_SHARPNESS * (scores[best] - scores[best[0]]))
        return weights

    def _summarise(self, trail: Trail) -> list[Group]:
        if len(trail.ends) == 1:
            relations, sizes = self.graph.relation_degrees(*trail.ends)
            sources = None
        else:
            groups = self.graph.groups(trail.ends)
            counts = np.bincount(groups.relations)
            relations = counts.nonzero()[0]
            sizes, sources = np.bincount(groups.relations, groups.degrees)[relations].astype(int), counts[relations]
        if len(relations) > MAX_RELATIONS_OFFERED:
            kept = np.sort(top(np.asarray(self.scores)[relations >> 1], MAX_RELATIONS_OFFERED))
            relations, sizes, sources = relations[kept], sizes[kept], None if sources is None else sources[kept]
        found = list(map(Group, relations.tolist(), sizes.tolist(), repeat(1) if sources is None else sources.tolist()))
        # The way back along a symmetric relation would only repeat the way there.
        canonical = self.likeness.canonical
        return [
            g for g in found if canonical(g.relation) == g.relation or g._replace(relation=g.relation ^ 1) not in found
        ]
