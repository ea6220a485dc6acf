"""A graph as the baselines see it: triples or sentences to search, and edges to score."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from rank_bm25 import BM25Okapi

from clause_env.answers.metrics import holds_answer, set_match
from clause_env.data.questions import Gold, Question
from clause_env.errors import ClauseError
from clause_env.graph.documents import CONTAINS
from clause_env.graph.names import relation_words, word_keys
from clause_env.linking.passages import node_vectors, sentence_text
from clause_env.linking.query import Query
from clause_env.linking.search import Bm25, fuse, top
from clause_env.linking.words import Words
from clause_env.program.execution import Edge
from clause_env.rules.context import Context, Item
from clause_env.task import Task
from clause_rllib.evaluation.baselines.neighbourhood import Neighbourhood

MAX_RANKED = 400
MAX_SEARCHED_TRIPLES = 10_000_000
_MAX_OPTIONS, _MAX_PATHS = 20, 200


def corpus_of(task: Task) -> Corpus:
    return SentenceCorpus(task) if task.graph.has_documents else TripleCorpus(task)


class Corpus(ABC):
    """Each index is built on first use."""

    def __init__(self, task: Task) -> None:
        self.rules, self.linker, self.reader, self.graph = task.rules, task.linker, task.reader, task.graph

    @property
    @abstractmethod
    def texts(self) -> list[str]: ...

    @property
    @abstractmethod
    def vectors(self) -> np.ndarray: ...

    @abstractmethod
    def item(self, text: int, query: Query) -> Item: ...

    @abstractmethod
    def question_vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Of the whole questions."""

    @abstractmethod
    def evidence(self, around: Neighbourhood, edges: Iterable[Edge]) -> list[Item]: ...

    @abstractmethod
    def path_scores(self, around: Neighbourhood, gains: np.ndarray, hop_penalty: float) -> np.ndarray:
        """For each edge, from its own gain and the way to it."""

    @abstractmethod
    def options(self, query: Query, ends: list[Item], found: list[Item]) -> dict[str, list[Item]]:
        """What a reader that walks the graph could look up next, with the evidence that this gives."""

    @abstractmethod
    def recall(self, context: Context, gold: Gold) -> float:
        """The share of the supporting facts, or else of the answers, that the context holds."""

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25(Words.of(self.texts))

    @cached_property
    def name_vectors(self) -> np.ndarray:
        self._require_small_graph()
        return self.linker.encoder.embed([name.replace("_", " ") for name in self.graph.node_names.to_pylist()])

    def _require_small_graph(self) -> None:
        if self.graph.edge_count > MAX_SEARCHED_TRIPLES:
            raise ClauseError(
                f"this baseline indexes the whole graph, and is limited to {MAX_SEARCHED_TRIPLES:,} triples"
            )

    def search(self, question: Question, query: Query, vector: np.ndarray, dense_weight: float) -> list[Item]:
        """The best texts, best first."""
        unused = np.zeros(len(self.texts), np.float32)
        lexical = self._bm25.scores(query.text) if dense_weight < 1 else unused
        scores = fuse(lexical, self.vectors @ vector if dense_weight else unused, dense_weight)
        return [self.item(text, query) for text in top(scores, MAX_RANKED).tolist()]


