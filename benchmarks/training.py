"""Training on MetaQA: against stock RLlib, the driver's time for each runner, and what overlapping costs in score."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from benchmarks.common import Check, publish, rate_table, rates, seconds
from benchmarks.stock import stock_config
from clause_env.data.dataset import Dataset
from clause_env.data.questions import limited
from clause_rllib import LCMAPPO, LCMAPPOConfig, Settings, ray_session
from clause_rllib.launcher import loopback_cluster
from experiments.common import dataset, table

# Stock RLlib plays every episode under the default budget, so here LC-MAPPO does too.
UNTRAINED = Settings(warm_start=0, augment=False, varied_share=0, runners=1)
BRIEFLY_TAUGHT = Settings(warm_start=2500, warm_start_epochs=3, augment=False, iterations=40, runners=1)
STOCK_LAYOUTS = ((0, 64), (0, 256), (2, 64), (2, 256))  # Runners, and environments in each.
QUESTIONS, ROUNDS, IN_A_ROW, RUNNERS, NODES, SEEDS = 4096, 2, 12, 8, 4, (0, 1, 2)
STEPS = "num_env_steps_sampled_lifetime"


@contextmanager
def built(config: Any) -> Iterator[Any]:
    algorithm = config.build_algo()
    try:
        yield algorithm
    finally:
        algorithm.stop()


def our_config(data: Dataset, settings: Settings) -> LCMAPPOConfig:
    return LCMAPPOConfig().using(settings).environment(env_config={"dataset": data})


def iterating(algorithm: Any, iterations: int) -> Callable[[], int]:
    totals = [0]

    def iterate() -> int:
        totals.append(int([algorithm.train() for _ in range(iterations)][-1][STEPS]))
        if isinstance(algorithm, LCMAPPO):
            # The episodes that were begun ahead are waited for and dropped, so that none is played in a rival's time.
            algorithm.sampler.set_state(algorithm.sampler.get_state() | {"ahead": None})
        return totals[-1] - totals[-2]

    return iterate


def parts_on_one_core(algorithm: Any) -> dict[str, float]:
    """Seconds for an iteration's episodes to be played, and to be learned from. Stock RLlib does this work too."""
    threads, times = torch.get_num_threads(), []
    torch.set_num_threads(1)
    for _ in range(3):
        times.append([seconds(lambda: algorithm.sampler.next(algorithm.workload)), seconds(algorithm.train)])
    torch.set_num_threads(threads)
    sampling, whole = np.median(times, axis=0).tolist()
    return {"Sampling": sampling, "Learning": whole - sampling}


def against_stock(data: Dataset) -> tuple[dict[str, float], ...]:
    """Steps per second of stock in each layout, then of its best and of ours in turns; and our parts."""
    with ExitStack() as running:
        ours = running.enter_context(built(our_config(data, UNTRAINED)))
        alone = running.enter_context(built(our_config(data, replace(UNTRAINED, runners=0))))
        steps = iterating(alone, 1)()
        parts = parts_on_one_core(alone)
        minibatch = steps * UNTRAINED.episodes_per_minibatch // UNTRAINED.episodes_per_iteration
        config = stock_config(ours.workload, ours.network.actors.shape)
        config.training(train_batch_size_per_learner=steps, minibatch_size=minibatch, num_epochs=UNTRAINED.epochs)

        def stock(runners: int, envs: int) -> Any:
            return built(config.env_runners(num_env_runners=runners, num_envs_per_env_runner=envs))

        layouts = {}
        for layout in STOCK_LAYOUTS:
            with stock(*layout) as algorithm:
                layouts[layout] = rates({"": iterating(algorithm, 1)}, 1)[""]
        best = running.enter_context(stock(*max(layouts, key=layouts.__getitem__)))
        calls = {
            "LC-MAPPO": iterating(ours, IN_A_ROW),
            "LC-MAPPO with no runner": iterating(alone, 3),
            "Stock PPO": iterating(best, 2),
        }
        named = {f"{runners} runners of {envs} environments": rate for (runners, envs), rate in layouts.items()}
        return named, rates(calls, ROUNDS), {"Steps": steps} | {name: 1000 * time for name, time in parts.items()}


def driver_milliseconds(data: Dataset) -> float:
    """The processor time, on all the driver's threads, of sending one runner its order and taking its reply."""
    with loopback_cluster(cpus=0) as cluster:
        for _ in range(NODES):
            cluster.add_node(num_cpus=RUNNERS // NODES, object_store_memory=1 << 29)
        settings = replace(UNTRAINED, runners=RUNNERS, episodes_per_iteration=128 * RUNNERS, max_questions=2048)
        with ray_session(address=cluster.address), built(our_config(data, settings)) as algorithm:
            times = []
            for _ in range(IN_A_ROW):
                workload, began = algorithm.workload, time.process_time()
                assert len(algorithm.sampler.next(workload)[0]) == RUNNERS
                times.append(time.process_time() - began)
    return 1000 * float(np.median(times[2:])) / RUNNERS


def scores(data: Dataset, seed: int) -> list[float]:
    """On validation questions: after the warm start, then synchronous and overlapped from that same start."""
    found, start = [], None
    for overlap in (False, True):
        with built(our_config(data, replace(BRIEFLY_TAUGHT, overlap=overlap, seed=seed))) as algorithm:
            if start:
                algorithm.set_plain_state(start)
            else:
                found.append(algorithm.evaluate()["env_runners"]["score"])
                start = deepcopy(algorithm.plain_state())
            for _ in range(algorithm.settings.iterations):
                algorithm.train()
            found.append(algorithm.evaluate()["env_runners"]["score"])
    return [100 * score for score in found]


def run() -> bool:
    metaqa = dataset("metaqa")
    data = replace(metaqa, train=limited(metaqa.train, QUESTIONS))
    # Idle algorithms hold cores that they do not use.
    with ray_session(cpus=4):
        layouts, iterations, parts = against_stock(data)
    with ray_session():
        by_seed = np.array([scores(data, seed) for seed in SEEDS])
    _, synchronous, overlapped = by_seed.mean(axis=0)
    checks = [
        Check.at_least("A whole iteration, over stock PPO", iterations["LC-MAPPO"] / iterations["Stock PPO"], 10),
        Check.at_most(f"The driver's time for each of {RUNNERS} runners, ms", driver_milliseconds(data), 2),
        Check.at_most("Points lost by overlapping", synchronous - overlapped, 1),
    ]
    return publish(
        "training",
        "Speed of training",
        checks,
        f"{QUESTIONS:,} MetaQA training questions. Both start untrained, with the same network, batch, minibatches and "
        "epochs.",
        rate_table("Whole iterations", "Steps per second", iterations),
        rate_table("Stock PPO, tried first", "Steps per second", layouts),
        table(["An iteration's steps", "Sampling on one core, ms", "Learning, ms"], [list(map(round, parts.values()))]),
        f"Validation scores after a short warm start, and after {BRIEFLY_TAUGHT.iterations} more iterations.",
        table(["Seed", "Warm start", "Synchronous", "Overlapped"], [[s, *by_seed[s].tolist()] for s in SEEDS]),
    )
