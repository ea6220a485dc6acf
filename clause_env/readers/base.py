"""What a reader is, and the reader that needs no model."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from clause_env.errors import ClauseError
from clause_env.rules.context import Context
from clause_env.text.tokenizer import DEFAULT_TOKENIZER

MAX_REPLY_TOKENS = 2048
# Some chat templates open the block themselves, so that the reply holds only its end.
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_NO_ANSWER = re.compile(
    r"(?:unknown|unanswerable|n/a|no answer)\W*\Z"
    r"|(?:I['’]m |I am )?sorry,|I (?:do not|don['’]t) know|I (?:cannot|can['’]t)\b",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\A(?:[-*•]|\d{1,3}[.)])\s+")


class Reply(NamedTuple):
    text: str
    cut: bool = False  # The model was stopped before it had finished.


class CutAnswers(list[str]):
    """What a reader returns in place of a plain list when there would have been more."""


class Reader(ABC):
    """Answers questions from their contexts alone."""

    tokenizer: str = DEFAULT_TOKENIZER
    free_text: bool = True  # False if its answers are always names exactly as the graph has them.

    @abstractmethod
    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        """The answers to each question, best first."""


class PathReader(Reader):
    """Answers with the ends of the selected paths or, over documents, with the selected sentences."""

    free_text = False

    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        return [context.form.read_off(context) for context in contexts]


class LanguageModel(Reader):
    """A reader that continues a prompt."""

    @abstractmethod
    def complete(self, prompts: Sequence[str]) -> list[Reply]:
        """The model's reply to each prompt, without its thinking."""

    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        replies = self.complete([self.prompt(q, context) for q, context in zip(questions, contexts, strict=True)])
        return [_parse(reply, context) for reply, context in zip(replies, contexts, strict=True)]

    def prompt(self, question: str, context: Context) -> str:
        facts = f"Facts:\n{context.text}\n\n" if context.text else ""
        return f"{facts}{context.form.instruction(question, context)}\nAnswer:"


def without_thinking(text: str) -> str:
    """Empty if the thinking never ends."""
    text = _THINKING.sub("", text).strip()
    return "" if text.startswith("<think") else text


def reader_limit(name: str, default: int) -> int:
    variable = f"CLAUSE_READER_{name.upper()}"
    value = os.environ.get(variable, str(default))
    if not value.isdecimal():
        raise ClauseError(f"{variable} must be a whole number; got {value!r}")
    return int(value)


def _parse(reply: Reply, context: Context) -> list[str]:
    lines, ends_early = _answer_lines(reply.text)
    parts = context.form.split(lines)
    # What follows the answer may be cut off without harm.
    cut = reply.cut and not ends_early and (not lines or context.form.split(lines[:-1]) != parts)
    answers = [answer for part in parts[: -1 if cut else None] if part for answer in _answers_in(part, context)]
    answers = list(dict.fromkeys(answers))
    return CutAnswers(answers) if cut else answers


def _answers_in(part: str, context: Context) -> list[str]:
    """None for "I don't know", and each name of a list that the model wrote with commas."""
    if part in context.text:
        return [part]
    names = re.split(",? and |, ", part.removesuffix("."))
    if len(names) > 1 and set(names) <= set(context.path_ends()):
        return names
    return [] if _NO_ANSWER.match(part) else [part]


def _answer_lines(text: str) -> tuple[list[str], bool]:
    """The first line, or the whole of a list with one name on each, and whether more text follows."""
    lines = [line.strip() for line in text.strip().splitlines()]
    if len(lines) > 1 and lines[0].endswith(":"):
        lines = lines[1 if lines[1] else 2 :]
    paragraph = lines[: lines.index("")] if "" in lines else lines
    answers = [_BULLET.sub("", line) for line in paragraph] if len(paragraph) > 1 else paragraph
    return answers, len(paragraph) < len(lines)


def read_answers(reader: Reader, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
    """A question with no evidence gets no answer, rather than a guess. A claim always gets a verdict."""
    asked = [index for index, context in enumerate(contexts) if context.text or not context.form.needs_evidence]
    answers = dict(zip(asked, reader.read([questions[i] for i in asked], [contexts[i] for i in asked]), strict=True))
    return [answers.get(index, []) for index in range(len(contexts))]
