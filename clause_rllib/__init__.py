"""LC-MAPPO training on RLlib, and answering from the runs that it leaves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clause_rllib.answering.results import Answer, Retrieval
    from clause_rllib.answering.retriever import Retriever
    from clause_rllib.answering.run import Run
    from clause_rllib.answering.status import Status
    from clause_rllib.evaluation.outsiders import Policy, Search
    from clause_rllib.launcher import ray_session
    from clause_rllib.rllib.algorithm import LCMAPPO
    from clause_rllib.rllib.config import LCMAPPOConfig
    from clause_rllib.settings import Settings, default_settings
    from clause_rllib.training.loop import train

__all__ = [
    "LCMAPPO",
    "Answer",
    "LCMAPPOConfig",
    "Policy",
    "Retrieval",
    "Retriever",
    "Run",
    "Search",
    "Settings",
    "Status",
    "default_settings",
    "ray_session",
    "train",
]
_MODULES = {
    "answering.results": "Answer Retrieval",
    "answering.retriever": "Retriever",
    "answering.run": "Run",
    "answering.status": "Status",
    "launcher": "ray_session",
    "evaluation.outsiders": "Policy Search",
    "rllib.algorithm": "LCMAPPO",
    "rllib.config": "LCMAPPOConfig",
    "settings": "Settings default_settings",
    "training.loop": "train",
}


def __getattr__(name: str) -> Any:
    from clause_env.exports import find_name  # Late, so that `clause --help` does not wait for Gymnasium.

    return find_name(__name__, _MODULES, name)
