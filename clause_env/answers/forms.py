"""The forms that an answer can take. Each says how it is asked for, read off a context and compared with the truth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clause_env.answers.metrics import Match, entity_match, holds_answer, normalise, same_figures, text_match
from clause_env.data.questions import REFUTED, SUPPORTED, Gold
from clause_env.errors import ClauseError
from clause_env.graph.names import word_keys

if TYPE_CHECKING:
    from clause_env.rules.context import Context

_VERDICTS = dict.fromkeys(("yes", "true", SUPPORTED), SUPPORTED) | dict.fromkeys(
    ("no", "not", "false", REFUTED), REFUTED
)


class Form:
    """Entities of the graph, or one number, or yes or no."""

    lists = True  # An answer is either whole or cut.
    selects_paths = True
    needs_evidence = True  # Without any, the reader is not asked.

    def __reduce__(self) -> Any:
        return next(name for name, form in globals().items() if form is self)

    def instruction(self, question: str, context: Context) -> str:
        wanted = (
            "names only, separated by semicolons"
            if self.lists and context.value is None
            else "the shortest possible answer"
        )
        return f"Answer the question. Give {wanted}, with no explanation.\nQuestion: {question}"

    def split(self, lines: list[str]) -> list[str]:
        """The answers in the lines of a model's reply."""
        return [part.strip() for line in lines for part in line.split(";")]

    def read_off(self, context: Context) -> list[str]:
        """The answers without a model."""
        return context.path_ends()

    def match(self, answers: Sequence[str], gold: Gold, free_text: bool) -> Match:
        """Names read off the graph must match exactly. A language model's `free_text` is normalised first."""
        found, wanted = ([_plain(name, free_text) for name in names] for names in (answers, gold.answers))
        return entity_match(found, wanted)

    def judge_evidence(self, context: Context, gold: Gold) -> float:
        match = self.match(context.path_ends(), gold, free_text=False)
        return (match.em + match.f1) / 2


class Spans(Form):
    """A few words that the sentences give."""

    lists = selects_paths = False

    def split(self, lines: list[str]) -> list[str]:
        return lines[:1]

    def read_off(self, context: Context) -> list[str]:
        return [context.graph.name(item.end) for item in context.items]

    def match(self, answers: Sequence[str], gold: Gold, free_text: bool) -> Match:
        if not answers or not gold.answers:
            return entity_match(answers, gold.answers)
        return max((text_match(answers[0], wanted) for wanted in gold.answers), key=lambda m: (m.em, m.f1))

    def judge_evidence(self, context: Context, gold: Gold) -> float:
        return float(
            any(holds_answer(context.text, answer) for answer in gold.answers) if gold.answers else not context.text
        )


class Verdicts(Form):
    """Yes or no to a claim, as "supported" or "refuted"."""

    lists = needs_evidence = False

    def instruction(self, question: str, context: Context) -> str:
        return f"Claim: {question}\nIs the claim true? Answer yes or no."

    def split(self, lines: list[str]) -> list[str]:
        return [_VERDICTS[key] for line in lines[:1] for key in word_keys(line) if key in _VERDICTS][:1]

    def read_off(self, context: Context) -> list[str]:
        raise ClauseError("this reader cannot judge claims; use verdict, or a generative hf: or openai: model")


def _plain(name: str, free_text: bool) -> str:
    if (number := same_figures(name)) is not name or not free_text:
        return number
    return normalise(name.replace("_", " ")) or name


ENTITIES, SPANS, VERDICTS = Form(), Spans(), Verdicts()
