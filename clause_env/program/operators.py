"""The operators. Nodes, types and relations are given by their numbers in one graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import dataclass_transform

from clause_env.graph.values import Span


class Comparison(StrEnum):
    LESS = "<"
    AT_MOST = "≤"
    EQUAL = "="  # Within the operand's span: a number, a day, a month, a year, or between two of those.
    UNEQUAL = "≠"
    AT_LEAST = "≥"
    MORE = ">"


class Statistic(StrEnum):
    SUM = "sum"
    MEAN = "mean"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Program:
    """Each subclass is a frozen dataclass, so that programs compare and hash by their content."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @property
    def inputs(self) -> tuple[Program, ...]:
        """The sets that it works on."""
        return ()

    def parts(self) -> Iterator[Program]:
        """Its operators in an order in which they can be run, itself last."""
        for source in self.inputs:
            yield from source.parts()
        yield self

    def rewritten(self, change: Callable[[Program], Program]) -> Program:
        """With `change` applied to each operator, from the leaves up."""
        parts = {name: part.rewritten(change) for name, part in vars(self).items() if isinstance(part, Program)}
        return change(replace(self, **parts))

    @property
    def origin(self) -> tuple[int, ...]:
        """The topic that it starts from, if it starts from one."""
        return self.inputs[0].origin if self.inputs else ()


class Unary(Program):
    source: Program

    @property
    def inputs(self) -> tuple[Program, ...]:
        return (self.source,)


class Binary(Program):
    source: Program
    other: Program

    @property
    def inputs(self) -> tuple[Program, ...]:
        return self.source, self.other


class Literal(Program):
    span: Span
    text: str


# Where a set begins.


class Topic(Program):
    nodes: tuple[int, ...]

    @property
    def origin(self) -> tuple[int, ...]:
        return self.nodes


class OfType(Program):
    kind: int


class Having(Program):
    """Every node that has the relation."""

    relation: int


# From one set to its neighbours.


class Hop(Unary):
    """Unless `returning`, it leaves out the topic: Peru is not among the neighbours of Peru's neighbours."""

    relation: int
    returning: bool = False


class Link(Unary):
    """The hop to one chosen node."""

    relation: int
    target: int


class Closure(Unary):
    """One or more hops of the relation. The topic is left out."""

    relation: int


class Overview(Unary):
    """The neighbours by every relation."""


class Connection(Binary):
    """The nodes of `other` that a short path leads to. The path is the point."""


# From two sets to one.


class Merge(Binary):
    @property
    def origin(self) -> tuple[int, ...]:
        return ()


class And(Merge):
    pass


class Or(Merge):
    pass


class ButNot(Binary):
    pass


# From a set to part of it.


class KeepType(Unary):
    kind: int
    negated: bool = False


class KeepHaving(Unary):
    relation: int
    negated: bool = False


class KeepLinked(Binary):
    """Those that have the relation to a node of `other`."""

    relation: int
    negated: bool = False


class KeepValue(Unary):
    """Those with any value that passes. Another topic's value is the `Aggregate` of that topic alone."""

    relation: int
    comparison: Comparison
    operand: Literal | Aggregate

    @property
    def inputs(self) -> tuple[Program, ...]:
        return (self.source, self.operand.source) if isinstance(self.operand, Aggregate) else (self.source,)


class KeepDegree(Unary):
    """By the number of neighbours, or of those of one `kind`."""

    relation: int
    comparison: Comparison
    operand: Literal
    kind: int | None = None


class KeepText(Unary):
    """Those whose name holds the text in any letter case or, with a relation, the name of any such neighbour."""

    text: str
    relation: int | None = None
    negated: bool = False


class BestValue(Unary):
    """The first `count` by their values, with any that tie with the last."""

    relation: int
    highest: bool
    count: int = 1


class BestDegree(Unary):
    relation: int
    highest: bool
    count: int = 1
    kind: int | None = None


# From a set to a single answer. A program that ends in a set answers with its nodes.


class Report(Unary):
    pass


class Count(Report):
    pass


class Exists(Report):
    """Yes or no."""


class Aggregate(Report):
    """Over each holder's values, so that a value that two share counts twice."""

    relation: int
    statistic: Statistic
