"""LC-MAPPO training on RLlib, and answering from the runs that it leaves."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clause_rllib.answering.results import Answer, Retrieval
    from clause_rllib.answering.retriever import Retriever
    from clause_rllib.answering.status import Status

__all__ = ["Answer", "Retrieval", "Retriever", "Status"]
_MODULES = {"Answer": "results", "Retrieval": "results", "Retriever": "retriever", "Status": "status"}


def __getattr__(name: str) -> Any:
    # Late, so that the command line and the launcher do not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"clause_rllib.answering.{_MODULES[name]}"), name)
