"""Sampling and training on MetaQA, against stock RLlib on the AEC view."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from typing import Any

import numpy as np

from benchmarks.common import Check, publish, rate_table, rates, seconds
from clause_env.data.dataset import Dataset
from clause_env.data.questions import limited
from clause_env.task import Task
from clause_rllib.launcher import ray_session
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.actors import Architecture
from clause_rllib.rllib.algorithm import LCMAPPO, LCMAPPOConfig
from clause_rllib.settings import Settings
from examples.rllib_ppo import ppo_config
from experiments.common import dataset, table

# Stock RLlib plays every episode under the default budget, so here LC-MAPPO does too.
SETTINGS = Settings(warm_start=0, augment=False, varied_share=0, runners=0, learners=0, gpus=0)
QUESTIONS, ENV_COUNTS, ROUNDS = 4096, (1, 8, 32, 64, 128), 3
STEPS = "num_env_steps_sampled_lifetime"


def workload_of(data: Dataset) -> Workload:
    return Workload.link(Task(data.graph), data.train)


def built(config: Any, running: ExitStack) -> Any:
    algorithm = config.build_algo()
    running.callback(algorithm.stop)
    return algorithm


def stock_config(data: Dataset, envs: int) -> Any:
    return ppo_config(Architecture.hidden, dataset=data).env_runners(num_envs_per_env_runner=envs).debugging(seed=0)


def our_sampling(algorithm: LCMAPPO) -> Callable[[], int]:
    draws = count()
    return lambda: algorithm.env_runner.sample(iteration=next(draws)).decisions


def stock_sampling(algorithm: Any, steps: int) -> Callable[[], int]:
    return lambda: sum(episode.env_steps() for episode in algorithm.env_runner.sample(num_timesteps=steps))


def iterating(algorithm: Any) -> Callable[[], int]:
    totals = [0]

    def iterate() -> int:
        totals.append(algorithm.train()[STEPS])
        return totals[-1] - totals[-2]

    return iterate


def against_stock(data: Dataset, workload: Workload) -> tuple[dict[str, float], dict[str, float]]:
    """Steps per second of sampling and of whole iterations with the number of environments that suits stock."""
    with ExitStack() as running:
        ours = built(LCMAPPOConfig().task(workload, SETTINGS), running)
        steps = our_sampling(ours)()
        minibatch = steps * SETTINGS.episodes_per_minibatch // SETTINGS.episodes_per_iteration
        same = {"train_batch_size_per_learner": steps, "minibatch_size": minibatch, "num_epochs": SETTINGS.epochs}
        stock = {envs: built(stock_config(data, envs).training(**same), running) for envs in ENV_COUNTS}
        calls = {f"Stock, {envs} environments": stock_sampling(algorithm, steps) for envs, algorithm in stock.items()}
        sampling = rates({"LC-MAPPO": our_sampling(ours)} | calls, ROUNDS)
        best = max(ENV_COUNTS, key=lambda envs: sampling[f"Stock, {envs} environments"])
        return sampling, rates({"LC-MAPPO": iterating(ours), "Stock PPO": iterating(stock[best])}, ROUNDS)


def with_runners(workload: Workload) -> dict[str, float]:
    """Each runner plays one default batch. The two take turns to be the one, so that their caches are as warm."""
    with ExitStack() as running:
        group = built(LCMAPPOConfig().task(workload, replace(SETTINGS, runners=2)), running).env_runner_group
        draws, alone = count(), cycle([[1], [2]])

        def sample(workers: list[int]) -> int:
            draw = next(draws)
            samples = group.foreach_env_runner(
                lambda runner: runner.sample(iteration=draw), local_env_runner=False, remote_worker_ids=workers
            )
            return sum(sample.decisions for sample in samples)

        return rates({"One runner": lambda: sample(next(alone)), "Two runners": partial(sample, [1, 2])}, 4 * ROUNDS)


def parts_of_an_iteration(workload: Workload) -> list[list[object]]:
    """What an estimate of scaling needs."""
    with ExitStack() as running:
        algorithm = built(LCMAPPOConfig().task(workload, replace(SETTINGS, runners=1)), running)
        here, parts = algorithm.env_runner, list[list[float]]()
        for _ in range(1 + 2 * ROUNDS):
            # An iteration plays the same episodes as the `sample` just before it.
            samples = algorithm.sample()
            calls = (algorithm.sample, algorithm.train, algorithm.push_weights, partial(here.sample, num_episodes=16))
            parts.append([1000 * seconds(call) for call in calls])
        sampling, whole, pushing, small = np.mean(parts[1:], axis=0).tolist()
        return [
            ["Sampling on one runner, with the transfer, ms", sampling],
            ["Learning and the rest, ms", whole - sampling],
            ["Sending one runner the weights, ms", pushing],
            ["Sampling 16 episodes, ms", small],
            ["The samples, MB", len(pickle.dumps(samples)) / 1e6],
            ["The weights, MB", len(pickle.dumps(here.module.get_state())) / 1e6],
        ]


def run() -> bool:
    metaqa = dataset("metaqa")
    mixed = replace(metaqa, train=limited(metaqa.train, QUESTIONS))
    with ray_session():
        workload = workload_of(mixed)
        sampling, iterations = against_stock(mixed, workload)
        runners, parts = with_runners(workload), parts_of_an_iteration(workload)
    (ours, *stock), (one, two) = sampling.values(), runners.values()
    checks = [
        Check.at_least("Sampling, over the stock runner at its best", ours / max(stock), 10),
        Check.at_least("A whole iteration, over stock PPO", iterations["LC-MAPPO"] / iterations["Stock PPO"], 5),
        Check.at_least("Sampling with two runners, over one", two / one, 1.7),
    ]
    return publish(
        "training",
        "Speed of training",
        checks,
        f"{QUESTIONS:,} MetaQA training questions, from untrained policies. Stock RLlib runs "
        "`examples/rllib_ppo.py` with a network as wide as LC-MAPPO's, and in whole iterations with the same batch, "
        "minibatches and epochs.",
        rate_table("Sampling", "Steps per second", sampling | runners),
        rate_table("Whole iterations", "Steps per second", iterations),
        table([f"One iteration of {SETTINGS.episodes_per_iteration} episodes", "Measured"], parts),
    )
