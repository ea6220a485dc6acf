"""Teachers for the warm start. They see the labels of training questions, which the agents never do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from clause_env.answers.metrics import holds_answer
from clause_env.budget import Budget
from clause_env.data.questions import Gold
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.execution import answers
from clause_env.program.steps import moves_of
from clause_env.rules.claims import usual_checks
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import (
    ARCHITECT,
    CURATOR,
    NAVIGATOR,
    Add,
    Backtrack,
    Continue,
    Move,
    Refine,
    Report,
    Select,
    SelectSentence,
)
from clause_env.rules.trails import CHEAP_HOP, DEAR_HOP
from clause_rllib.learning.fitting import Plan
from clause_rllib.learning.search import search

_TOKENS_PER_STEP, _WORTH_A_SCAN = 12, 0.05


class Teacher(Protocol):
    def accepts(self, episode: Episode) -> list[int]:
        """The numbers of the choices that it would accept now. None at all means STOP."""

    def width(self, episode: Episode, choice: Move) -> float:
        """How much of the choice it would take."""


class ProgramTeacher:
    """Follows any of a question's plans. Where the budget is tight it uses a rule of thumb, which RL then refines."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self._courses: dict[Budget, list[tuple[list[op.Program], tuple[int, ...]]]] = {}

    def accepts(self, episode: Episode) -> list[int]:
        courses, choices, here = self._courses_within(episode), list(enumerate(episode.choices)), episode.position
        if episode.picks or not courses:
            return []
        goals = [moves[-1] for moves, _ in courses]
        if episode.agent == CURATOR:
            on_course = here is not None and any(here.program in moves for moves, _ in courses)
            reports = [i for i, c in choices if isinstance(c, Report) and c.offer.program in goals]
            # A set on the way that is empty leaves nothing to go on from: that is the answer.
            lists = [
                i
                for i, c in choices
                if isinstance(c, Select)
                and (c.trail.program in goals or (c.trail is here and on_course and not here.ends))
            ]
            return reports or lists
        steps = sum(not isinstance(move, op.Report) for move in courses[0][0])
        edge_price, step_price, token_price = episode.budget.prices
        too_dear = steps * (edge_price + step_price + _TOKENS_PER_STEP * token_price) > 1
        if too_dear or steps > min(episode.budget.caps) or any(trail.program in goals for trail in episode.pool):
            return []
        following = list(self._following(episode))
        if here and not following:
            return [i for i, c in choices if isinstance(c, Backtrack)]
        if episode.agent == ARCHITECT and any(fan.offer.program in following for fan in episode.fans):
            return []
        return [i for i, c in choices if isinstance(c, Add | Continue | Refine) and c.offer.program in following]

    def width(self, episode: Episode, choice: Move) -> float:
        if not isinstance(choice, Add):
            return choice.widest
        moves, sizes = next(course for course in self._courses_within(episode) if choice.offer.program in course[0])
        ahead, room = (
            [size for size in sizes[moves.index(choice.offer.program) :] if size],
            episode.remaining(ARCHITECT),
        )
        return choice.widest if sum(ahead) <= room else max(1, room / len(ahead))

    def _following(self, episode: Episode) -> Iterator[op.Program]:
        here = episode.position
        for moves, _ in self._courses_within(episode):
            if here is None:
                yield moves[0]
            elif here.program in moves[:-1]:
                yield moves[moves.index(here.program) + 1]

    def _courses_within(self, episode: Episode) -> list[tuple[list[op.Program], tuple[int, ...]]]:
        """The moves of each plan with their edges, by way of a scan where the first hop would be too dear."""
        budget = episode.budget
        if budget not in self._courses:
            self._courses[budget] = []
            for plan in self._plans:
                moves, sizes = moves_of(plan.program), plan.sizes
                is_dear = sizes[0] > DEAR_HOP and sizes[0] * budget.prices.edges > budget.prices.steps + _WORTH_A_SCAN
                if (is_dear or sizes[0] > budget.caps.edges) and (scanned := _by_scanning(episode.rules.graph, plan)):
                    moves, sizes = moves_of(scanned), (0, 0, *sizes[1:])
                self._courses[budget].append((moves, sizes))
        return self._courses[budget]


