"""Teachers for the warm start. They see the labels of training questions, which the agents never do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from clause_env.data.questions import Gold
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.rewards import holds_answer
from clause_env.rules.actions import ARCHITECT, CURATOR, NAVIGATOR, Choice, Verb
from clause_env.rules.claims import usual_checks
from clause_env.rules.episode import Episode
from clause_env.rules.paths import Offer, Trail
from clause_rllib.training.plans import Plan, route_of, search

_TOKENS_PER_HOP = 12


class Teacher(Protocol):
    def accepts(self, episode: Episode) -> list[int]:
        """The numbers of the choices that it would accept now. None at all means STOP."""

    def width(self, episode: Episode, choice: Choice) -> float:
        """How much of the choice it would take."""


class PathTeacher:
    """Follows any of a question's plans. Where the budget is tight it uses a rule of thumb, which RL then refines."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._sizes = plans[0].sizes if plans else ()
        self._complete = {(plan.anchor, plan.route) for plan in plans}
        self._begun = {(plan.anchor, plan.route[:n]) for plan in plans for n in range(2, len(plan.route) + 1)}

    def accepts(self, episode: Episode) -> list[int]:
        choices, hops = list(enumerate(episode.choices)), len(self._sizes)
        if episode.agent == CURATOR:
            return [i for i, c in choices[1:] if not episode.picks and _key(c.trail) in self._complete]
        edge_price, step_price, token_price = episode.budget.prices
        too_dear = hops * (edge_price + step_price + _TOKENS_PER_HOP * token_price) > 1
        if too_dear or hops > min(episode.budget.caps) or any(_key(trail) in self._complete for trail in episode.pool):
            return []
        here = episode.position
        on_plan = _key(here) in self._begun
        onward = [
            i
            for i, c in choices
            if c.verb in (Verb.ADD, Verb.CONTINUE)
            and _key(c.trail, c.offer) in self._begun
            and (c.trail is here or not on_plan)
        ]
        if episode.agent == ARCHITECT:
            return [] if any(_key(fan.offer.trail, fan.offer) in self._begun for fan in episode.unwalked) else onward
        return onward or [
            i for i, c in choices if c.verb is Verb.BACKTRACK and not on_plan and c.trail and c.trail.parent
        ]

    def width(self, episode: Episode, choice: Choice) -> float:
        if choice.verb is not Verb.ADD or choice.trail is None:
            return choice.widest
        ahead, room = self._sizes[len(choice.trail.relations) :], episode.remaining(ARCHITECT)
        return choice.widest if sum(ahead) <= room else max(1, room / len(ahead))


def _key(trail: Trail | None, offer: Offer | None = None) -> tuple | None:
    return (trail.anchor.node, route_of(trail, offer)) if trail else None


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
        self._graph = graph
        self.sentences = set(wanted)

    def accepts(self, episode: Episode) -> list[int]:
        choices = list(enumerate(episode.choices))
        if episode.agent == NAVIGATOR:
            return [i for i, c in choices if c.verb is Verb.CONTINUE and c.fan and not c.fan.walked]
        if episode.agent == ARCHITECT:
            return self._openings(episode, episode.choices)
        picks = [i for i, c in choices if c.sentence in self.sentences]
        # Waiting lets the Curator compare the passages, so it is as good as picking.
        return [0, *picks] if self._openings(episode, episode.choices_of(ARCHITECT)) else picks

    def _openings(self, episode: Episode, choices: list[Choice]) -> list[int]:
        opened = [*(trail.fan for trail in episode.pool if trail.fan), *episode.unwalked]
        missing = self.sentences - {edge[2] for fan in opened for edge in fan.edges}
        wanted = missing | {self._graph.passage(sentence) for sentence in missing}
        return [i for i, c in enumerate(choices) if c.verb is Verb.ADD and c.subject in wanted]

    def width(self, episode: Episode, choice: Choice) -> float:
        return choice.widest


class ClaimTeacher:
    """Makes the usual checks of a claim, on its annotated relations where it has any."""

    def __init__(self, graph: Graph, query: Query, gold: Gold) -> None:
        checks = usual_checks(graph, query, gold.relations)
        self._complete = {_check_of(trail) for trail in checks}
        self._begun = self._complete | {_check_of(trail.parent) for trail in checks if trail.parent}

    def accepts(self, episode: Episode) -> list[int]:
        choices = [(i, c.trail, c) for i, c in enumerate(episode.choices) if i and c.trail]
        if episode.agent == CURATOR:
            return [i for i, trail, _ in choices if _check_of(trail) in self._complete]
        onward = [
            (i, trail)
            for i, trail, c in choices
            if c.verb in (Verb.ADD, Verb.CONTINUE) and not (c.fan and c.fan.walked)
            if _check_of(trail, c.offer) in self._begun
        ]
        # A bridge is finished before anything else is begun, because leaving it would cost steps to return.
        return [i for i, trail in onward if trail is episode.position] or [i for i, _ in onward]

    def width(self, episode: Episode, choice: Choice) -> float:
        return 1


def _check_of(trail: Trail, offer: Offer | None = None) -> tuple:
    if offer:
        return (*_check_of(trail), offer.relation, offer.shape, offer.other, offer.target)
    return _check_of(trail.parent, trail.fan.offer) if trail.parent and trail.fan else (trail.anchor,)


def is_reachable(graph: Graph, query: Query, gold: Gold) -> bool:
    """Whether a teacher can find evidence for the question."""
    return bool(SentenceTeacher(graph, query, gold).sentences if graph.has_documents else search(graph, query, gold))
