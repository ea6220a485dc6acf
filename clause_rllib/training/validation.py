"""Judging a checkpoint on held-out questions."""

from __future__ import annotations

import numpy as np

from clause_env.budget import COST_NAMES, Budget, Costs
from clause_rllib.policy.actors import Actors
from clause_rllib.policy.play import Team, play
from clause_rllib.settings import Settings
from clause_rllib.training.workload import Workload, varied_budget

_OVERSPEND_PENALTY = 2.0
_MIN_VARIED_EPISODES = 600


def validate(actors: Actors, prices: Costs, workload: Workload, settings: Settings) -> dict[str, float]:
    """The greedy policy's reward and mean costs under the default budget, and a `score` to choose checkpoints by.

    The score blends that reward, less a penalty for missing a target, with the priced reward under a fixed set of
    varied budgets, in the proportions of training.
    """
    count = len(workload.queries)
    reward, costs = outcomes(actors, workload, np.arange(count), [Budget(settings.caps, prices)] * count)
    means = costs.mean(axis=0)
    score = reward.mean()
    if settings.trainer in ("lc-mappo", "lc-mappo-pid"):
        score -= _OVERSPEND_PENALTY * np.maximum(means / settings.targets - 1, 0).sum()
    elif settings.trainer == "rcpo":
        score -= _OVERSPEND_PENALTY * max((means / settings.targets - 1).mean(), 0)
    else:
        score -= means @ prices
    if settings.varied_share:
        random, questions = np.random.default_rng(0), np.resize(np.arange(count), max(count, _MIN_VARIED_EPISODES))
        budgets = [varied_budget(Budget(settings.caps), random) for _ in questions]
        varied, spent = outcomes(actors, workload, questions, budgets)
        priced = varied - (spent * [budget.prices for budget in budgets]).sum(axis=1)
        score += settings.varied_share * (priced.mean() - score)
    return {"score": float(score), "reward": float(reward.mean()), **dict(zip(COST_NAMES, means.tolist(), strict=True))}


def outcomes(
    actors: Actors, workload: Workload, questions: np.ndarray, budgets: list[Budget]
) -> tuple[np.ndarray, np.ndarray]:
    """The greedy policy's reward and costs on each question."""
    episodes = workload.episodes(questions, budgets)
    play(episodes, Team(actors, workload.relations, episodes))
    return np.array(workload.rewards(questions, episodes)), np.array([episode.spent for episode in episodes])
