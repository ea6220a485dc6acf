"""One operator without its inputs and topics: what a policy chooses, and what questions of one wording share."""

from __future__ import annotations

from typing import NamedTuple

from clause_env.graph.store import Graph
from clause_env.program import operators as op
from clause_env.program.operators import Comparison, Program, Statistic

NOTHING = -1


class Step(NamedTuple):
    operator: str
    variant: str = ""
    operand: str = ""
    relation: int = NOTHING
    kind: int = NOTHING  # A type's node.

    def label(self, graph: Graph) -> str:
        """The same by name, such as "Hop ~country", for files."""
        relation = "~" * (self.relation & 1) + graph.relation_name(self.relation) if self.relation != NOTHING else ""
        kind = f"({graph.name(self.kind)})" if self.kind != NOTHING else ""
        return " ".join(filter(None, (*self[:3], relation, kind)))


_SETS = (op.OfType, op.Having, op.Hop, op.Link, op.Closure, op.Overview, op.Connection, op.And, op.Or, op.ButNot)
_FILTERS = (op.KeepType, op.KeepHaving, op.KeepLinked, op.KeepValue, op.KeepDegree, op.KeepText)
_OTHERS = (op.BestValue, op.BestDegree, op.Count, op.Exists, op.Aggregate)
OPERATORS = tuple(operator.__name__ for operator in (*_SETS, *_FILTERS, *_OTHERS))
VARIANTS = ("", "returning", "negated", "highest", "lowest", *Comparison, *Statistic)
OPERANDS = ("", "literal", "range", "several", "topic", "true", "false", *Statistic)


def step_of(program: Program) -> Step:
    name = type(program).__name__
    match program:
        case op.Hop(_, relation, returning):
            return Step(name, "returning" * returning, "", relation)
        case op.OfType(kind):
            return Step(name, kind=kind)
        case op.Having(relation) | op.Link(_, relation) | op.Closure(_, relation):
            return Step(name, relation=relation)
        case op.KeepType(_, kind, negated):
            return Step(name, "negated" * negated, kind=kind)
        case op.KeepHaving(_, relation, negated) | op.KeepLinked(_, _, relation, negated):
            return Step(name, "negated" * negated, "", relation)
        case op.KeepValue(_, relation, comparison, operand):
            return Step(name, comparison, _operand(operand), relation)
        case op.KeepDegree(_, relation, comparison, operand, kind):
            return Step(name, comparison, _operand(operand), relation, _or_nothing(kind))
        case op.KeepText(_, _, searched, negated):
            return Step(name, "negated" * negated, "", _or_nothing(searched))
        case op.BestValue(_, relation, highest, count) | op.BestDegree(_, relation, highest, count):
            counted = _or_nothing(program.kind) if isinstance(program, op.BestDegree) else NOTHING
            return Step(name, "highest" if highest else "lowest", "several" * (count > 1), relation, counted)
        case op.Aggregate(_, relation, statistic):
            return Step(name, statistic, "", relation)
        case op.Binary(source, other):
            return Step(name, operand="topic" * (isinstance(source, op.Topic) or isinstance(other, op.Topic)))
    return Step(name)


def steps_of(program: Program) -> tuple[Step, ...]:
    return tuple(map(step_of, moves_of(program)))


def moves_of(program: Program) -> list[Program]:
    """The parts that an episode has to make, in order. Topics are given, and a set that is used twice is made once."""
    return list(dict.fromkeys(part for part in program.parts() if not isinstance(part, op.Topic)))


def _operand(operand: op.Literal | op.Aggregate) -> str:
    if isinstance(operand, op.Aggregate):
        return "topic" if isinstance(operand.source, op.Topic) else operand.statistic
    return operand.text if operand.text in ("true", "false") else "range" if " to " in operand.text else "literal"


def _or_nothing(number: int | None) -> int:
    return NOTHING if number is None else number
