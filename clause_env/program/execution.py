"""Running programs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from clause_env.graph.store import Graph, Values
from clause_env.graph.values import Kind, Span, format_number
from clause_env.program import operators as op
from clause_env.program.operators import Comparison, Program, Statistic

MAX_SCAN = 100_000  # The nodes or edges that one operator reads. Past that its result is not complete.
MAX_CONNECTION_HOPS = 4
YES, NO = "yes", "no"
_SCANS = (op.KeepType, op.KeepHaving, op.KeepDegree, op.BestValue, op.BestDegree)
_SHARED_SETS = 96

Edge = tuple[int, int, int]  # (source, relation, target)
Members = dict[int, Edge | None]  # Best first, each with the edge that led to it if the operator follows edges.


@dataclass(slots=True, eq=False)
class NodeSet:
    program: Program
    members: Members
    inputs: tuple[NodeSet, ...] = ()
    complete: bool = True  # Nothing is missing.
    sound: bool = True  # Nothing is there that should not be. The best of a cut set may not be the best.
    inspected: int = 0
    between: Members | None = None  # The nodes on the way to the members, if one operator takes several hops.

    @property
    def exact(self) -> bool:
        return self.complete and self.sound


@dataclass(slots=True, eq=False)
class Result:
    """A report's single answer."""

    text: str | None  # None if there is nothing to aggregate.
    exact: bool
    witnesses: Sequence[int]  # The members that bear it out.


def answers(graph: Graph, program: Program) -> list[str] | None:
    """The program's answers, or None if they cannot be known within the limit on scans."""
    if isinstance(program, op.Report):
        result = report(graph, program, execute(graph, program.source))
        return ([] if result.text is None else [result.text]) if result.exact else None
    found = execute(graph, program)
    return list(dict.fromkeys(map(graph.name, found.members))) if found.exact else None


def execute(graph: Graph, program: Program) -> NodeSet:
    return apply(graph, program, tuple(execute(graph, source) for source in program.inputs))


def completed(graph: Graph, found: NodeSet) -> NodeSet:
    """The set without the cuts that were made on the way to it. Its `inspected` is for all that had to be redone."""
    if found.exact:
        return found
    inputs = tuple(completed(graph, source) for source in found.inputs)
    whole = apply(graph, found.program, inputs)
    redone = sum(new.inspected for new, old in zip(inputs, found.inputs, strict=True) if new is not old)
    return replace(whole, inspected=whole.inspected + redone)


def apply(graph: Graph, program: Program, inputs: tuple[NodeSet, ...] = ()) -> NodeSet:
    """One operator, on the sets of its inputs."""
    return _shared_set(graph, program) if _is_shared(program) else _applied(graph, program, inputs)


def _is_shared(program: Program) -> bool:
    """Whether it scans a whole type or relation and names no topic. Such sets are dear, and recur across questions."""
    while isinstance(program, _SCANS):
        program = program.source
    return isinstance(program, op.OfType | op.Having)


@lru_cache(maxsize=_SHARED_SETS)
def _shared_set(graph: Graph, program: Program) -> NodeSet:
    return _applied(graph, program, tuple(_shared_set(graph, source) for source in program.inputs))


@lru_cache(maxsize=_SHARED_SETS)
def _shared_report(graph: Graph, program: op.Report) -> Result:
    return _reported(graph, program, _shared_set(graph, program.source))


def _applied(graph: Graph, program: Program, inputs: tuple[NodeSet, ...]) -> NodeSet:
    result = NodeSet(program, {}, inputs)
    if inputs:
        _inherit(result, inputs)
    match program:
        case op.Hop():
            _hop(graph, program, result)
        case op.Topic(nodes):
            result.members = dict.fromkeys(nodes)
        case op.OfType(kind):
            _start(result, [graph.neighbours(kind, relation ^ 1) for relation in graph.typing])
        case op.Having(relation):
            _start(result, [graph.holders(relation)])
        case op.Link(_, relation, target):
            sources = graph.neighbours_among(target, relation ^ 1, inputs[0].members)
            result.members = {target: (sources[0], relation, target)} if sources else {}
        case op.Closure(_, relation):
            result.members = _spread(graph, result, lambda _: (relation,))
            for node in program.origin:
                result.members.pop(node, None)
        case op.Overview():
            _overview(graph, result)
        case op.Connection():
            _connect(graph, result)
        case op.Or():
            result.members = dict.fromkeys([*inputs[0].members, *inputs[1].members])
        case op.BestValue() | op.BestDegree():
            result.members, result.inspected = _best(graph, program, inputs[0].members), len(inputs[0].members)
        case _:
            result.members = dict.fromkeys(_kept(graph, program, inputs))
            result.inspected = len(inputs[0].members)
    return result


