"""What the baselines share: searchable texts, and filling a context from a ranking."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
from rank_bm25 import BM25Okapi

from clause_env.budget import Budget, Costs
from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.graph.documents import CONTAINS
from clause_env.graph.names import relation_words, word_keys
from clause_env.linking.linker import Linker
from clause_env.linking.passages import PassageLinker, sentence_text
from clause_env.linking.query import Query
from clause_env.linking.search import Bm25, fuse, top
from clause_env.linking.words import Words
from clause_env.readers import Reader
from clause_env.rules.context import Item
from clause_env.rules.episode import Rules
from clause_rllib.evaluation.scoring import Gathered

MAX_RANKED = 400
MAX_SEARCHED_TRIPLES = 10_000_000


class Ranking(NamedTuple):
    items: Iterable[Item]  # Best first.
    steps: int = 0


class Corpus:
    """A graph's triples, or its sentences, as texts to search. Each index is built on first use."""

    def __init__(self, rules: Rules, linker: Linker, reader: Reader) -> None:
        self.rules, self.linker, self.reader, self.graph = rules, linker, reader, rules.graph

    @cached_property
    def triples(self) -> np.ndarray:
        self._require_small_graph()
        return self.graph.triples()

    @cached_property
    def _sentences(self) -> np.ndarray:
        return np.flatnonzero((self.graph.positions() >= 0) & (self.graph.degrees() > 0))

    @cached_property
    def _texts(self) -> list[str]:
        graph = self.graph
        if graph.has_documents:
            return [sentence_text(graph, node) for node in self._sentences.tolist()]
        names, labels = graph.node_names.to_pylist(), list(map(relation_words, graph.relations))
        return [f"{names[h]} {labels[r >> 1]} {names[t]}".replace("_", " ") for h, r, t in self.triples.tolist()]

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25(Words.of(self._texts))

    @cached_property
    def _vectors(self) -> np.ndarray:
        if isinstance(self.linker.finder, PassageLinker):
            return self.linker.finder.vectors[self._sentences].astype(np.float32)
        return self.linker.encoder.embed(self._texts).astype(np.float32)

    @cached_property
    def name_vectors(self) -> np.ndarray:
        self._require_small_graph()
        return self.linker.encoder.embed([name.replace("_", " ") for name in self.graph.node_names.to_pylist()])

    def _require_small_graph(self) -> None:
        if self.graph.edge_count > MAX_SEARCHED_TRIPLES:
            raise ClauseError(
                f"this baseline indexes the whole graph, and is limited to {MAX_SEARCHED_TRIPLES:,} triples"
            )

    def search(self, question: Question, query: Query, vector: np.ndarray, dense_weight: float) -> dict[Item, float]:
        """The best texts with their scores, best first. A question that brings passages is searched within them."""
        if question.scope and self.graph.has_documents:
            nodes = [node for passage in set(question.scope) for node in self.graph.neighbours(passage, CONTAINS)]
            units = np.searchsorted(self._sentences, sorted(nodes))
            lexical = BM25Okapi([word_keys(self._texts[u]) or [""] for u in units]).get_scores(word_keys(query.text))
            scores = fuse(lexical, self._vectors[units] @ vector, dense_weight)
        else:
            unused = np.zeros(len(self._texts), np.float32)
            lexical = self._bm25.scores(query.text) if dense_weight < 1 else unused
            scores = fuse(lexical, self._vectors @ vector if dense_weight else unused, dense_weight)
            units = np.arange(len(scores))
        best, topics = top(scores, MAX_RANKED), {anchor.node for anchor in query.anchors}
        return {
            self._item(unit, topics): score
            for unit, score in zip(units[best].tolist(), scores[best].tolist(), strict=True)
        }

    def _item(self, unit: int, topics: set[int]) -> Item:
        if self.graph.has_documents:
            return Item(int(self._sentences[unit]))
        head, relation, tail = self.triples[unit].tolist()
        # The path reader answers with a path's end, so a triple is turned away from the topic.
        edge = (tail, relation ^ 1, head) if tail in topics else (head, relation, tail)
        return Item(edge[2], (edge,))


class Baseline(ABC):
    """Ranks evidence, and takes the best `keep` pieces that fit the caps and its own limit on `tokens`.

    It is charged only for the edges that reach its context, however many it looked at.
    """

    options: ClassVar[dict[str, Sequence[Any]]] = {}  # The settings to try on validation questions.

    def __init__(self, corpus: Corpus, keep: int = MAX_RANKED, tokens: float = math.inf, **settings: Any) -> None:
        self.corpus, self.graph, self.keep, self.tokens = corpus, corpus.graph, keep, tokens
        self.settings = {name: values[0] for name, values in self.options.items()} | settings

    @abstractmethod
    def rank(self, questions: Sequence[Question], queries: Sequence[Query], budget: Budget) -> Iterable[Ranking]: ...

    def __call__(self, questions: Sequence[Question], budget: Budget) -> list[Gathered]:
        rankings = self.rank(questions, self.corpus.linker.link(questions), budget)
        return [self.gather(ranking, budget) for ranking in rankings]

    def gather(self, ranking: Ranking, budget: Budget) -> Gathered:
        own = budget.override({"tokens": min(self.tokens, budget.caps.tokens)})
        return fill(self.corpus.rules, ranking, self.keep, own)

    def question_vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Of the whole questions. A query's own vector has the topic masked."""
        if self.graph.has_documents:
            return [query.wording.pooled for query in queries]
        return [encoded.pooled for encoded in self.corpus.linker.encoder.encode_questions([q.text for q in queries])]


def fill(rules: Rules, ranking: Ranking, keep: int, budget: Budget) -> Gathered:
    empty = rules.empty_context()
    items = list(islice(empty.affordable(islice(ranking.items, MAX_RANKED), budget.caps), keep))
    context = empty.fitted(items, budget.caps.tokens)
    return Gathered(context, Costs(context.fact_count, ranking.steps, context.tokens))
