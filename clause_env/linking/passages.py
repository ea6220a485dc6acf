"""Finding the passages that a question is about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from clause_env.files import atomic_path, digest
from clause_env.graph.documents import CONTAINS, MENTIONS, titles_in
from clause_env.graph.store import Graph
from clause_env.linking.overlap import Lexicon
from clause_env.linking.query import Anchor
from clause_env.linking.search import Bm25, fuse, top
from clause_env.linking.text_scores import TextScores, score_texts
from clause_env.spreading import Spread, in_turn
from clause_env.text.encoder import Encoder

MAX_PASSAGE_ANCHORS = 10
_MAX_LINKED = 20
_LINKS_READ = 64
_SEARCHED_TOGETHER = 64


class PassageLinker:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        self.passages = np.flatnonzero(graph.positions() < 0)
        self.vectors = node_vectors(graph, encoder)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self._graph, np.arange(self._graph.node_count))

    def _lexicon_of(self, scopes: Sequence[tuple[int, ...]]) -> Lexicon:
        """Questions that bring their own passages need not wait for the words of all the others."""
        passages = np.array([passage for scope in scopes for passage in scope], int)
        return Lexicon(self._graph, np.union1d(passages, self._graph.edges_from(passages, CONTAINS)[1]))

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25(self._lexicon.words.joined(self.passages))

    @cached_property
    def _passage_vectors(self) -> np.ndarray:
        return self.vectors[self.passages].astype(np.float32)

    def search(self, texts: Sequence[str], vectors: np.ndarray, dense_weight: float = 0.5) -> Iterator[np.ndarray]:
        """For each text, a hybrid BM25 and dense score for each of `passages`."""
        for first in range(0, len(texts), _SEARCHED_TOGETHER):
            part = slice(first, first + _SEARCHED_TOGETHER)
            for text, dense in zip(texts[part], vectors[part] @ self._passage_vectors.T, strict=True):
                yield fuse(self._bm25.scores(text), dense, dense_weight)

    def link(
        self, texts: Sequence[str], vectors: np.ndarray, scopes: Sequence[tuple[int, ...]]
    ) -> Iterator[tuple[tuple[Anchor, ...], TextScores]]:
        """For each question, the anchors, and text scores for them and for the passages one link away."""
        unscoped = [index for index, scope in enumerate(scopes) if not scope]
        searches = self.search([texts[index] for index in unscoped], vectors[unscoped])
        lexicon = self._lexicon if unscoped else self._lexicon_of(scopes)
        for text, vector, scope in zip(texts, vectors, scopes, strict=True):
            named = self._named(text, scope)
            reach = self._rank_scope(scope, vector, named) if scope else self._retrieve(next(searches), named)
            anchors = tuple(Anchor((node,), 0, node in named) for node in reach[:MAX_PASSAGE_ANCHORS])
            yield anchors, score_texts(self._graph, lexicon, text, vector, self.vectors, reach, named)

    def _named(self, text: str, scope: tuple[int, ...]) -> set[int]:
        """The passages whose titles the text holds, unless inside a longer one."""
        titles = list(titles_in(text, self._graph.names))
        if scope:
            titles = [(a, b, within) for a, b, nodes in titles if (within := [n for n in nodes if n in scope])]
        return {
            node
            for start, end, nodes in titles
            if not any(a <= start and end <= b and b - a > end - start for a, b, _ in titles)
            for node in nodes
        }

    def _rank_scope(self, scope: tuple[int, ...], vector: np.ndarray, named: set[int]) -> list[int]:
        return sorted(set(scope), key=lambda node: (node not in named, -float(self.vectors[node] @ vector), node))

    def _retrieve(self, scores: np.ndarray, named: set[int]) -> list[int]:
        def best_first(nodes: set[int]) -> list[int]:
            ordered = np.array(sorted(nodes), int)
            return ordered[np.argsort(-scores[self.passages.searchsorted(ordered)], kind="stable")].tolist()

        found = best_first(named)[: MAX_PASSAGE_ANCHORS // 2]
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


def node_vectors(graph: Graph, encoder: Encoder, spread: Spread = in_turn) -> np.ndarray:
    """A unit vector for each node, kept beside the store. A passage's is the mean of its sentences'."""
    path = graph.path / f"vectors-{digest([encoder.identity])}.npy"
    with suppress(OSError, ValueError, EOFError):  # It is only a cache, so a damaged one is made again.
        if len(vectors := np.asarray(np.load(path, mmap_mode="r"))) == graph.node_count:
            return vectors
    is_sentence = graph.positions() >= 0
    embedded = encoder.embed([sentence_text(graph, node) for node in np.flatnonzero(is_sentence).tolist()], spread)
    vectors = np.zeros((graph.node_count, embedded.shape[1]), np.float16)
    vectors[is_sentence] = embedded
    sums = np.add.reduceat(vectors, np.flatnonzero(~is_sentence), dtype=np.float32)
    vectors[~is_sentence] = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)
    with atomic_path(path) as draft:
        np.save(draft, vectors)
    return np.asarray(np.load(path, mmap_mode="r"))
