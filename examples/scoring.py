"""The task reward of any policy on held-out questions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from clause_env import ENV_ID
from clause_env.data.dataset import Dataset

Observation = Mapping[str, np.ndarray]
Policy = Callable[[Observation], Any]
"""From one observation to one legal action."""


def random_policy(seed: int = 0) -> Policy:
    random = np.random.default_rng(seed)
    return lambda observation: random.choice(np.flatnonzero(observation["action_mask"]))


def task_rewards(
    policy: Policy, dataset: Dataset, split: str = "validation", limit: int | None = None, **settings: Any
) -> np.ndarray:
    """One reward for each of the split's first `limit` questions. An illegal action raises."""
    env = gymnasium.make(ENV_ID, dataset=dataset, split=split, strict=True, **settings)
    rewards = []
    for question in range(len(dataset.split(split)[:limit])):
        observation, info = env.reset(options={"question": question})
        while "context" not in info:
            observation, *_, info = env.step(int(policy(observation)))
        rewards.append(info["task_reward"])
    return np.array(rewards)
