"""Getting each iteration's episodes, perhaps while the last ones are being learned from."""

from __future__ import annotations

from typing import Any, NamedTuple

import ray

from clause_env.budget import Costs
from clause_rllib.learning.workload import Workload
from clause_rllib.rllib.crew import Crew
from clause_rllib.rllib.runner import BatchedEnvRunner, Sample
from clause_rllib.rllib.shipment import Shipment
from clause_rllib.settings import Settings


class Order(NamedTuple):
    """All that decides one round of episodes. A runner needs no more, even if it has just been restarted."""

    draw: int
    weights: dict[str, Any]
    prices: Costs


class Sampler:
    """With `overlap`, the runners are always one round ahead, with weights that are exactly one update old."""

    def __init__(self, crew: Crew, local: BatchedEnvRunner, settings: Settings) -> None:
        self._crew, self._local, self._settings = crew, local, settings
        self._draws = 0
        self._ahead: Order | None = None
        self._tag: str | None = None  # Of that order, once it is sent.

    def next(self, workload: Workload) -> tuple[list[Sample], bool]:
        """The samples, and whether older weights played them. The local runner holds the latest weights and prices."""
        local, samples, lagged = self._local, [], self._ahead is not None
        if self._crew.runners:
            latest = Order(self._draws, local.module.get_state(), local.prices)
            samples = self._crew.collect(self._tag or self._send(self._ahead or latest, workload))
            self._ahead = latest._replace(draw=self._draws + 1) if self._settings.overlap else None
            self._tag = self._send(self._ahead, workload) if self._ahead and self._crew.runners else None
        if not samples:
            local.workload, self._ahead, self._tag = workload, None, None
            samples, lagged = [local.sample(iteration=self._draws)], False
        self._draws += 1
        return samples, lagged

    def _send(self, order: Order, workload: Workload) -> str:
        tag, runners = self._crew.new_tag(), self._crew.runners
        share = max(1, self._settings.episodes_per_iteration // len(runners))
        self._crew.send(tag, runners, _sample, self._crew.shipment(workload), [ray.put(order)], share)
        return tag

    def get_state(self) -> dict[str, Any]:
        return {"draws": self._draws, "ahead": self._ahead and list(self._ahead)}

    def set_state(self, state: dict[str, Any]) -> None:
        if self._tag:
            self._crew.collect(self._tag)
        self._draws, self._ahead, self._tag = state["draws"], None, None
        if state["ahead"] and self._settings.overlap:
            draw, weights, prices = state["ahead"]
            self._ahead = Order(draw, weights, Costs(*prices))


def _sample(runner: BatchedEnvRunner, workload: Shipment, order: list[ray.ObjectRef], episodes: int) -> Sample:
    """The episodes stay in the object store until a learner fetches them."""
    draw, weights, runner.prices = ray.get(order[0])
    runner.module.set_state(weights)
    runner.workload = workload.open()
    sample = runner.sample(num_episodes=episodes, iteration=draw)
    return sample._replace(minibatches=ray.put(sample.minibatches))
