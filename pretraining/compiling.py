"""From a meaning to the programs that say it. There are often several, which start from other topics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, permutations, product, takewhile

from clause_env.graph.values import Kind, Span
from clause_env.linking.query import Constant
from clause_env.program import operators as op
from clause_env.program.operators import Comparison, Program, Statistic
from pretraining.filling import World
from pretraining.meaning import Meaning, Stage

Filler = op.Topic | Constant
Operand = int | str | Meaning

_MAX_PROGRAMS, _MAX_ORDERS = 12, 3
_FILTERS = ("filter", "contains", "has", "no", "degree")
_COMPARISONS = dict(zip(("<", "<=", "=", "!=", ">=", ">"), Comparison, strict=True)) | {"between": Comparison.EQUAL}
_STATISTICS = dict(zip(("sum", "avg", "minof", "maxof"), Statistic, strict=True))


class Compiler:
    """The graph must have the meaning's relations. Not every program that it gives is one that an episode can build."""

    def __init__(self, world: World, fillers: Sequence[Filler]) -> None:
        self._world, self._fillers = world, fillers

    def programs(self, meaning: Meaning) -> list[Program]:
        first, *others = meaning
        if first.verb == "all":
            tests = list(takewhile(lambda stage: stage.verb in _FILTERS, others))
            others = others[len(tests) :]
            found = list(islice(self._of_kind(first.relation, tests, others[:1]), _MAX_PROGRAMS))
        else:
            found = self._sets(first.operands)
        for stage in others:
            found = [program for source in found for program in self._after(source, stage)][:_MAX_PROGRAMS]
        return found

    def _sets(self, operands: Sequence[Operand]) -> list[Program]:
        """Any of the topics, or one meaning."""
        if isinstance(operands[0], tuple):
            return self.programs(operands[0])
        found, *others = map(self._topic, operands)
        for other in others:
            found = op.Or(found, other)
        return [found]

    def _of_kind(self, kind: str, tests: list[Stage], following: list[Stage]) -> Iterator[Program]:
        """A test that names a neighbour is the cheapest start. Failing that, it is all of the kind."""
        starts = [(start, test) for test in tests if self._is_link(test) for start in self._linked(test)]
        starts = starts or [(op.Having(self._relation(test)), test) for test in tests if test.verb == "has"]
        begun: list[tuple[Program, Stage | None]] = [*starts]
        if not any(map(self._is_link, tests)):
            begun += [(start, None) for start in self._whole(kind, [*tests, *following])]
        for nth in range(_MAX_ORDERS):
            for start, done in begun:
                for order in islice(permutations(test for test in tests if test is not done), nth, nth + 1):
                    found = [start]
                    for test in order:
                        found = [program for source in found for program in self._after(source, test)]
                    yield from found

    def _whole(self, kind: str, stages: list[Stage]) -> list[Program]:
        world, graph = self._world, self._world.graph
        if kind in world.types:
            return [op.OfType(world.types[kind])]
        members = {world.nodes[name] for name in world.members[kind] if name in world.nodes}
        # Those that lack the first stage's relation would not pass it, unless it asks for the lack.
        needed = [
            self._relation(stage)
            for stage in stages[:1]
            if stage.relation in world.relations and stage.verb not in ("no", "fewest", "degree")
            if stage.sign not in ("!=", "lacks")
        ]
        held = (r for r in range(2 * len(graph.relations)) if set(graph.holders(r)) == members)
        return [op.Having(r) for r in dict.fromkeys([*needed, *held]) if members.issuperset(graph.holders(r))]

    def _is_link(self, stage: Stage) -> bool:
        return stage.verb == "filter" and stage.sign == "=" and self._relation(stage) not in self._world.graph.kinds

    def _linked(self, stage: Stage) -> list[Program]:
        """All that have the stage's relation to its operands."""
        back, sets = self._relation(stage) ^ 1, self._sets(stage.operands)
        found: list[Program] = [op.Hop(source, back) for source in sets]
        if len(stage.operands) == 2:
            found.append(op.Or(*(op.Hop(self._topic(operand), back) for operand in stage.operands)))
        return found

    def _after(self, source: Program, stage: Stage) -> list[Program]:
        verb, operands = stage.verb, stage.operands
        match verb:
            case "count":
                return [op.Count(source)]
            case "exists":
                return [op.Exists(source), *map(op.Exists, _empty_together(source))]
            case "about":
                return [op.Overview(source)]
            case "path":
                return [op.Connection(*ends) for ends in permutations((source, self._topic(operands[0])))]
            case "or" | "except":
                return [(op.Or if verb == "or" else op.ButNot)(source, other) for other in self._sets(operands)]
            case "contains":
                searched = self._relation(stage) if stage.relation in self._world.relations else None
                return [op.KeepText(source, self._constant(operands[0]).text, searched, stage.sign == "lacks")]
        return self._along(source, stage, self._relation(stage))

    def _along(self, source: Program, stage: Stage, relation: int) -> list[Program]:
        verb, operands = stage.verb, stage.operands
        match verb:
            case "hop" | "closure":
                return [(op.Hop if verb == "hop" else op.Closure)(source, relation)]
            case "has" | "no":
                return [op.KeepHaving(source, relation, verb == "no")]
            case "max" | "min" | "most" | "fewest":
                count = int(self._constant(operands[0]).text) if operands else 1
                best = op.BestValue if verb in ("max", "min") else op.BestDegree
                return [best(source, relation, verb in ("max", "most"), count)]
            case "degree":
                return [op.KeepDegree(source, relation, _COMPARISONS[stage.sign], self._literal(operands, Kind.NUMBER))]
            case "filter" if relation in self._world.graph.kinds:
                bar = self._bar(source, relation, operands)
                return [op.KeepValue(source, relation, _COMPARISONS[stage.sign], bar)]
            case "filter" if len(operands) == 1 and isinstance(operands[0], int):
                return [op.KeepLinked(source, self._topic(operands[0]), relation, stage.sign == "!=")]
            case "filter":
                merge = op.And if stage.sign == "=" else op.ButNot
                return [merge(*pair) for pair in product([source], self._linked(stage))]
        return [op.Aggregate(source, relation, _STATISTICS[verb])]

    def _bar(self, source: Program, relation: int, operands: Sequence[Operand]) -> op.Literal | op.Aggregate:
        first = operands[0]
        if first == "avg":
            return op.Aggregate(source, relation, Statistic.MEAN)
        if first in ("true", "false"):
            return op.Literal(Span(first == "true", first == "true"), str(first))
        if isinstance(first, tuple) or (isinstance(first, int) and isinstance(self._fillers[first], op.Topic)):
            return op.Aggregate(self._sets(operands)[0], relation, Statistic.MAXIMUM)
        return self._literal(operands, self._world.graph.kinds[relation])

    def _literal(self, operands: Sequence[Operand], kind: Kind) -> op.Literal:
        """Two operands are a range."""
        constants = list(map(self._constant, operands))
        spans = [constant.date if kind is Kind.DATE else constant.number for constant in constants]
        if not (spans[0] and spans[-1]):
            raise TypeError(f"{constants[0].text} is no {kind}")
        return op.Literal(Span(spans[0].low, spans[-1].high), " to ".join(constant.text for constant in constants))

    def _relation(self, stage: Stage) -> int:
        return self._world.relations[stage.relation] ^ stage.backward

    def _topic(self, operand: Operand) -> Program:
        if not isinstance(operand, int) or not isinstance(topic := self._fillers[operand], op.Topic):
            raise TypeError(f"{operand} is no topic")
        return topic

    def _constant(self, operand: Operand) -> Constant:
        """A plain number stands for a word such as "multiple"."""
        if isinstance(operand, str):
            return Constant(operand, Span(int(operand), int(operand)))
        if not isinstance(operand, int) or not isinstance(constant := self._fillers[operand], Constant):
            raise TypeError(f"{operand} is no constant")
        return constant


def _empty_together(program: Program) -> list[Program]:
    """Other sets that have members exactly if this one has."""
    match program:
        case op.KeepLinked(op.Topic() as topic, other, relation, negated=False):
            return [op.KeepLinked(other, topic, relation ^ 1)]
        case op.KeepHaving(op.Topic() as topic, relation, negated=False):
            return [op.Hop(topic, relation)]
    return []
