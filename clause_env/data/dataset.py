"""A graph with its questions."""

from __future__ import annotations

import random
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clause_env.data.questions import Example, read_examples, write_examples
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Dataset:
    name: str
    graph: Graph
    train: Sequence[Example] = field(repr=False)
    validation: Sequence[Example] = field(repr=False)
    test: Sequence[Example] = field(repr=False)
    claims: bool = False  # Its texts are claims to verify, not questions to answer.
    sample: str = ""  # The question that training ends with. By default it is one of the test set's.
    defaults: Mapping[str, Any] = field(default_factory=dict)  # Training settings that suit it, by name.

    def __deepcopy__(self, memo: dict[int, Any]) -> Dataset:
        return self

    def split(self, name: str) -> Sequence[Example]:
        if name not in SPLITS:
            raise ClauseError(f"unknown split {name!r}; choose from train, validation, test")
        return getattr(self, name)


def write_content(folder: Path, dataset: Dataset) -> None:
    """Its own copy of the graph, and a file for each split."""
    shutil.copytree(dataset.graph.path, folder / "graph", ignore=shutil.ignore_patterns(".*"))
    for split in SPLITS:
        write_examples(folder / f"{split}.jsonl", dataset.split(split))


def read_splits(folder: Path) -> tuple[list[Example], list[Example], list[Example]]:
    train, validation, test = (read_examples(folder / f"{split}.jsonl") for split in SPLITS)
    return train, validation, test


def split_by_topic(
    name: str, graph: Graph, examples: Sequence[tuple[Example, tuple[int, ...]]], share: float = 0.1
) -> Dataset:
    """Hold out `share` of the topics for validation and as many for testing. Questions that span splits are dropped."""
    topics = sorted({topic for _, about in examples for topic in about})
    random.Random(0).shuffle(topics)
    held_out = max(1, int(share * len(topics)))
    split_of = dict.fromkeys(topics[:held_out], 2) | dict.fromkeys(topics[held_out : 2 * held_out], 1)
    splits: tuple[list[Example], ...] = ([], [], [])
    for example, about in examples:
        if len(homes := {split_of.get(topic, 0) for topic in about}) == 1:
            splits[homes.pop()].append(example)
    if not all(splits):
        raise ClauseError(f"training needs questions about three or more different topics; there are {len(topics)}")
    return Dataset(name, graph, train=splits[0], validation=splits[1], test=splits[2])
