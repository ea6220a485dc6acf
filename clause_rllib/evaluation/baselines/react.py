"""The reader itself walks the graph: at each hop it sees what it has so far, and names what to follow next."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rapidfuzz import fuzz, process, utils

from clause_env.budget import Budget
from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.linking.query import Query
from clause_env.readers import LanguageModel
from clause_env.rules.context import Item
from clause_rllib.evaluation.baselines.base import Baseline, Ranking, fill

_FINISH = "nothing more"
_NOTES = Budget().override({"tokens": 128})
_MAX_PATHS = 200


@dataclass
class _Walk:
    query: Query
    ends: list[Item]
    found: list[Item] = field(default_factory=list)
    steps: int = 0


class React(Baseline):
    options: ClassVar[dict[str, Sequence[Any]]] = {"hops": (3, 2)}

    def rank(self, questions: Sequence[Question], queries: Sequence[Query], budget: Budget) -> Iterable[Ranking]:
        reader = self.corpus.reader
        if not isinstance(reader, LanguageModel):
            raise ClauseError("the react baseline needs a generative reader: --reader hf:MODEL or openai:MODEL")
        walks = live = [_Walk(query, [Item(anchor.node) for anchor in query.anchors]) for query in queries]
        for _ in range(int(min(self.settings["hops"], budget.caps.steps))):
            menus = [(walk, menu) for walk in live if (menu := self.corpus.options(walk.query, walk.ends, walk.found))]
            replies = reader.complete([self._prompt(walk, list(menu)) for walk, menu in menus])
            live = []
            for (walk, menu), reply in zip(menus, replies, strict=True):
                allowed = [*menu, _FINISH] if walk.steps else list(menu)
                choice = process.extractOne(reply.text, allowed, scorer=fuzz.ratio, processor=utils.default_process)
                if choice and choice[0] in menu:
                    walk.ends, walk.steps = menu[choice[0]], walk.steps + 1
                    walk.found = [*walk.ends, *walk.found]
                    live.append(walk)
        return [Ranking(self._ordered(walk), walk.steps) for walk in walks]

    def _ordered(self, walk: _Walk) -> list[Item]:
        if scores := walk.query.text_scores:
            return sorted(walk.found, key=lambda item: -scores.relevance[scores.rows[item.end]])
        return walk.found

    def _prompt(self, walk: _Walk, labels: list[str]) -> str:
        notes = fill(self.corpus.rules, Ranking(self._ordered(walk)), _MAX_PATHS, _NOTES).context.text
        options = "".join(f"- {label}\n" for label in ([*labels, _FINISH] if walk.steps else labels))
        return (
            f"Question: {walk.query.text}\nKnown so far:\n{notes or 'nothing'}\n\n"
            f"What should be looked up next to answer the question? Reply with one of these options.\n{options}"
        )
