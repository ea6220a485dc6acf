"""Scores of one answer, each from 0 to 1."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from clause_env.data.questions import Gold
from clause_env.rules.context import Context

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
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
    """`em` and `f1`; with supporting facts also `support_*` and `joint_*`.

    Names read off the graph must match exactly. A language model's `free_text` is normalised first.
    """
    if context.graph.has_documents and answers and gold.answers:
        match = max((text_match(answers[0], wanted) for wanted in gold.answers), key=lambda m: (m.em, m.f1))
    elif free_text:
        match = entity_match(_normalised_names(answers), _normalised_names(gold.answers))
    else:
        match = entity_match(answers, gold.answers)
    scores = {"em": match.em, "f1": match.f1}
    if gold.support:
        support = set_match(context.sentence_ids(), gold.support)
        joint = Match(*(a * b for a, b in zip(match, support, strict=True)))
        scores |= {"support_em": support.em, "support_f1": support.f1, "joint_em": joint.em, "joint_f1": joint.f1}
    return scores


def _normalised_names(names: Sequence[str]) -> list[str]:
    return [normalise(name.replace("_", " ")) or name for name in names]
