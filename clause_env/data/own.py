"""A data set from a user's graph or documents, with or without their questions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from clause_env.data.dataset import Dataset, split_by_topic
from clause_env.data.questions import REFUTED, SUPPORTED, Example
from clause_env.generation.cloze import cloze_dataset
from clause_env.generation.operators import generated_dataset
from clause_env.generation.phrases import Phrasing
from clause_env.graph.store import Graph
from clause_env.linking.linker import Linker

_GENERATED_FOR_TRIPLES, _GENERATED_FOR_DOCUMENTS = 20_000, 3000
_DEFAULTS = {"minutes": 10.0, "iterations": 60, "warm_start": 30_000, "warm_start_epochs": 3}


def unlabelled_dataset(graph: Graph, phrasings: Mapping[str, Phrasing] | None = None) -> Dataset:
    """Questions generated from the graph itself."""
    if graph.has_documents:
        return cloze_dataset("cloze", graph, _GENERATED_FOR_DOCUMENTS)
    return replace(generated_dataset("generated", graph, _GENERATED_FOR_TRIPLES, phrasings), defaults=_DEFAULTS)


def labelled_dataset(linker: Linker, examples: Sequence[Example]) -> Dataset:
    """The user's questions, with some topics held out for validation and testing."""
    examples = spelled_as_in(linker.graph, examples)
    queries = linker.link([example.question for example in examples], keep=True)
    # Unlinked questions have no topic in common, so each is a topic of its own.
    topics = [(query.anchors[0].node if query.anchors else -1 - index,) for index, query in enumerate(queries)]
    return split_by_topic("labelled", linker.graph, list(zip(examples, topics, strict=True)), share=0.06)


def spelled_as_in(graph: Graph, examples: Sequence[Example]) -> list[Example]:
    """The examples, with an answer that differs from one name only in letter case or underscores respelled as it."""

    def respelled(answer: str) -> str:
        names = {name for name in map(graph.name, graph.names.find(answer)) if _folded(name) == _folded(answer)}
        return names.pop() if len(names) == 1 and answer not in (SUPPORTED, REFUTED) else answer

    if graph.has_documents:
        return list(examples)
    return [e._replace(gold=replace(e.gold, answers=tuple(map(respelled, e.gold.answers)))) for e in examples]


def _folded(name: str) -> str:
    return name.replace("_", " ").casefold()
