"""Sampling and training on MetaQA, against stock RLlib on the AEC view."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from typing import Any

import numpy as np

from benchmarks.common import Check, publish, rate_table, rates, seconds
from clause_env.budget import Budget
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Gold, limited
from clause_env.linking.linker import Linker
from clause_env.rewards import evidence_reward
from clause_env.rules.context import Context
from clause_env.rules.episode import Rules
from clause_env.text.encoder import get_encoder
from clause_env.text.tokenizer import get_token_counter
from clause_rllib.launcher import ray_session
from clause_rllib.policy.actors import Architecture
from clause_rllib.rllib.algorithm import LCMAPPO, LCMAPPOConfig
from clause_rllib.settings import Settings
from clause_rllib.training.validation import outcomes
from clause_rllib.training.workload import Workload
from examples.rllib_ppo import TEAM, greedy_actions, ppo_config
from examples.scoring import task_rewards
from experiments.common import dataset, per_hop, table

# Stock RLlib plays every episode under the default budget, so here LC-MAPPO does too.
SETTINGS = Settings(warm_start=0, augment=False, varied_share=0, runners=0, learners=0, gpus=0)
QUESTIONS, JUDGED, ENV_COUNTS, ROUNDS = 4096, 500, (1, 8, 32, 64, 128), 3
WANTED_HITS, LEAD, PATIENCE_SECONDS = 95, 10, 300
STEPS = "num_env_steps_sampled_lifetime"


def workload_of(data: Dataset, split: str = "train") -> Workload:
    rules, linker = Rules(data.graph, get_token_counter()), Linker(data.graph, get_encoder())
    return Workload.link(rules, linker, data.split(split), evidence_reward)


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


def against_stock(data: Dataset, workload: Workload) -> tuple[dict[str, float], dict[str, float], int]:
    """Steps per second of sampling and of whole iterations, and the number of environments that suits stock best."""
    with ExitStack() as running:
        ours = built(LCMAPPOConfig().task(workload, SETTINGS), running)
        steps = our_sampling(ours)()
        minibatch = steps * SETTINGS.episodes_per_minibatch // SETTINGS.episodes_per_iteration
        same = {"train_batch_size_per_learner": steps, "minibatch_size": minibatch, "num_epochs": SETTINGS.epochs}
        stock = {envs: built(stock_config(data, envs).training(**same), running) for envs in ENV_COUNTS}
        calls = {f"Stock, {envs} environments": stock_sampling(algorithm, steps) for envs, algorithm in stock.items()}
        sampling = rates({"LC-MAPPO": our_sampling(ours)} | calls, ROUNDS)
        best = max(ENV_COUNTS, key=lambda envs: sampling[f"Stock, {envs} environments"])
        return sampling, rates({"LC-MAPPO": iterating(ours), "Stock PPO": iterating(stock[best])}, ROUNDS), best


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


def first_answer_is_right(_: object, contexts: Sequence[Context], golds: Sequence[Gold]) -> list[float]:
    return [float(not set(c.path_ends()[:1]).isdisjoint(g.answers)) for c, g in zip(contexts, golds, strict=True)]


def learning_curve(algorithm: Any, hits: Callable[[], float], limit: float) -> Iterator[tuple[float, float]]:
    """Seconds of training, judging left out, and Hits@1, until it is high enough or the limit has passed."""
    spent = 0.0
    while True:
        began = time.perf_counter()
        while time.perf_counter() - began < max(1.0, min(spent / 10, limit - spent)):
            algorithm.train()
        spent += time.perf_counter() - began
        yield spent, (reached := hits())
        if reached >= WANTED_HITS or spent >= limit:
            return


def race(data: Dataset, envs: int) -> dict[str, list[tuple[float, float]]]:
    judged = replace(workload_of(data, "validation"), reward=first_answer_is_right)
    with ExitStack() as running:
        ours, stock = (
            built(LCMAPPOConfig().task(workload_of(data), SETTINGS), running),
            built(stock_config(data, envs), running),
        )

        def our_hits() -> float:
            return 100 * outcomes(ours.network.actors, judged, np.arange(JUDGED), [Budget()] * JUDGED)[0].mean()

        def stock_hits() -> float:
            policy = partial(greedy_actions, stock.get_module(TEAM))
            return 100 * task_rewards(policy, data, reward=first_answer_is_right).mean()

        curve = list(learning_curve(ours, our_hits, PATIENCE_SECONDS))
        return {"LC-MAPPO": curve, "Stock PPO": list(learning_curve(stock, stock_hits, LEAD * curve[-1][0]))}


def run() -> bool:
    metaqa = dataset("metaqa")
    mixed = replace(metaqa, train=limited(metaqa.train, QUESTIONS))
    two_hops = replace(
        metaqa,
        train=per_hop(metaqa.train, QUESTIONS, ["2-hop"]),
        validation=per_hop(metaqa.validation, JUDGED, ["2-hop"]),
    )
    with ray_session():
        workload = workload_of(mixed)
        sampling, iterations, envs = against_stock(mixed, workload)
        runners, parts, curves = with_runners(workload), parts_of_an_iteration(workload), race(two_hops, envs)
    (ours, *stock), (one, two) = sampling.values(), runners.values()
    (our_time, our_hits), (stock_time, _) = (curve[-1] for curve in curves.values())
    checks = [
        Check.at_least("Sampling, over the stock runner at its best", ours / max(stock), 10),
        Check.at_least("A whole iteration, over stock PPO", iterations["LC-MAPPO"] / iterations["Stock PPO"], 5),
        Check.at_least(
            f"Stock PPO's time to Hits@1 of {WANTED_HITS} on 2 hops, or until it was stopped, over ours",
            stock_time / our_time * (our_hits >= WANTED_HITS),
            LEAD,
        ),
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
        f"From scratch on 2-hop questions, one seed, judged on {JUDGED} validation questions. Stock PPO has the "
        f"example's own settings, and is stopped at {LEAD} times LC-MAPPO's time.",
        table(
            ["Trainer", "Seconds", "Hits@1 then", "Best Hits@1"],
            [[name, *curve[-1], max(hits for _, hits in curve)] for name, curve in curves.items()],
        ),
        table([f"One iteration of {SETTINGS.episodes_per_iteration} episodes", "Measured"], parts),
    )
