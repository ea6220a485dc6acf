"""The team's reward for a finished episode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clause_env.answers.metrics import score, set_match
from clause_env.data.questions import Gold
from clause_env.errors import ClauseError
from clause_env.plugins import is_plugin, plugin_function
from clause_env.readers import get_reader, read_answers
from clause_env.rules.context import Context

Reward = Callable[[Sequence[str], Sequence[Context], Sequence[Gold]], Sequence[float]]
"""From questions, their contexts and their labels to rewards, where a right answer is worth 1."""


def evidence_reward(questions: Sequence[str], contexts: Sequence[Context], golds: Sequence[Gold]) -> list[float]:
    """Judges the context itself, so that no reader has to run."""
    return [_judge_evidence(context, gold) for context, gold in zip(contexts, golds, strict=True)]


def _judge_evidence(context: Context, gold: Gold) -> float:
    if gold.support:
        # A reader suffers more from a missing sentence than from a spare one.
        match = set_match(context.sentence_ids(), gold.support)
        return (match.f1 + match.recall) / 2
    return context.form.judge_evidence(context, gold)


@dataclass(frozen=True)
class ReaderReward:
    """A reader's `em` or `f1`."""

    reader: str
    metric: str

    def __call__(self, questions: Sequence[str], contexts: Sequence[Context], golds: Sequence[Gold]) -> list[float]:
        reader = get_reader(self.reader)
        return [
            score(answers, context, gold, free_text=reader.free_text)[self.metric]
            for answers, context, gold in zip(read_answers(reader, questions, contexts), contexts, golds, strict=True)
        ]


def check_reward(name: str) -> None:
    if name not in ("evidence", "em", "f1") and not is_plugin(name):
        raise ClauseError(f"unknown reward {name!r}; choose from evidence, em, f1 or py:MODULE:FUNCTION")


def get_reward(name: str, reader: str = "path") -> Reward:
    check_reward(name)
    if is_plugin(name):
        return plugin_function(name)
    return evidence_reward if name == "evidence" else ReaderReward(reader, name)
