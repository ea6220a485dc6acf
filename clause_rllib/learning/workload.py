"""Linked questions with their labels: all that a runner or a learner needs of a data set."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch

from clause_env.budget import Budget, Costs
from clause_env.data.questions import Example, Gold
from clause_env.errors import ClauseError
from clause_env.linking.query import Query, Wording
from clause_env.rewards import Reward
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.passages import PassageFrontier
from clause_env.spreading import Spread, in_turn
from clause_env.task import Task
from clause_env.views.features import feature_names
from clause_rllib.policy.actors import Architecture
from clause_rllib.policy.rollouts import Minibatch, Rollout, minibatch
from clause_rllib.settings import Settings

if TYPE_CHECKING:
    from clause_rllib.learning.fitting import Plan

# (chance of being drawn, lowest, highest). Draws are log-uniform.
_CAP_RANGES = ((0.6, 2, 1024), (0.2, 1, 12), (0.6, 24, 4096))
_PRICE_RANGES = ((0.25, 3e-4, 0.15), (0.25, 0.02, 0.8), (0.25, 5e-5, 0.015))
_LIFTED_CAP_CHANCE = 0.08


@dataclass(frozen=True)
class Workload:
    rules: Rules
    queries: Sequence[Query]
    golds: Sequence[Gold]
    reward: Reward
    given: int  # The first this many questions are the data set's own. Targets apply to them alone.
    plans: Mapping[int, Sequence[Plan]] = field(default_factory=dict)  # Those that are known already, by question.

    @classmethod
    def link(cls, task: Task, examples: Sequence[Example], spread: Spread = in_turn) -> Workload:
        queries = task.linker.link([example.question for example in examples], keep=True, spread=spread)
        return cls(task.rules, queries, [e.gold for e in examples], task.reward, len(examples))

    @cached_property
    def wordings(self) -> list[Wording]:
        return [query.wording for query in self.queries]

    def episodes(self, questions: Sequence[int] | np.ndarray, budgets: Sequence[Budget]) -> list[Episode]:
        return [Episode(self.rules, self.queries[q], budget) for q, budget in zip(questions, budgets, strict=True)]

    def rewards(self, questions: Sequence[int] | np.ndarray, episodes: Sequence[Episode]) -> Sequence[float]:
        texts, contexts = [episode.query.text for episode in episodes], [episode.context for episode in episodes]
        rewards = list(self.reward(texts, contexts, [self.golds[question] for question in questions]))
        if len(rewards) != len(episodes) or not all(map(math.isfinite, rewards)):
            raise ClauseError("the reward function must return one finite number for each question")
        return rewards

    def minibatch(self, rollout: Rollout, targets: Costs, device: torch.device) -> Minibatch:
        return minibatch(rollout, self.wordings, targets, device)


def architecture(task: Task, settings: Settings) -> Architecture:
    size, features = task.encoder.embed(["?"]).shape[1], len(feature_names(task.rules))
    return Architecture(size, features, task.rules.frontier is not PassageFrontier, settings.shared_head)


def varied_budget(default: Budget, random: np.random.Generator) -> Budget:
    """`default` with some caps and prices drawn at random, so that one policy learns to read them all."""
    draws = iter(random.random(16).tolist())

    def vary(value: float, chance: float, lowest: float, highest: float) -> float:
        return lowest * (highest / lowest) ** next(draws) if next(draws) < chance else value

    caps = [vary(cap, *limits) for cap, limits in zip(default.caps, _CAP_RANGES, strict=True)]
    caps = [math.inf if cap == math.inf or next(draws) < _LIFTED_CAP_CHANCE else round(cap) for cap in caps]
    base = default.prices if next(draws) < 0.5 else Costs()
    return Budget(
        Costs(*caps), Costs(*(vary(price, *limits) for price, limits in zip(base, _PRICE_RANGES, strict=True)))
    )
