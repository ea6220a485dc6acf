"""Finding the passages that a question is about."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from clause_env.files import atomic_path, digest
from clause_env.graph.documents import CONTAINS, MENTIONS, titles_in
from clause_env.graph.store import Graph
from clause_env.linking.query import Anchor
from clause_env.linking.search import Bm25, fuse, top
from clause_env.linking.text_scores import TextScores, score_texts
from clause_env.text.encoder import Encoder

MAX_PASSAGE_ANCHORS = 10
_MAX_LINKED = 20
_LINKS_READ = 64


class PassageLinker:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        self.passages = np.flatnonzero(graph.positions() < 0)
        self.vectors = _node_vectors(graph, encoder)

    @cached_property
    def _bm25(self) -> Bm25:
        names = self._graph.node_names.to_pylist()
        stops = [*self.passages[1:], len(names)]
        return Bm25([" ".join(names[first:stop]) for first, stop in zip(self.passages, stops, strict=True)])

    @cached_property
    def _passage_vectors(self) -> np.ndarray:
        return self.vectors[self.passages].astype(np.float32)

    def search(self, text: str, vector: np.ndarray, dense_weight: float = 0.5) -> np.ndarray:
        """A hybrid BM25 and dense score for each of `passages`."""
        return fuse(self._bm25.scores(text), self._passage_vectors @ vector, dense_weight)

    def link(self, text: str, vector: np.ndarray, scope: tuple[int, ...]) -> tuple[tuple[Anchor, ...], TextScores]:
        """The anchors, and text scores for them and for the passages one link away."""
        titles = list(titles_in(text, self._graph.names))
        if scope:
            titles = [(a, b, within) for a, b, nodes in titles if (within := [n for n in nodes if n in scope])]
        named = [
            node
            for start, end, nodes in titles
            if not any(a <= start and end <= b and b - a > end - start for a, b, _ in titles)
            for node in nodes
        ]
        reach = self._rank_scope(scope, vector, named) if scope else self._retrieve(text, vector, named)
        anchors = tuple(Anchor(node, 0, node in named) for node in reach[:MAX_PASSAGE_ANCHORS])
        return anchors, score_texts(self._graph, text, vector, self.vectors, reach, set(named))

    def _rank_scope(self, scope: tuple[int, ...], vector: np.ndarray, named: list[int]) -> list[int]:
        return sorted(set(scope), key=lambda node: (node not in named, -float(self.vectors[node] @ vector), node))

    def _retrieve(self, text: str, vector: np.ndarray, named: list[int]) -> list[int]:
        scores = self.search(text, vector)

        def best_first(nodes: set[int]) -> list[int]:
            return sorted(nodes, key=lambda node: (-scores[np.searchsorted(self.passages, node)], node))

        found = best_first(set(named))[: MAX_PASSAGE_ANCHORS // 2]
        anchors = list(dict.fromkeys(found + self.passages[top(scores, MAX_PASSAGE_ANCHORS)].tolist()))
        anchors = anchors[:MAX_PASSAGE_ANCHORS]
        linked = {other for anchor in anchors for other in self._linked(anchor)}
        return anchors + best_first(linked - set(anchors))[:_MAX_LINKED]

    def _linked(self, passage: int) -> list[int]:
        graph = self._graph
        sentences = graph.neighbours(passage, CONTAINS)
        outgoing = [other for sentence in sentences for other in graph.neighbours(sentence, MENTIONS)]
        return outgoing + [
            graph.passage(sentence) for sentence in graph.neighbours(passage, MENTIONS ^ 1)[:_LINKS_READ]
        ]


def sentence_text(graph: Graph, node: int) -> str:
    """A sentence behind its title, which often names what "it" or "she" stands for."""
    return f"{graph.name(graph.passage(node))}: {graph.name(node)}"


def _node_vectors(graph: Graph, encoder: Encoder) -> np.ndarray:
    """A unit vector for each node, kept beside the store. A passage's is the mean of its sentences'."""
    path = graph.path / f"vectors-{digest([encoder.identity])}.npy"
    if not path.exists():
        is_sentence = graph.positions() >= 0
        embedded = encoder.embed([sentence_text(graph, node) for node in np.flatnonzero(is_sentence).tolist()])
        vectors = np.zeros((graph.node_count, embedded.shape[1]), np.float16)
        vectors[is_sentence] = embedded
        sums = np.add.reduceat(vectors, np.flatnonzero(~is_sentence), dtype=np.float32)
        vectors[~is_sentence] = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)
        with atomic_path(path) as draft:
            np.save(draft, vectors)
    return np.asarray(np.load(path, mmap_mode="r"))
