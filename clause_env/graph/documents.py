"""Titled passages as a graph: a passage contains its sentences, and a sentence mentions other passages' titles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clause_env.graph.build import GraphSource, cached_graph
from clause_env.graph.names import NameIndex, split_words
from clause_env.graph.store import Graph

CONTAINS, MENTIONS = 0, 2
_RELATION_NAMES = ("contains", "mentions")


class Passage(NamedTuple):
    title: str
    sentences: tuple[str, ...]


def document_graph(passages: Iterable[Passage]) -> tuple[Graph, dict[Passage, int]]:
    """The graph of the distinct passages, and the node of each."""
    nodes: dict[Passage, int] = {}
    next_node = 0
    for passage in passages:
        if passage not in nodes:
            nodes[passage] = next_node
            next_node += 1 + len(passage.sentences)
    return cached_graph(map(repr, nodes), lambda: _link(nodes)), nodes


def titles_in(text: str, titles: NameIndex) -> Iterator[tuple[int, int, list[int]]]:
    """(start, end, passages) for each title in the text. One lower-case word is taken for a word, not a title."""
    words = split_words(text)
    for first, stop, passages in titles.scan([word.key for word in words]):
        start, end = words[first].start, words[stop - 1].end
        if stop - first > 1 or not text[start:end].islower():
            yield start, end, passages


def _link(nodes: dict[Passage, int]) -> GraphSource:
    table = NameIndex.table((passage.title, node) for passage, node in nodes.items())
    titles = NameIndex(table["hash"].to_pylist(), table["node"].to_pylist())
    names: list[str] = []
    positions: list[int] = []
    edges: list[Sequence[int]] = []
    for passage, node in nodes.items():
        names += [passage.title, *(" ".join(sentence.split()) for sentence in passage.sentences)]
        positions += range(-1, len(passage.sentences))
        for sentence in range(node + 1, len(names)):
            if names[sentence]:
                mentioned = {other for _, _, found in titles_in(names[sentence], titles) for other in found}
                edges.append((node, CONTAINS >> 1, sentence))
                edges += [(sentence, MENTIONS >> 1, other) for other in mentioned - {node}]
    heads, relations, tails = np.array(edges, np.int64).reshape(-1, 3).T
    return GraphSource(names, _RELATION_NAMES, heads, relations, tails, positions=np.array(positions))