def with_edges(program: Program, source: NodeSet, edges: Iterable[Edge], whole: bool) -> NodeSet:
    """A hop along these of its edges."""
    members: Members = {}
    for edge in edges:
        members.setdefault(edge[2], edge)
    return NodeSet(program, members, (source,), source.complete and whole, source.sound)


def narrowed(found: NodeSet, count: int) -> NodeSet:
    """Its first `count` members."""
    if count >= len(found.members):
        return found
    members = dict(islice(found.members.items(), count))
    return NodeSet(found.program, members, found.inputs, False, found.sound, found.inspected, found.between)


def report(graph: Graph, program: op.Report, found: NodeSet) -> Result:
    return _shared_report(graph, program) if _is_shared(program.source) else _reported(graph, program, found)


def _reported(graph: Graph, program: op.Report, found: NodeSet) -> Result:
    members = list(found.members)
    match program:
        case op.Count():
            return Result(str(len(members)), found.exact, members)
        case op.Aggregate(_, relation, statistic):
            column = graph.values(nodes := _array(found.members), relation)
            if (value := _statistic(column, statistic)) is None:
                return Result(None, found.exact, ())
            if statistic in (Statistic.SUM, Statistic.MEAN):
                return Result(format_number(value), found.exact, _owners(nodes, column.owners))
            rows = column.values == value
            is_number = graph.kinds[relation] is Kind.NUMBER
            text = format_number(value) if is_number else graph.name(int(column.tails[rows][0]))
            return Result(text, found.exact, _owners(nodes, column.owners[rows]))
    return Result(YES if members else NO, found.sound if members else found.complete, members)


def _inherit(result: NodeSet, inputs: tuple[NodeSet, ...]) -> None:
    """Most operators give more when given more. The others cannot be trusted on a cut set."""
    program, first, last = result.program, inputs[0], inputs[-1]
    if first.exact and last.exact:
        return
    ranks = isinstance(program, op.BestValue | op.BestDegree)
    if ranks or (isinstance(program, op.KeepValue) and len(inputs) > 1 and not last.exact):
        result.complete = result.sound = False
    elif isinstance(program, op.ButNot) or (isinstance(program, op.KeepLinked) and program.negated):
        result.complete, result.sound = first.complete and last.sound, first.sound and last.complete
    else:
        result.complete, result.sound = first.complete and last.complete, first.sound and last.sound


def _start(result: NodeSet, groups: list[Sequence[int]]) -> None:
    result.members = dict.fromkeys(chain.from_iterable(group[:MAX_SCAN] for group in groups))
    result.complete, result.inspected = all(len(group) <= MAX_SCAN for group in groups), len(result.members)


def _hop(graph: Graph, program: op.Hop, result: NodeSet) -> None:
    relation, members, fans = program.relation, result.members, graph.fans(program.relation)
    for source in result.inputs[0].members:
        if targets := fans[source]:
            if result.inspected + len(targets) > MAX_SCAN:
                result.complete = False
                break
            result.inspected += len(targets)
            for target in targets:
                if target not in members:
                    members[target] = (source, relation, target)
    for node in () if program.returning else program.origin:
        members.pop(node, None)


def _spread(
    graph: Graph, result: NodeSet, relations_at: Callable[[int], Iterable[int]], goal: Members | None = None
) -> Members:
    """Breadth first from the first input: all that can be reached or, with a `goal`, until that is."""
    starts = result.inputs[0].members
    reached: Members = {}
    level, depth = list(starts), 0
    while level and not (goal and (depth == MAX_CONNECTION_HOPS or not goal.keys().isdisjoint(level))):
        following = []
        for source in level:
            for relation in relations_at(source):
                targets = graph.neighbours(source, relation)
                if result.inspected + len(targets) > MAX_SCAN:
                    result.complete = False
                    continue
                result.inspected += len(targets)
                for target in targets:
                    if target not in reached:
                        reached[target] = (source, relation, target)
                        if target not in starts:
                            following.append(target)
        level, depth = following, depth + 1
        if not result.complete:
            break
    result.between = reached.copy()
    for node in starts:
        result.between.pop(node, None)
    return reached


def _connect(graph: Graph, result: NodeSet) -> None:
    def telling(node: int) -> list[int]:
        """That two things share a type or a number does not connect them."""
        return [r for r in graph.relations_at(node) if r & ~1 not in graph.typing and r & ~1 not in graph.kinds]

    goal = result.inputs[1].members
    reached = _spread(graph, result, telling, goal) if goal else {}
    result.members = {node: reached[node] for node in goal if node in reached and node not in result.inputs[0].members}
    result.complete = result.complete or bool(result.members)


def _overview(graph: Graph, result: NodeSet) -> None:
    """Relations with few edges come first, so that a cut keeps one fact of each kind."""
    groups = [
        (node, r, graph.neighbours(node, r)) for node in result.inputs[0].members for r in graph.relations_at(node)
    ]
    for node, relation, targets in sorted(groups, key=lambda group: (len(group[2]), group[1] & 1)):
        if result.inspected + len(targets) > MAX_SCAN:
            result.complete = False
            break
        result.inspected += len(targets)
        for target in targets:
            result.members.setdefault(target, (node, relation, target))


