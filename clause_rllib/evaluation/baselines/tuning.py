"""The baselines by name, each with the settings that do best on a run's validation questions."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

from clause_env.answers.metrics import score
from clause_env.budget import Budget
from clause_env.data.questions import Example, limited
from clause_env.errors import ClauseError
from clause_env.files import source_digest
from clause_env.linking.entities import without_brackets
from clause_env.plugins import is_plugin
from clause_env.rewards import evidence_reward
from clause_env.rules.context import Context
from clause_env.text.cache import DiskCache
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.baselines.base import MAX_RANKED, Baseline, Ranking
from clause_rllib.evaluation.baselines.corpus import Corpus, corpus_of
from clause_rllib.evaluation.baselines.graph_search import KHop, PageRank, SteinerTree
from clause_rllib.evaluation.baselines.react import React
from clause_rllib.evaluation.baselines.text_search import Dense, Hybrid, Lexical, NoContext
from clause_rllib.evaluation.outsiders import outsider_method
from clause_rllib.evaluation.scoring import Method, clause_method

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
_KEPT = (MAX_RANKED, 32, 16, 8, 4, 3, 2, 1)
_SIZES = (32, 64, 128, 256, 512, 1024)
_PACKAGES = ("clause_env", "clause_rllib")


class Methods:
    """Makes CLAUSE or any baseline for one retriever's graph, reader and tokenizer. They share their indexes."""

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever
        self._corpus = corpus_of(retriever.task)
        self._rankings: dict[str, list[Ranking]] = {}
        self._read: dict[tuple[str, ...], float] = {}

    def get(self, name: str, budget: Budget) -> Method:
        if name == "clause":
            return clause_method(self._retriever)
        if is_plugin(name):
            return outsider_method(name, self._retriever.task)
        check_method(name)
        return BASELINES[name](self._corpus, **self.settings(name, budget))

    def settings(self, name: str, budget: Budget) -> dict[str, Any]:
        retriever = self._retriever
        examples = limited(retriever.run.examples("validation"), _TUNING_QUESTIONS)
        if retriever.task.reader_name is None:  # Nothing tells one reader object from another on disk.
            return self._tune(name, examples, budget)
        identity = (retriever.linker.encoder.identity, retriever.run.graph.identity, repr(examples))
        cache = DiskCache("baselines", source_digest(*_PACKAGES), *identity)
        key = repr((name, budget.caps, retriever.rules.counter.name, retriever.task.reader_name))
        if not cache.get([key]):
            cache.put({key: json.dumps(self._tune(name, examples, budget)).encode()})
            log.info("Tuned %s on %d validation questions.", name, len(examples))
        return json.loads(cache.get([key])[key])

    @cached_property
    def _home(self) -> Corpus:
        """The run's own graph, which its validation questions are about."""
        retriever = self._retriever
        if self._corpus.graph is retriever.run.graph:
            return self._corpus
        home = Retriever(retriever.run, reader=retriever.reader, tokenizer=retriever.rules.counter.name)
        return corpus_of(home.task)

    def _tune(self, name: str, examples: Sequence[Example], budget: Budget) -> dict[str, Any]:
        """The best settings, and how much of the cap to use: in pieces, or for a language model in tokens."""
        if name == "none":
            return {}
        options = BASELINES[name].options
        grid = [dict(zip(options, values, strict=True)) for values in product(*options.values())]
        golds = [example.gold for example in examples]
        if not self._home.reader.free_text:
            candidates = [settings | {"keep": keep} for settings in grid for keep in _KEPT]
            return max(candidates, key=lambda settings: self._score(name, settings, examples, budget))

        def recalled(settings: dict[str, Any]) -> float:
            return sum(map(self._home.recall, self._contexts(name, settings, examples, budget), golds))

        # A model is slow, so at each size it reads only the contexts that hold the most evidence.
        sizes = sorted({min(size, budget.caps.tokens) for size in _SIZES} | {budget.caps.tokens} - {math.inf})
        finalists = [max((settings | {"tokens": size} for settings in grid), key=recalled) for size in sizes]
        return max(finalists, key=lambda settings: self._score(name, settings, examples, budget))

    def _contexts(
        self, name: str, settings: dict[str, Any], examples: Sequence[Example], budget: Budget
    ) -> list[Context]:
        baseline = BASELINES[name](self._home, **settings)
        key = repr((name, baseline.settings, budget.caps.steps))
        if key not in self._rankings:
            questions = [example.question for example in examples]
            self._rankings[key] = list(baseline.rank(questions, self._home.linker.link(questions, keep=True), budget))
        return [baseline.gather(ranking, budget).context for ranking in self._rankings[key]]

    def _score(self, name: str, settings: dict[str, Any], examples: Sequence[Example], budget: Budget) -> float:
        """The reader's mean of EM and F1 or, for the `path` reader, the same of the evidence itself."""
        reader, contexts = self._home.reader, self._contexts(name, settings, examples, budget)
        texts, golds = [without_brackets(e.question.text) for e in examples], [e.gold for e in examples]
        if not reader.free_text and self._home.rules.form.needs_evidence:
            return sum(evidence_reward(texts, contexts, golds))
        key = tuple(context.text for context in contexts)
        if key not in self._read:
            answered = zip(reader.read(texts, contexts), contexts, golds, strict=True)
            scores = [score(*row, free_text=reader.free_text) for row in answered]
            self._read[key] = sum(row["em"] + row["f1"] for row in scores)
        return self._read[key]


def check_method(name: str) -> None:
    if name != "clause" and name not in BASELINES and not is_plugin(name):
        raise ClauseError(f"unknown method {name!r}; choose from clause, {', '.join(BASELINES)} or py:MODULE:CLASS")
