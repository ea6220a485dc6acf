"""How well a program fits a question and its answers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clause_env.answers.metrics import same_figures, set_match
from clause_env.data.questions import Gold
from clause_env.program import operators as op
from clause_env.program.execution import report
from clause_env.program.steps import Step, moves_of, steps_of
from clause_env.rules.frontier import Frontier
from clause_env.rules.trails import Offer, Trail
from clause_env.rules.usage import Usage

# For what the program leaves unused, and for how far its answers are from the question's.
_TOPIC_COST, _MENTION_COST, _TERM_COST, _MISS_COST, _INEXACT_COST = 1.2, 0.3, 0.35, 4.0, 0.8
_MIN_F1 = 0.3


class Plan(NamedTuple):
    program: op.Program
    cost: float
    f1: float
    sizes: tuple[int, ...]  # The Architect's edges for each of its moves.
    complete: bool  # It uses every topic and constant, and any negation.

    @property
    def steps(self) -> tuple[Step, ...]:
        return steps_of(self.program)

    @property
    def route(self) -> tuple[Step, ...]:
        """What questions of one wording share."""
        return tuple(map(either_way, self.steps))


def either_way(step: Step) -> Step:
    """Whether a hop returns to the topic matters only for some topics."""
    return step._replace(variant="") if step.operator == "Hop" else step


class Fit:
    def __init__(self, frontier: Frontier, gold: Gold) -> None:
        self._frontier, self._graph = frontier, frontier.graph
        self.wanted = {same_figures(answer) for answer in gold.answers}
        graph = self._graph
        self._nodes = {node for name in gold.answers for node in graph.names.find(name) if graph.name(node) == name}
        self._has_numbers = any(answer[-1:].isdecimal() for answer in self.wanted)
        self._unused: dict[Usage, float] = {}

    def unused(self, usage: Usage) -> float:
        """What it costs to stop here."""
        if (cost := self._unused.get(usage)) is None:
            left = usage.unused(self._frontier.query)
            cost = _TOPIC_COST * left.needed + _MENTION_COST * len(left.mentions) + _TERM_COST * len(left.stems)
            self._unused[usage] = cost
        return cost

    def of_list(self, trail: Trail, cost: float) -> Plan | None:
        may_be_respelled = self._has_numbers and 0 < len(trail.ends) <= len(self.wanted)
        if self._nodes.isdisjoint(trail.ends) and (self.wanted or trail.ends) and not may_be_respelled:
            return None
        f1 = set_match({same_figures(self._graph.name(node)) for node in trail.ends}, self.wanted).f1
        return self.plan(trail, None, cost, f1) if f1 >= _MIN_F1 else None

    def of_report(self, trail: Trail, offer: Offer, cost: float) -> Plan | None:
        assert isinstance(offer.program, op.Report)
        text = report(self._graph, offer.program, trail.found).text
        return self.plan(trail, offer, cost, 1.0) if text is not None and same_figures(text) in self.wanted else None

    def plan(self, trail: Trail, reported: Offer | None, cost: float, f1: float) -> Plan:
        program, usage = (
            (reported.program, self._frontier.usage(reported)) if reported else (trail.program, trail.usage)
        )
        cost += self.unused(usage) + (_INEXACT_COST + _MISS_COST * (1 - f1)) * (f1 < 1)
        edges = dict(_edges_by_move(trail))
        sizes = tuple(edges.get(move, 0) for move in moves_of(program))
        return Plan(program, cost, f1, sizes, not usage.unused(self._frontier.query).needed)


def _edges_by_move(trail: Trail) -> Iterator[tuple[op.Program, int]]:
    if trail.offer:
        yield trail.program, trail.offer.size
        for source in trail.offer.inputs:
            yield from _edges_by_move(source)
