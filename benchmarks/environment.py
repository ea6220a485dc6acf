"""Steps per second under random legal actions, against PettingZoo's tic-tac-toe."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
import pettingzoo

from benchmarks.common import Check, publish, rate_table, rates
from clause_env import ENV_ID
from experiments.common import dataset

QUESTIONS, ROUNDS = 256, 4
_chance = random.Random(0)


def _legal(observation: dict[str, np.ndarray]) -> int:
    return _chance.choice(np.flatnonzero(observation["action_mask"]).tolist())


def play_aec(env: pettingzoo.AECEnv) -> int:
    """One episode for each of the first questions. Resets and the last turns of finished agents take time too."""
    steps = 0
    for question in range(QUESTIONS):
        env.reset(options={"question": question})
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else _legal(observation))
            steps += not (terminated or truncated)
    return steps


def play_gymnasium(env: gymnasium.Env) -> int:
    steps = 0
    for question in range(QUESTIONS):
        observation, info = env.reset(options={"question": question})
        while "context" not in info:
            observation, *_, info = env.step(_legal(observation))
        steps += info["decisions"]
    return steps


def run() -> bool:
    calls: dict[str, Callable[[], int]] = {
        "`tictactoe_v3`": partial(play_aec, pettingzoo.make("aec", "classic/tictactoe-v3"))
    }
    names = ("metaqa", "hotpotqa")
    for name in names:
        calls[f"`{name}`, AEC"] = partial(play_aec, pettingzoo.make("aec", ENV_ID, dataset=dataset(name)))
        calls[f"`{name}`, Gymnasium"] = partial(play_gymnasium, gymnasium.make(ENV_ID, dataset=dataset(name)))
    measured = rates(calls, ROUNDS)
    ratios = {name: measured[f"`{name}`, AEC"] / measured["`tictactoe_v3`"] for name in names}
    return publish(
        "environment",
        "Speed of the environment",
        [Check.at_least(f"AEC steps on `{name}`, over `tictactoe_v3`'s", ratio, 0.5) for name, ratio in ratios.items()],
        f"`last()` and `step()` with random legal actions, resets included, on {QUESTIONS} questions already linked.",
        rate_table("Environment", "Steps per second", measured),
    )
