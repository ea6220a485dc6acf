"""LC-MAPPO training on RLlib, and answering from the runs that it leaves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clause_rllib.answering.retriever import Answer, Retrieval, Retriever

__all__ = ["Answer", "Retrieval", "Retriever"]


def __getattr__(name: str) -> Any:
    # Late, so that the command line and the launcher do not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from clause_rllib.answering import retriever

    return getattr(retriever, name)
