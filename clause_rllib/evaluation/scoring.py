"""Scoring a method on labelled questions."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clause_env.answers.metrics import score
from clause_env.budget import COST_NAMES, Budget, Costs
from clause_env.data.questions import Example, Question
from clause_env.linking.entities import without_brackets
from clause_env.progress import progress_bar
from clause_env.readers import Reader, read_answers
from clause_env.rules.context import Context
from clause_rllib.answering.retriever import Retriever

_BATCH = 4096


class Gathered(NamedTuple):
    context: Context
    costs: Costs
    declined: bool = False  # The status withholds any answer.


Method = Callable[[Sequence[Question], Budget], Sequence[Gathered]]


def clause_method(retriever: Retriever) -> Method:
    def gather(questions: Sequence[Question], budget: Budget) -> list[Gathered]:
        findings = retriever.find(questions, budget)
        return [Gathered(f.episode.context, f.episode.costs, not f.status.has_answers) for f in findings]

    return gather


@dataclass(frozen=True)
class Evaluation:
    """One value per question in each column. Scores run from 0 to 100."""

    columns: dict[str, np.ndarray]
    groups: np.ndarray
    seconds: float

    def summary(self, targets: Costs | None = None) -> dict[str, Any]:
        """With `targets`, also the share of questions whose three costs are all within them."""
        columns = dict(self.columns)
        if targets:
            within = [columns[name] <= target for name, target in zip(COST_NAMES, targets, strict=True)]
            columns["within_targets"] = np.where(np.logical_and.reduce(within), 100.0, 0.0)
        summary = _means(columns, np.ones(len(self.groups), bool)) | {"seconds": round(self.seconds, 2)}
        if len(names := sorted(set(self.groups.tolist()))) > 1:
            summary["groups"] = {name: _means(columns, self.groups == name) for name in names}
        return summary


def _means(columns: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    means = {name: round(float(np.nanmean(column[rows])), 2) for name, column in columns.items()}
    return {"questions": int(rows.sum()), **means, "violations": int(columns["violations"][rows].sum())}


def evaluate(
    method: Method, reader: Reader, examples: Sequence[Example], budget: Budget, guess: bool = False
) -> Evaluation:
    """With `guess`, the reader answers even where the context is empty."""
    rows, began = [], time.perf_counter()
    for first in progress_bar("evaluating", range(0, len(examples), _BATCH), unit="batch"):
        batch = examples[first : first + _BATCH]
        gathered = method([example.question for example in batch], budget)
        texts, contexts = [without_brackets(e.question.text) for e in batch], [g.context for g in gathered]
        answers = reader.read(texts, contexts) if guess else read_answers(reader, texts, contexts)
        for example, (context, costs, declined), found in zip(batch, gathered, answers, strict=True):
            scores = score(found, context, example.gold, free_text=reader.free_text) | {"no_evidence": not context.text}
            given = [] if declined else found
            right = context.form.match(given, example.gold, reader.free_text).f1 == 1
            scores |= {"right": right, "wrong": bool(given) and not right, "declined": not given and not right}
            row = {name: 100 * value for name, value in scores.items()} | dict(zip(COST_NAMES, costs, strict=True))
            rows.append(row | {"violations": any(cost > cap for cost, cap in zip(costs, budget.caps, strict=True))})
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    return Evaluation(columns, np.array([example.group for example in examples]), time.perf_counter() - began)
