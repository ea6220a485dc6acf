"""Baselines that ignore the graph's structure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from clause_env.budget import Budget
from clause_env.data.questions import Question
from clause_env.linking.query import Query
from clause_rllib.evaluation.baselines.base import Baseline, Ranking


class NoContext(Baseline):
    def rank(self, questions: Sequence[Question], queries: Sequence[Query], budget: Budget) -> Iterable[Ranking]:
        return [Ranking(())] * len(questions)


class Hybrid(Baseline):
    options: ClassVar[dict[str, Sequence[Any]]] = {"dense_weight": (0.5, 0.25, 0.75)}

    def rank(self, questions: Sequence[Question], queries: Sequence[Query], budget: Budget) -> Iterable[Ranking]:
        weight = self.settings["dense_weight"]
        vectors = self._vectors(queries)
        for question, query, vector in zip(questions, queries, vectors, strict=True):
            yield Ranking(self.corpus.search(question, query, vector, weight))

    def _vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return self.corpus.question_vectors(queries)


class Lexical(Hybrid):
    options: ClassVar[dict[str, Sequence[Any]]] = {"dense_weight": (0.0,)}

    def _vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return [query.wording.pooled for query in queries]  # They have no weight, so the nearest to hand will do.


class Dense(Hybrid):
    options: ClassVar[dict[str, Sequence[Any]]] = {"dense_weight": (1.0,)}