def _kept(graph: Graph, program: Program, inputs: tuple[NodeSet, ...]) -> list[int]:
    members, other = inputs[0].members, inputs[-1].members
    match program:
        case op.And():
            return [node for node in members if node in other]
        case op.ButNot():
            return [node for node in members if node not in other]
        case op.KeepType(_, kind, negated):
            typed = _linked(graph, members, graph.typing, (kind,))
            return [node for node in members if (node in typed) != negated]
        case op.KeepLinked(_, _, relation, negated):
            linked = _linked(graph, members, (relation,), other)
            return [node for node in members if (node in linked) != negated]
        case op.KeepHaving(_, relation, negated):
            return _owners(nodes := _array(members), (graph.fan_sizes(nodes, relation) > 0) != negated)
        case op.KeepValue(_, relation, comparison, operand):
            if (span := _operand_span(graph, operand, other)) is None:
                return []
            owners, values, _ = graph.values(nodes := _array(members), relation)
            return _owners(nodes, owners[_passes(values, comparison, span)])
        case op.KeepDegree(_, relation, comparison, operand, kind):
            degrees = _degrees(graph, nodes := _array(members), relation, kind)
            return _owners(nodes, _passes(degrees, comparison, operand.span))
        case op.KeepText(_, text, relation, negated):
            named: Mapping[int, Sequence[int]] = (
                {n: (n,) for n in members} if relation is None else graph.fans(relation)
            )
            part = text.casefold()
            return [node for node in members if any(part in graph.name(n).casefold() for n in named[node]) != negated]
    raise TypeError(f"{program!r} gives no set of nodes")


def _linked(graph: Graph, members: Members, relations: Iterable[int], others: Iterable[int]) -> set[int]:
    return {node for r in relations for other in others for node in graph.neighbours_among(other, r ^ 1, members)}


def _operand_span(graph: Graph, operand: op.Literal | op.Aggregate, others: Members) -> Span | None:
    if isinstance(operand, op.Literal):
        return operand.span
    value = _statistic(graph.values(_array(others), operand.relation), operand.statistic)
    return None if value is None else Span(value, value)


def _array(members: Members) -> np.ndarray:
    return np.fromiter(members, np.int64, len(members))


def _owners(nodes: np.ndarray, chosen: np.ndarray) -> list[int]:
    """The nodes at these positions, or under this mask, once each."""
    return list(dict.fromkeys(nodes[chosen].tolist()))


def _passes(values: np.ndarray, comparison: Comparison, span: Span) -> np.ndarray:
    below, above = values < span.low, values > span.high
    match comparison:
        case Comparison.LESS | Comparison.AT_LEAST:
            return below == (comparison is Comparison.LESS)
        case Comparison.MORE | Comparison.AT_MOST:
            return above == (comparison is Comparison.MORE)
    return (below | above) == (comparison is Comparison.UNEQUAL)


def _degrees(graph: Graph, nodes: np.ndarray, relation: int, kind: int | None) -> np.ndarray:
    if kind is None:
        return graph.fan_sizes(nodes, relation)
    owners, targets = graph.edges_from(nodes, relation)
    typed = np.concatenate([graph.neighbours(kind, typing ^ 1) for typing in graph.typing])
    return np.bincount(owners[np.isin(targets, typed)], minlength=len(nodes))


def _best(graph: Graph, program: op.BestValue | op.BestDegree, members: Members) -> Members:
    nodes, sign = _array(members), -1 if program.highest else 1
    if isinstance(program, op.BestDegree):
        ranks = sign * _degrees(graph, nodes, program.relation, program.kind)
    else:
        owners, values, _ = graph.values(nodes, program.relation)
        np.minimum.at(ranks := np.full(len(nodes), np.inf), owners, sign * values)
    if not len(ranks):
        return {}
    last = min(program.count, len(ranks)) - 1
    kept = ((ranks <= np.partition(ranks, last)[last]) & (ranks < np.inf)).nonzero()[0]
    return dict.fromkeys(nodes[kept[ranks[kept].argsort(kind="stable")]].tolist())


def _statistic(column: Values, statistic: Statistic) -> float | None:
    if not len(values := column.values):
        return None
    if statistic in (Statistic.SUM, Statistic.MEAN):
        # 0.1 + 0.2 - 0.3 is 0, although the nearest floats leave a rest.
        total = math.fsum(values.tolist())
        return (
            total
            * (abs(total) > 1e-14 * float(np.abs(values).max()))
            / (len(values) if statistic is Statistic.MEAN else 1)
        )
    return float(values.max() if statistic is Statistic.MAXIMUM else values.min())
