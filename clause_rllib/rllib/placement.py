"""How many runners, learners and GPUs to use, given what Ray has."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import NamedTuple

import ray
import torch

from clause_env.errors import ClauseError
from clause_rllib.rllib.shipment import on_node, this_node
from clause_rllib.settings import Settings

log = logging.getLogger(__name__)

_EPISODES_PER_RUNNER = 128  # With fewer, a runner spends its time on calls of the network.


class Placement(NamedTuple):
    runners: int
    learners: int
    gpus: float  # For each learner.


def usable_resources() -> dict[str, float]:
    """The cores, and the GPUs that torch can use. Ray also counts those that it cannot, such as Apple's."""
    cards = {node["NodeID"]: count for node in ray.nodes() if node["Alive"] and (count := node["Resources"].get("GPU"))}
    here = this_node()

    def has_cuda(node: str) -> bool:
        if node == here:
            return torch.cuda.is_available()
        return ray.get(_has_cuda.options(scheduling_strategy=on_node(node)).remote())

    return ray.cluster_resources() | {"GPU": sum(count for node, count in cards.items() if has_cuda(node))}


@ray.remote(num_cpus=0, max_calls=1)
def _has_cuda() -> bool:
    return torch.cuda.is_available()


def warn_if_busy(where: Placement) -> None:
    if where.runners > (free := ray.available_resources().get("CPU", 0)):
        log.warning("Only %d of the cluster's cores are free; training will wait for %d.", free, where.runners)


def place(settings: Settings, resources: Mapping[str, float], driver_has_gpu: bool) -> Placement:
    """Fill in what the settings leave open. `resources` are the cluster's."""
    cores, cards = int(resources.get("CPU", 0)), resources.get("GPU", 0)
    runners, learners, gpus = settings.runners, settings.learners, settings.gpus
    if learners is None:
        # The driver learns, unless the GPUs are on other nodes.
        learners = int(cards > 0 and gpus != 0 and not driver_has_gpu)
    if gpus is None:
        # Distributed learners cannot share a GPU.
        gpus = float(cards >= learners if learners else driver_has_gpu)
    # Ray gives a learner either a core or GPUs.
    learning = 0 if gpus else learners
    if runners is None:
        useful = settings.episodes_per_iteration // _EPISODES_PER_RUNNER
        runners = max(0, min(useful, cores - max(1, learners)))
    if runners + learning > cores:
        raise ClauseError(
            f"runners and learners need a core each; {runners + learning} were asked for, and Ray has {cores}"
        )
    if settings.runner_gpus * runners + gpus * learners > cards and settings.runner_gpus:
        wanted = settings.runner_gpus * runners + gpus * learners
        raise ClauseError(f"{wanted:g} GPUs were asked for, and Ray has {cards:g} that torch can use")
    if gpus * max(1, learners) > (cards if learners else driver_has_gpu):
        where = (
            f"Ray has {cards:g} that torch can use" if learners else f"the driver has {driver_has_gpu:d} to learn on"
        )
        raise ClauseError(f"{gpus * max(1, learners):g} GPUs were asked for, and {where}")
    return Placement(runners, learners, gpus)
