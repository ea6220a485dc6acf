"""Judging a checkpoint on held-out questions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from clause_env.budget import COST_NAMES, Budget, Costs
from clause_env.spreading import Spread, in_parts, in_turn
from clause_rllib.learning.workload import Workload, varied_budget
from clause_rllib.policy.actors import Actors
from clause_rllib.policy.play import Team, collector_paused, play
from clause_rllib.settings import Settings

_OVERSPEND_PENALTY, _SAMPLING_ERROR = 2.0, 0.02
_MIN_VARIED_EPISODES, _PLAYED_TOGETHER = 600, 256
_SETTLING_QUESTIONS, _SETTLING_STEPS, _SETTLING_RANGE = 2000, 7, 1.5
_FIRST_MULTIPLIER, _FIRST_RANGE = 0.1, 4.0


def validate(
    actors: Actors, prices: Costs, workload: Workload, settings: Settings, spread: Spread = in_turn
) -> dict[str, float]:
    """The greedy policy's reward and mean costs under the default budget, and a `score` to choose checkpoints by.

    The score blends that reward, less a penalty for missing a target, with the priced reward under a fixed set of
    varied budgets, in the proportions of training.
    """
    count = len(workload.queries)
    reward, costs = outcomes(actors, workload, np.arange(count), [Budget(settings.caps, prices)] * count, spread)
    means = costs.mean(axis=0)
    score = reward.mean()
    score -= (
        _OVERSPEND_PENALTY * max(_overspend(means, settings) - _SAMPLING_ERROR, 0)
        if _has_targets(settings)
        else means @ prices
    )
    if settings.varied_share:
        random, questions = np.random.default_rng(0), np.resize(np.arange(count), max(count, _MIN_VARIED_EPISODES))
        budgets = [varied_budget(Budget(settings.caps), random) for _ in questions]
        varied, spent = outcomes(actors, workload, questions, budgets, spread)
        priced = varied - (spent * [budget.prices for budget in budgets]).sum(axis=1)
        score += settings.varied_share * (priced.mean() - score)
    shares = {"reward": reward.mean(), "within_targets": (costs <= settings.targets).all(axis=1).mean()}
    scores = {"score": score, **shares, **dict(zip(COST_NAMES, means, strict=True))}
    return {name: float(value) for name, value in scores.items()}


def settle_prices(
    actors: Actors, prices: Costs, workload: Workload, settings: Settings, spread: Spread = in_turn
) -> Costs:
    """The lowest multiple of the learned prices at which the greedy policy meets the targets on training questions.

    The multipliers hold the *sampling* policy to the targets. Near them it often mixes a cheap and a dear plan,
    and the greedy policy that users get would always take the same one.
    """
    if not _has_targets(settings):
        return prices
    questions = np.random.default_rng(0).permutation(workload.given)[:_SETTLING_QUESTIONS]

    def mean_costs(prices: Costs) -> np.ndarray:
        budgets = [Budget(settings.caps, prices)] * len(questions)
        return outcomes(actors, workload, questions, budgets, spread)[1].mean(axis=0)

    low, high = -_SETTLING_RANGE, _SETTLING_RANGE
    if not any(prices):
        if not _overspend(free := mean_costs(prices), settings):
            return prices
        # Nothing has been learned to scale, as after the warm start, so the costs that are too high get a first price.
        prices = Costs(*((free > settings.targets) * _FIRST_MULTIPLIER / np.array(settings.targets)).tolist())
        low, high = -_FIRST_RANGE, _FIRST_RANGE
    for _ in range(_SETTLING_STEPS):
        middle = (low + high) / 2
        low, high = (middle, high) if _overspend(mean_costs(_scaled(prices, middle)), settings) else (low, middle)
    return _scaled(prices, high)


def _scaled(prices: Costs, doublings: float) -> Costs:
    return Costs(*(price * 2**doublings for price in prices))


def _has_targets(settings: Settings) -> bool:
    return settings.trainer not in ("mappo", "fixed-penalty")


def _overspend(mean_costs: np.ndarray, settings: Settings) -> float:
    excess = mean_costs / settings.targets - 1
    return float(max(excess.mean(), 0) if settings.trainer == "rcpo" else excess.clip(min=0).sum())


def outcomes(
    actors: Actors, workload: Workload, questions: np.ndarray, budgets: list[Budget], spread: Spread = in_turn
) -> tuple[np.ndarray, np.ndarray]:
    """The greedy policy's reward and costs on each question."""
    parts = in_parts(list(zip(questions.tolist(), budgets, strict=True)), _PLAYED_TOGETHER)
    table = np.concatenate(list(spread(partial(_outcomes, actors), workload, parts)))
    return table[:, 0], table[:, 1:]


@collector_paused()
def _outcomes(actors: Actors, workload: Workload, asked: Sequence[tuple[int, Budget]]) -> np.ndarray:
    questions = [question for question, _ in asked]
    episodes = workload.episodes(questions, [budget for _, budget in asked])
    play(episodes, Team(actors, episodes))
    return np.column_stack([workload.rewards(questions, episodes), [episode.spent for episode in episodes]])
