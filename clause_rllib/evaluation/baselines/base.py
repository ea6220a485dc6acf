"""What the baselines share: filling a context from a ranking."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from clause_env.budget import Budget, Costs
from clause_env.data.questions import Question
from clause_env.linking.query import Query
from clause_env.rules.context import Item
from clause_env.rules.episode import Rules
from clause_rllib.evaluation.baselines.corpus import MAX_RANKED, Corpus
from clause_rllib.evaluation.scoring import Gathered


class Ranking(NamedTuple):
    items: Iterable[Item]  # Best first.
    steps: int = 0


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


def fill(rules: Rules, ranking: Ranking, keep: int, budget: Budget) -> Gathered:
    empty = rules.empty_context()
    items = list(islice(empty.affordable(islice(ranking.items, MAX_RANKED), budget.caps), keep))
    context = empty.fitted(items, budget.caps.tokens)
    return Gathered(context, Costs(context.fact_count, ranking.steps, context.tokens))
