"""A graph with its questions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from clause_env.data.questions import Example
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph


@dataclass(frozen=True)
class Dataset:
    name: str
    graph: Graph
    train: Sequence[Example]
    validation: Sequence[Example]
    test: Sequence[Example]

    def split(self, name: str) -> Sequence[Example]:
        if name not in ("train", "validation", "test"):
            raise ClauseError(f"unknown split {name!r}; choose from train, validation, test")
        return getattr(self, name)
