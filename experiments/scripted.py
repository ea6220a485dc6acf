"""Rules that take one agent's place in the ablations. Each gets the trained agent's action and may change it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from clause_env.budget import Budget
from clause_env.data.questions import Question
from clause_env.rules.cuts import CUTS, ILLEGAL, cut_widths
from clause_env.rules.episode import Episode
from clause_env.rules.moves import ARCHITECT, CURATOR, NAVIGATOR, STOP_ACTION, Continue, Move, Verb
from clause_env.views.turns import Turns
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.scoring import Gathered, Method
from clause_rllib.policy.play import Team, play

Rule = Callable[[Episode, int], int]
_TOP_K = 8


def static_subgraph(episode: Episode, action: int) -> int:
    """Add every relation at the frontier, whatever the question, each with an equal share of the edges left."""
    if episode.agent != ARCHITECT:
        return action
    offers = _offers_here(episode)
    if not offers:
        return STOP_ACTION
    return _action(episode, min(offers), episode.remaining(ARCHITECT) / (len(offers) + 1))


def likeliest_relation(episode: Episode, action: int) -> int:
    """Go on as often as the trained team does, but along the relation whose name is most like the question."""
    choice, offers = episode.choices[action // CUTS], _offers_here(episode)
    if choice.verb is not Verb.ADD or not offers:
        return action
    best = max(offers, key=lambda index: episode.query.wording.term_scores[offers[index] >> 1])
    return _action(episode, best, choice.width(action % CUTS) if action % CUTS else np.inf)


def walk_what_was_added(episode: Episode, action: int) -> int:
    if episode.agent != NAVIGATOR:
        return action
    newest = episode.unwalked[-1:]
    walks = (i for i, choice in enumerate(episode.choices) if isinstance(choice, Continue) and choice.fan in newest)
    return next(walks, 0) * CUTS


def top_k_curation(episode: Episode, action: int) -> int:
    """When the trained Curator would first pick, take eight paths of the trail most like the question."""
    if episode.agent != CURATOR:
        return action
    if episode.picks or action == STOP_ACTION:
        return STOP_ACTION

    def likeness(choice: Move) -> float:
        return (
            sum(map(episode.frontier.score, choice.trail.steps)) if choice.trail and choice.verb is Verb.SELECT else -1
        )

    return _action(episode, max(range(1, len(episode.choices)), key=lambda i: likeness(episode.choices[i])), _TOP_K)


def _offers_here(episode: Episode) -> dict[int, int]:
    """The relation of each plain offer where the Navigator stands, by the choice's number."""
    return {
        index: choice.offer.step.relation
        for index, choice in enumerate(episode.choices)
        if choice.verb is Verb.ADD and choice.offer and choice.offer.step[:2] == ("Hop", "")
        if episode.position is None or choice.trail is episode.position
    }


def _action(episode: Episode, index: int, width: float) -> int:
    widths = cut_widths(episode.choices[index].widest)
    cuts = [cut for cut in range(CUTS) if widths[cut] != ILLEGAL and widths[cut] <= max(width, 1)]
    return index * CUTS + max(cuts, key=widths.__getitem__)


def with_rule(retriever: Retriever, rule: Rule) -> Method:
    def gather(questions: Sequence[Question], budget: Budget) -> list[Gathered]:
        episodes = [Episode(retriever.rules, query, budget) for query in retriever.linker.link(questions, keep=True)]
        team = Team(retriever.actors, episodes)

        def decide(live: np.ndarray, turns: Turns) -> tuple[np.ndarray, np.ndarray]:
            actions, logp = team(live, turns)
            return np.array([rule(episodes[i], action) for i, action in zip(live, actions.tolist(), strict=True)]), logp

        play(episodes, decide)
        return [Gathered(episode.context, episode.costs) for episode in episodes]

    return gather