class TripleCorpus(Corpus):
    @cached_property
    def _triples(self) -> np.ndarray:
        self._require_small_graph()
        return self.graph.triples()

    @cached_property
    def texts(self) -> list[str]:
        triples, names = self._triples.tolist(), self.graph.node_names.to_pylist()
        labels = list(map(relation_words, self.graph.relations))
        return [f"{names[h]} {labels[r >> 1]} {names[t]}".replace("_", " ") for h, r, t in triples]

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.linker.encoder.embed(self.texts).astype(np.float32)

    def item(self, text: int, query: Query) -> Item:
        head, relation, tail = self._triples[text].tolist()
        # The path reader answers with a path's end, so a triple is turned away from the topic.
        is_topic = any(anchor.node == tail for anchor in query.anchors)
        edge = (tail, relation ^ 1, head) if is_topic else (head, relation, tail)
        return Item(edge[2], (edge,))

    def question_vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        # A query's own vector has the topic masked.
        return [encoded.pooled for encoded in self.linker.encoder.encode_questions([query.text for query in queries])]

    def evidence(self, around: Neighbourhood, edges: Iterable[Edge]) -> list[Item]:
        return [Item(edge[2], (*around.paths[edge[0]], edge)) for edge in edges]

    def path_scores(self, around: Neighbourhood, gains: np.ndarray, hop_penalty: float) -> np.ndarray:
        gain_of = dict(zip(around.edges, gains.tolist(), strict=True))
        so_far = {node: sum(gain_of[edge] for edge in path) for node, path in around.paths.items()}
        return gains + [so_far[source] for source, _, _ in around.edges]

    def options(self, query: Query, ends: list[Item], found: list[Item]) -> dict[str, list[Item]]:
        graph, topics, menu = self.graph, [anchor.node for anchor in query.anchors], dict[str, list[Item]]()
        for end, path, _ in ends:
            for relation in graph.relations_at(end):
                paths = menu.setdefault(relation_words(graph.relation_name(relation)), [])
                targets = graph.neighbours(end, relation)[: max(0, _MAX_PATHS - len(paths))]
                paths += [Item(t, (*path, (end, relation, t))) for t in targets if t not in topics]
        return dict([(label, paths) for label, paths in menu.items() if paths][:_MAX_OPTIONS])

    def recall(self, context: Context, gold: Gold) -> float:
        names = {self.graph.name(edge[side]) for item in context.items for edge in item.path for side in (0, 2)}
        return set_match(names, gold.answers).recall


class SentenceCorpus(Corpus):
    @cached_property
    def _sentences(self) -> np.ndarray:
        return np.flatnonzero((self.graph.positions() >= 0) & (self.graph.degrees() > 0))

    @cached_property
    def texts(self) -> list[str]:
        return [sentence_text(self.graph, node) for node in self._sentences.tolist()]

    @cached_property
    def vectors(self) -> np.ndarray:
        return node_vectors(self.graph, self.linker.encoder)[self._sentences].astype(np.float32)

    def item(self, text: int, query: Query) -> Item:
        return Item(int(self._sentences[text]))

    def search(self, question: Question, query: Query, vector: np.ndarray, dense_weight: float) -> list[Item]:
        """A question that brings passages is searched within them."""
        if not question.scope:
            return super().search(question, query, vector, dense_weight)
        nodes = [node for passage in set(question.scope) for node in self.graph.neighbours(passage, CONTAINS)]
        own = np.searchsorted(self._sentences, sorted(nodes))
        lexical = BM25Okapi([word_keys(self.texts[text]) or [""] for text in own]).get_scores(word_keys(query.text))
        best = top(fuse(lexical, self.vectors[own] @ vector, dense_weight), MAX_RANKED)
        return [self.item(text, query) for text in own[best].tolist()]

    def question_vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return [query.wording.pooled for query in queries]

    def evidence(self, around: Neighbourhood, edges: Iterable[Edge]) -> list[Item]:
        touched = (node for source, _, target in edges for node in (source, target) if self.graph.position(node) >= 0)
        return [Item(node) for node in dict.fromkeys(touched)]

    def path_scores(self, around: Neighbourhood, gains: np.ndarray, hop_penalty: float) -> np.ndarray:
        return gains - np.array([len(around.paths[source]) for source, _, _ in around.edges]) * hop_penalty / 4

    def options(self, query: Query, ends: list[Item], found: list[Item]) -> dict[str, list[Item]]:
        graph, opened = self.graph, {self.graph.passage(item.end) for item in found}
        closed = (anchor.node for anchor in query.anchors if anchor.node not in opened)
        return {graph.name(passage): list(map(Item, graph.neighbours(passage, CONTAINS))) for passage in closed}

    def recall(self, context: Context, gold: Gold) -> float:
        if gold.support:
            return set_match(context.sentence_ids(), gold.support).recall
        return float(any(holds_answer(context.text, answer) for answer in gold.answers))