def _by_scanning(graph: Graph, plan: Plan) -> op.Program | None:
    """The same answers from all that have the first hop's relation, if fewer come out of the program than go in."""
    first, *others = moves_of(plan.program)
    narrows = any(not isinstance(move, op.Hop | op.KeepType) for move in others)
    returns = any(isinstance(move, op.Hop) and move.returning for move in others)
    if not isinstance(first, op.Hop) or not narrows or returns or plan.sizes[0] <= CHEAP_HOP:
        return None
    scan = op.KeepLinked(op.Having(first.relation ^ 1), first.source, first.relation ^ 1)
    program = plan.program.rewritten(lambda part: scan if part == first else part)
    return program if set(answers(graph, program) or ()) == set(answers(graph, plan.program) or [""]) else None


class SentenceTeacher:
    """Opens the passages of the supporting facts, then selects those. Without any, it seeks the answer's text."""

    def __init__(self, graph: Graph, query: Query, gold: Gold) -> None:
        assert query.text_scores is not None
        sentences = [node for node in query.text_scores.rows if graph.position(node) >= 0]
        if gold.support:
            wanted = [n for n in sentences if (graph.name(graph.passage(n)), graph.position(n)) in gold.support]
        else:
            wanted = [n for n in sentences if any(holds_answer(graph.name(n), answer) for answer in gold.answers)]
            scores = query.text_scores
            wanted = sorted(wanted, key=lambda node: -scores.relevance[scores.rows[node]])[:2]
        self.sentences = set(wanted)

    def accepts(self, episode: Episode) -> list[int]:
        choices = list(enumerate(episode.choices))
        if episode.agent == NAVIGATOR:
            return [i for i, c in choices if isinstance(c, Continue) and not c.fan.walked]
        if episode.agent == ARCHITECT:
            return self._openings(episode, episode.choices)
        picks = [i for i, c in choices if isinstance(c, SelectSentence) and c.subject in self.sentences]
        # Waiting lets the Curator compare the passages, so it is as good as picking.
        return [0, *picks] if self._openings(episode, episode.choices_of(ARCHITECT)) else picks

    def _openings(self, episode: Episode, choices: list[Move]) -> list[int]:
        missing = self.sentences - {edge[2] for fan in episode.fans for edge in fan.edges}
        wanted = missing | {episode.rules.graph.passage(sentence) for sentence in missing}
        return [i for i, c in enumerate(choices) if isinstance(c, Add) and c.subject in wanted]

    def width(self, episode: Episode, choice: Move) -> float:
        return choice.widest


class ClaimTeacher:
    """Makes the usual checks of a claim, on its annotated relations where it has any."""

    def __init__(self, gold: Gold) -> None:
        self._relations, self._complete, self._begun = gold.relations, set[op.Program](), set[op.Program]()

    def accepts(self, episode: Episode) -> list[int]:
        if not episode.moves:
            checks = usual_checks(episode.rules.graph, episode.query, self._relations)
            self._complete = {trail.program for trail in checks}
            self._begun = {move for program in self._complete for move in moves_of(program)}
        choices = list(enumerate(episode.choices))
        if episode.agent == CURATOR:
            return [i for i, c in choices if isinstance(c, Select) and c.trail.program in self._complete]
        onward = [
            (i, c.trail)
            for i, c in choices
            if isinstance(c, Add) or (isinstance(c, Continue) and not c.fan.walked)
            if c.offer.program in self._begun
        ]
        # A bridge is finished before anything else is begun, because leaving it would cost steps to return.
        return [i for i, trail in onward if trail is episode.position] or [i for i, _ in onward]

    def width(self, episode: Episode, choice: Move) -> float:
        return 1


def is_reachable(rules: Rules, query: Query, gold: Gold) -> bool:
    """Whether a teacher can find evidence for the question."""
    return bool(
        SentenceTeacher(rules.graph, query, gold).sentences if query.text_scores else search(rules, query, gold)
    )
