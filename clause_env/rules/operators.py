"""The moves that go beyond the paper's: every operator of a program, where the set and the question allow it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from heapq import nlargest
from itertools import combinations, islice

from clause_env.graph.values import Kind, Span
from clause_env.linking.amounts import amount_for
from clause_env.linking.query import Constant
from clause_env.program import operators as op
from clause_env.program.execution import MAX_CONNECTION_HOPS
from clause_env.program.operators import Comparison, Statistic
from clause_env.program.plan import plan
from clause_env.rules.frontier import Frontier, Group
from clause_env.rules.trails import CHEAP_HOP, MAX_STEPS, Offer, Trail

# How many relations or types each kind of move is offered for. They are those most like the question.
_STARTING_TYPES, _TYPES_BESIDE_TOPICS, _TOPICS_MEASURES = 10, 3, 3
_MEASURES, _COUNTED, _TESTED, _SEARCHED = 4, 4, 4, 4
_SCANS = 4
_TYPED_SAMPLE, _MAX_BEST = 512, 100
_ORDERS = (Comparison.LESS, Comparison.MORE)
_COMPARISONS = (*_ORDERS, Comparison.AT_MOST, Comparison.AT_LEAST, Comparison.EQUAL)
_TRUTHS = (op.Literal(Span(1, 1), "true"), op.Literal(Span(0, 0), "false"))
_EVIDENT = (op.Topic, op.Hop, op.Closure, op.Overview, op.Connection, op.KeepType, op.KeepLinked)


class OperatorFrontier(Frontier):
    def beginnings(self) -> list[Offer]:
        graph, topics = self.graph, list(filter(_is_topic, self.starts))
        # Apart from what it is compared with or left out of, all that a question asks lies on paths from its topics.
        anywhere = not topics or self.query.wording.negated
        kinds = nlargest(_STARTING_TYPES if anywhere else _TYPES_BESIDE_TOPICS, graph.types, key=self.kind_score)
        relations = self._asked_anywhere() if anywhere else self._asked_beside(topics)
        offers = [Offer(op.OfType(kind), (), sources=graph.degree(kind)) for kind in kinds]
        offers += [Offer(op.Having(relation), (), sources=len(graph.holders(relation))) for relation in relations]
        offers += [
            Offer(op.Having(relation ^ 1), (), sources=len(graph.holders(relation ^ 1)), spares=size)
            for topic in topics
            for relation, size, _ in self.likeliest([g for g in self._links(topic) if g.size > CHEAP_HOP], _SCANS)
        ]
        for first, second in combinations(self.starts, 2):
            if first.mentions != second.mentions and _is_topic(first) and _is_topic(second):
                offers.append(Offer(op.Connection(first.program, second.program), (first, second), MAX_CONNECTION_HOPS))
        return offers

    def _asked_anywhere(self) -> list[int]:
        classes = self.query.wording.terms.class_relations
        broad = (classes[row] for row in nlargest(_STARTING_TYPES, classes, key=self.scores.__getitem__))
        asked = (r for r in self.asked_relations if r ^ 1 not in self.graph.kinds)
        return list(dict.fromkeys([*asked, *map(self.likeness.canonical, broad)]))

    def _asked_beside(self, topics: list[Trail]) -> list[int]:
        """What a topic could be compared among: all with one of its measures, or with a role that is named."""
        found, named = list[int](), self.query.wording.named_shares
        for topic in topics:
            if measures := self._measures(topic):
                found += [group.relation for group in measures[:_TOPICS_MEASURES]]
                found += [r for r, _, _ in self._links(topic) if r & 1 and named.get(r >> 1) == 1]
        return list(dict.fromkeys(found))

    def additions(self, trail: Trail) -> list[Offer]:
        offers, source = super().additions(trail), trail.program
        if trail.offer is None:
            groups = self.groups(trail)
            recursive = [group for group in groups if self.likeness.is_recursive(group.relation)]
            offers += [Offer(op.Closure(source, r), (trail,), size, count) for r, size, count in recursive]
            offers.append(Offer(op.Overview(source), (trail,), sum(group.size for group in groups), len(trail.ends)))
        return offers

    def refinements(self, trail: Trail) -> list[Offer]:
        if len(trail.steps) >= MAX_STEPS:
            return []
        offers = list(self.combinations(trail.earlier, trail)) if trail.earlier else []
        if trail.ends:
            offers += [*self._by_topics(trail), *self._by_constants(trail), *self._by_types(trail)]
            offers += self._by_truths(trail)
        if trail.offer and trail.ends:
            offers += self._by_relations(trail)
            # The best of one is that one, but a question may not know how few there are.
            if len(trail.ends) > 1 or not isinstance(trail.program, op.BestValue | op.BestDegree):
                offers += self._best(trail)
        return offers

    def combinations(self, first: Trail, second: Trail) -> Iterator[Offer]:
        inputs = (first, second)
        yield Offer(op.And(first.program, second.program), inputs)
        yield Offer(op.Or(first.program, second.program), inputs)
        yield Offer(op.ButNot(first.program, second.program), inputs)
        shared = {group.relation for group in self.groups(second)}
        for relation, _, sources in self._measures(first)[:2]:
            for statistic in (Statistic.MEAN, Statistic.MINIMUM, Statistic.MAXIMUM) if relation in shared else ():
                bar = op.Aggregate(second.program, relation, statistic)
                yield from (Offer(op.KeepValue(first.program, relation, c, bar), inputs, 0, sources) for c in _ORDERS)

    def reports(self, trail: Trail) -> list[Offer]:
        source, inputs = trail.program, (trail,)
        offers = [Offer(op.Count(source), inputs), Offer(op.Exists(source), inputs)]
        for relation, _, sources in self._measures(trail)[:3]:
            statistics = (
                Statistic if self.graph.kinds[relation] is Kind.NUMBER else (Statistic.MINIMUM, Statistic.MAXIMUM)
            )
            offers += [Offer(op.Aggregate(source, relation, s), inputs, 0, sources) for s in statistics]
        return offers

    def heading(self, trail: Trail) -> str:
        evident = not trail.usage.negates and all(isinstance(part, _EVIDENT) for part in trail.program.parts())
        return "" if evident and trail.ends and trail.hops else plan(self.graph, trail.program)

    @cached_property
    def _named_types(self) -> list[int]:
        wording = self.query.wording
        rows = (row - len(self.graph.relations) for row, share in wording.named_shares.items() if share == 1)
        return [self.graph.types[row] for row in sorted(rows) if row >= 0]

    @cached_property
    def _signs(self) -> tuple[bool, ...]:
        """Whether a filter is negated. That is offered only if the question has a word for it."""
        return (False, True) if self.query.wording.negated else (False,)

    def _measures(self, trail: Trail) -> list[Group]:
        """Its relations to numbers and dates, the likeliest first."""
        if not (kinds := self.graph.kinds):
            return []
        groups = [group for group in self.groups(trail) if kinds.get(group.relation, Kind.TRUTH) is not Kind.TRUTH]
        return sorted(groups, key=lambda group: -self.scores[group.relation >> 1])[:_MEASURES]

    def _links(self, trail: Trail) -> list[Group]:
        graph = self.graph
        return [g for g in self.groups(trail) if g.relation not in graph.kinds and g.relation & ~1 not in graph.typing]

    def _countable(self, trail: Trail) -> list[Group]:
        return [group for group in self._links(trail) if self.likeness.is_plural(group.relation)]

    def _by_topics(self, trail: Trail) -> Iterator[Offer]:
        source, groups = trail.program, {group.relation: group for group in self.groups(trail)}
        for other in self.starts:
            if other.anchor is None or other.mentions <= trail.mentions:
                continue
            inputs, place, theirs = (trail, other), other.anchor.place, {g.relation for g in self.groups(other)}
            # A yes or no must be able to ask after an edge that neither side has.
            ours, reaching = (
                {*groups, *self.lacked(trail)},
                {self.likeness.canonical(r ^ 1) for r in (*theirs, *self.lacked(other))},
            )
            for relation in sorted(ours & reaching):
                sources = groups[relation].sources if relation in groups else 0
                for negated in (
                    self._signs
                    if sources or self.likeness.canonical(relation ^ 1) in theirs or trail.offer is None
                    else ()
                ):
                    program = op.KeepLinked(source, other.program, relation, negated)
                    yield Offer(program, inputs, 0, sources, place=place)
            if theirs.isdisjoint(groups):
                continue
            merges = (op.Or, op.And, op.ButNot) if trail.offer else (op.Or,)
            yield from (Offer(merge(source, other.program), inputs, place=place) for merge in merges)
            for relation, _, sources in self._measures(trail):
                bar = op.Aggregate(other.program, relation, Statistic.MAXIMUM)
                for comparison in (*_ORDERS, Comparison.EQUAL) if relation in theirs else ():
                    yield Offer(op.KeepValue(source, relation, comparison, bar), inputs, 0, sources, place=place)

    def _by_constants(self, trail: Trail) -> Iterator[Offer]:
        for constant in self.query.constants:
            if constant.mention not in trail.mentions and not constant.is_rank:
                for program, sources in self._tests(trail, constant):
                    yield Offer(program, (trail,), 0, sources, constant.mention, constant.place)

    def _tests(self, trail: Trail, constant: Constant) -> Iterator[tuple[op.Program, int]]:
        source, graph = trail.program, self.graph
        if not constant.number and not constant.date:
            texts = self.likeliest([group for group in self._links(trail) if not group.relation & 1], _SEARCHED)
            for negated in self._signs:
                yield op.KeepText(source, constant.text, None, negated), len(trail.ends)
                yield from ((op.KeepText(source, constant.text, r, negated), sources) for r, _, sources in texts)
            return
        is_range = constant.number.low < constant.number.high if constant.number else " to " in constant.text
        comparisons = ((Comparison.EQUAL,) if is_range else _COMPARISONS) + (Comparison.UNEQUAL,) * self._signs[-1]
        for relation, _, sources in self._measures(trail):
            if span := constant.date if graph.kinds[relation] is Kind.DATE else amount_for(constant, graph, relation):
                for comparison in comparisons:
                    yield op.KeepValue(source, relation, comparison, op.Literal(span, constant.text)), sources
        if constant.number and constant.could_count:
            bar = op.Literal(constant.number, constant.text)
            for relation, _, sources in self.likeliest(self._countable(trail), 3):
                yield from ((op.KeepDegree(source, relation, c, bar), sources) for c in comparisons)

    def _by_types(self, trail: Trail) -> Iterator[Offer]:
        """Only where it would change the set, or where a topic is asked to be of a type."""
        graph, source = self.graph, trail.program
        if not graph.typing or isinstance(source, op.KeepType):
            return
        sample = list(islice(trail.ends, 0, None, max(1, len(trail.ends) // _TYPED_SAMPLE)))
        held = [graph.types_of(node) for node in sample]
        shared = set(held[0]).intersection(*held) if trail.offer else set()
        kinds = {*self._named_types, *(kind for own in held for kind in own if trail.offer)} - shared
        for kind in nlargest(_TESTED, sorted(kinds), key=self.kind_score) if any(held) else ():
            sources = round(len(trail.ends) * sum(kind in own for own in held) / len(held))
            yield from (Offer(op.KeepType(source, kind, negated), (trail,), 0, sources) for negated in self._signs)

    def _by_truths(self, trail: Trail) -> Iterator[Offer]:
        flags = [group for group in self.groups(trail) if self.graph.kinds.get(group.relation) is Kind.TRUTH]
        for relation, _, sources in self.likeliest(flags, 2):
            for truth in _TRUTHS:
                yield Offer(op.KeepValue(trail.program, relation, Comparison.EQUAL, truth), (trail,), 0, sources)

    def _by_relations(self, trail: Trail) -> Iterator[Offer]:
        source, inputs = trail.program, (trail,)
        groups = [group for group in self.groups(trail) if group.relation & ~1 not in self.graph.typing]
        partial = [group for group in groups if group.sources < len(trail.ends)]
        yield from (Offer(op.KeepHaving(source, r), inputs, 0, n) for r, _, n in self.likeliest(partial, 3))
        if self.query.wording.negated:
            for relation, _, sources in self.likeliest(groups, 2 * _TESTED):
                yield Offer(op.KeepHaving(source, relation, negated=True), inputs, 0, sources)
        for relation, _, sources in self._measures(trail)[: 2 * (len(trail.ends) > 1)]:
            mean = op.Aggregate(source, relation, Statistic.MEAN)
            yield from (Offer(op.KeepValue(source, relation, c, mean), (trail, trail), 0, sources) for c in _ORDERS)

    def _best(self, trail: Trail) -> Iterator[Offer]:
        source, inputs = trail.program, (trail,)
        counts: list[tuple[int, int | None, float]] = [(1, None, -1.0)]
        for constant in self.query.constants:
            low, high = constant.number or (0, 0)
            if constant.could_count and 1 < low == high <= _MAX_BEST and constant.mention not in trail.mentions:
                counts.append((int(low), constant.mention, constant.place))
        counted = [
            (relation, sources, kind)
            for relation, _, sources in self.likeliest(self._countable(trail), _COUNTED)
            for kind in (None, *self._kinds_among(relation))
        ]
        for count, mention, place in counts:
            for highest in (True, False):
                for relation, _, sources in self._measures(trail):
                    yield Offer(op.BestValue(source, relation, highest, count), inputs, 0, sources, mention, place)
                for relation, sources, kind in counted:
                    yield Offer(
                        op.BestDegree(source, relation, highest, count, kind), inputs, 0, sources, mention, place
                    )

    def _kinds_among(self, relation: int) -> list[int]:
        """The named types that some, but not all, of the relation's ends have."""
        mixed = self.likeness.end_kinds(relation)
        return [kind for kind in self._named_types if 0 < mixed.get(kind, 0) < 1]


def _is_topic(start: Trail) -> bool:
    return start.anchor is not None and start.anchor.strong
