"""Timing, and targets that a benchmark meets or misses."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.common import report, table

RESULTS = Path(__file__).parent / "results"


class Check(NamedTuple):
    measure: str
    value: float
    target: str
    met: bool

    @classmethod
    def at_least(cls, measure: str, value: float, target: float) -> Check:
        return cls(measure, value, f"at least {target:g}", value >= target)

    @classmethod
    def at_most(cls, measure: str, value: float, target: float) -> Check:
        return cls(measure, value, f"at most {target:g}", value <= target)


def publish(name: str, title: str, checks: Sequence[Check], *sections: str, target: str = "bench") -> bool:
    """Write and print the results. True if every target is met."""
    rows = [[check.measure, f"{check.value:.3g}", check.target, "yes" if check.met else "**no**"] for check in checks]
    report(name, title, table(["Measure", "Measured", "Target", "Met"], rows), *sections, folder=RESULTS, target=target)
    return all(check.met for check in checks)


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def latencies(calls: Mapping[str, Callable[[int], object]], count: int, warm_up: int = 30) -> dict[str, np.ndarray]:
    """Milliseconds for each of `count` numbered calls. Callers take turns at random, to meet the same conditions."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    chance = random.Random(0)
    for number in range(count):
        for name in chance.sample(list(calls), len(calls)):
            times[name].append(1000 * seconds(partial(calls[name], number)))
    return {name: np.array(values[warm_up:]) for name, values in times.items()}


def rates(calls: Mapping[str, Callable[[], int]], rounds: int) -> dict[str, float]:
    """Work per second, where each call returns the amount that it did. Callers take turns, after one untimed round."""
    work, spent = dict.fromkeys(calls, 0), dict.fromkeys(calls, 0.0)
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            began = time.perf_counter()
            work[name] += call()
            spent[name] += time.perf_counter() - began
    return {name: work[name] / spent[name] for name in calls}


def rate_table(header: str, unit: str, measured: Mapping[str, float]) -> str:
    return table([header, unit], [[name, f"{rate:,.0f}"] for name, rate in measured.items()])
