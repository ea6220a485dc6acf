"""The baselines by name, each with the settings that do best on a run's validation questions."""

from __future__ import annotations

import json
import logging
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from clause_env.budget import Budget
from clause_env.data.questions import Example, Gold, limited
from clause_env.errors import ClauseError
from clause_env.metrics import set_match
from clause_env.rewards import evidence_reward, holds_answer
from clause_env.rules.context import Context
from clause_env.text.cache import DiskCache
from clause_rllib.answering.evaluation import Method, clause_method
from clause_rllib.answering.retriever import Retriever
from clause_rllib.baselines.base import MAX_RANKED, Baseline, Corpus, Ranking, fill
from clause_rllib.baselines.graph_search import KHop, PageRank, SteinerTree
from clause_rllib.baselines.react import React
from clause_rllib.baselines.text_search import Dense, Hybrid, Lexical, NoContext

log = logging.getLogger(__name__)

BASELINES: dict[str, type[Baseline]] = {
    "none": NoContext,
    "bm25": Lexical,
    "dense": Dense,
    "hybrid": Hybrid,
    "khop": KHop,
    "ppr": PageRank,
    "pcst": SteinerTree,
    "react": React,
}
_TUNING_QUESTIONS = 150
_KEPT = (MAX_RANKED, 8, 4, 3, 2, 1)


class Methods:
    """Makes CLAUSE or any baseline for one retriever's graph, reader and tokenizer. They share their indexes."""

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever
        self._corpus = Corpus(retriever.rules, retriever.linker, retriever.reader)
        self._rankings: dict[str, list[Ranking]] = {}

    def get(self, name: str, budget: Budget) -> Method:
        if name == "clause":
            return clause_method(self._retriever)
        check_method(name)
        return BASELINES[name](self._corpus, **self.settings(name, budget))

    def settings(self, name: str, budget: Budget) -> dict[str, Any]:
        retriever = self._retriever
        examples = limited(retriever.run.examples("validation"), _TUNING_QUESTIONS)
        cache = DiskCache("baselines", retriever.linker.encoder.identity, retriever.run.graph.summary(), repr(examples))
        key = repr(
            (name, BASELINES[name].options, budget.caps, retriever.rules.counter.name, retriever.reader.free_text)
        )
        if not cache.get([key]):
            cache.put({key: json.dumps(self._tune(name, examples, budget)).encode()})
            log.info("Tuned %s on %d validation questions.", name, len(examples))
        return json.loads(cache.get([key])[key])

    def _tune(self, name: str, examples: Sequence[Example], budget: Budget) -> dict[str, Any]:
        """For the path reader, maximise the evidence's F1. A model can ignore what it does not need: recall."""
        retriever, kind = self._retriever, BASELINES[name]
        corpus = self._corpus
        if corpus.graph is not retriever.run.graph:
            home = Retriever(retriever.run, reader=retriever.reader, tokenizer=retriever.rules.counter.name)
            corpus = Corpus(home.rules, home.linker, home.reader)
        questions, golds = [e.question for e in examples], [e.gold for e in examples]
        queries = corpus.linker.link(questions, keep=True)
        results = []
        for values in product(*kind.options.values()):
            settings = dict(zip(kind.options, values, strict=True))
            key = repr((name, settings, budget.caps.steps))
            if key not in self._rankings:
                self._rankings[key] = list(kind(corpus, **settings).rank(questions, queries, budget))
            for keep in _KEPT[:1] if corpus.reader.free_text else _KEPT:
                contexts = [fill(corpus.rules, ranking, keep, budget).context for ranking in self._rankings[key]]
                scores = _judged(corpus, [query.text for query in queries], contexts, golds)
                results.append((np.mean(scores), settings | {"keep": keep}))
        return max(results, key=lambda result: result[0])[1]


def check_method(name: str) -> None:
    if name != "clause" and name not in BASELINES:
        raise ClauseError(f"unknown method {name!r}; choose from clause, {', '.join(BASELINES)}")


def _judged(corpus: Corpus, texts: list[str], contexts: list[Context], golds: list[Gold]) -> Sequence[float]:
    if corpus.rules.claims:
        verdicts = corpus.reader.read(texts, contexts)
        return [tuple(verdict) == gold.answers for verdict, gold in zip(verdicts, golds, strict=True)]
    return list(map(recall, contexts, golds)) if corpus.reader.free_text else evidence_reward(texts, contexts, golds)


def recall(context: Context, gold: Gold) -> float:
    """The share of the supporting facts, or else of the answers, that the context holds."""
    if gold.support:
        return set_match(context.sentence_ids(), gold.support).recall
    if context.graph.has_documents:
        return float(any(holds_answer(context.text, answer) for answer in gold.answers))
    names = {context.graph.name(edge[side]) for item in context.items for edge in item.path for side in (0, 2)}
    return set_match(names, gold.answers).recall
