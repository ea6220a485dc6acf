"""Scores of one answer, each from 0 to 1."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from clause_env.data.questions import Gold
from clause_env.graph.values import read_number

if TYPE_CHECKING:
    from clause_env.rules.context import Context

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_FIGURES = re.compile(r"[-−]?[$€£]?[\d.,' ]*\d(?:e[-+]?\d+)? ?[%€]?")  # With a word, it may be a name.
_VERDICTS = {"yes", "no", "noanswer"}


class Match(NamedTuple):
    em: float
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def normalise(answer: str) -> str:
    """HotpotQA's normal form: lower case, with no punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())


def holds_answer(text: str, answer: str) -> bool:
    return f" {normalise(answer)} " in f" {normalise(text)} "


def same_figures(answer: str) -> str:
    """One spelling for the numbers that agree to five figures. Any other answer is returned as it is."""
    if not _FIGURES.fullmatch(answer):
        return answer
    value = next((v for mark in ".," if (v := read_number(answer, mark)) is not None), None)
    return answer if value is None else f"{value:.0f}" if value.is_integer() else f"{value:.5g}"


def set_match(found: Collection[Hashable], wanted: Collection[Hashable]) -> Match:
    found, wanted = set(found), set(wanted)
    if not found or not wanted:
        return Match(*[float(found == wanted)] * 3)
    shared = len(found & wanted)
    return Match(float(found == wanted), shared / len(found), shared / len(wanted))


def entity_match(answers: Sequence[str], gold: Sequence[str]) -> Match:
    """Set precision and recall. `em` judges the first answer alone: it is Hits@1."""
    return set_match(answers, gold)._replace(em=float(answers[0] in gold if answers else not gold))


def text_match(answer: str, gold: str) -> Match:
    found, wanted = normalise(answer), normalise(gold)
    shared = (Counter(found.split()) & Counter(wanted.split())).total()
    if not shared or (found != wanted and {found, wanted} & _VERDICTS):
        return Match(float(found == wanted), 0.0, 0.0)
    return Match(float(found == wanted), shared / len(found.split()), shared / len(wanted.split()))


def score(answers: Sequence[str], context: Context, gold: Gold, *, free_text: bool) -> dict[str, float]:
    """`em` and `f1`; with supporting facts also `support_*` and `joint_*`."""
    match = context.form.match(answers, gold, free_text)
    scores = {"em": match.em, "f1": match.f1}
    if gold.support:
        support = set_match(context.sentence_ids(), gold.support)
        joint = Match(*(a * b for a, b in zip(match, support, strict=True)))
        scores |= {"support_em": support.em, "support_f1": support.f1, "joint_em": joint.em, "joint_f1": joint.f1}
    return scores
