"""Questions and their labels. The two are separate objects, and an episode is only ever given the first."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, read_json_lines

MAX_QUESTION_CHARACTERS = 2000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
SUPPORTED, REFUTED = "supported", "refuted"  # The answers to a claim.


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    scope: tuple[int, ...] = ()  # The passages or entities that came with it. Without any, linking finds them.

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise ClauseError(f"a question must be non-empty text; got {self.text!r}")
        if _HALF_CHARACTER.search(self.text):
            raise ClauseError(f"a question must be valid Unicode, and input UTF-8; got {self.text!a}")
        if len(self.text) > MAX_QUESTION_CHARACTERS:
            raise ClauseError(f"a question may have {MAX_QUESTION_CHARACTERS} characters; got {len(self.text):,}")


@dataclass(frozen=True, slots=True)
class Gold:
    answers: tuple[str, ...]  # Empty when the right response is "no evidence found".
    support: tuple[tuple[str, int], ...] = ()  # (title, sentence number)
    relations: tuple[
        str, ...
    ] = ()  # Those that lead to the answer or settle the claim, if known. Only teachers use them.
    steps: tuple[str, ...] = ()  # Of a generated question's program, as `Step.label` writes them. Also for teachers.


class Example(NamedTuple):
    question: Question
    gold: Gold
    group: str = ""  # For reporting only, such as "2-hop".


def read_examples(path: Path) -> list[Example]:
    """JSON Lines of {"question", "answers"}, with optional "support" and "group"."""
    examples = []
    for number, record in read_json_lines(path):
        try:
            examples.append(_example(record))
        except (ValueError, TypeError) as error:
            raise ClauseError(f"{path}, line {number}: {error}") from error
    if not examples:
        raise ClauseError(f"{path} holds no questions")
    return examples


def _example(record: dict) -> Example:
    answers = record.get("answers", record.get("answer"))
    answers = [answers] if isinstance(answers, str | int | float) else answers
    answers = list(map(_as_text, answers)) if isinstance(answers, list) else answers
    if (
        "question" not in record
        or not isinstance(answers, list)
        or not all(isinstance(a, str) and a.strip() for a in answers)
    ):
        raise ClauseError('expected {"question": "...", "answers": ["...", ...]}')
    support = tuple(
        (title, int(number)) for title, number in record.get("support") or record.get("supporting_facts") or ()
    )
    question = Question(record["question"], tuple(map(int, record.get("scope") or ())))
    return Example(
        question,
        Gold(
            tuple(a.strip() for a in answers),
            support,
            *(tuple(record.get(key) or ()) for key in ("relations", "steps")),
        ),
        str(record.get("group") or record.get("kind") or ""),
    )


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8") as file:
        for question, gold, group in examples:
            extras = {
                "support": gold.support,
                "relations": gold.relations,
                "steps": gold.steps,
                "scope": question.scope,
                "group": group,
            }
            record = {"question": question.text, "answers": gold.answers} | {k: v for k, v in extras.items() if v}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def limited(examples: Sequence[Example], limit: int | None) -> Sequence[Example]:
    """A fixed random sample. The first lines would not do: files are often sorted by kind of question."""
    if limit is not None and limit < 1:
        raise ClauseError(f"the limit on questions must be 1 or more; got {limit}")
    return examples if limit is None or limit >= len(examples) else random.Random(0).sample(examples, limit)


def _as_text(answer: object) -> object:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return str(answer) if isinstance(answer, int | float) else answer
