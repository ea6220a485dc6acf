"""What a reader is, and the reader that needs no model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from clause_env.data.questions import REFUTED, SUPPORTED
from clause_env.errors import ClauseError
from clause_env.graph.names import word_keys
from clause_env.rules.context import Context
from clause_env.text.tokenizer import DEFAULT_TOKENIZER

_VERDICTS = dict.fromkeys(("yes", "true", SUPPORTED), SUPPORTED) | dict.fromkeys(
    ("no", "not", "false", REFUTED), REFUTED
)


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
        require_questions(contexts)
        return [
            [context.graph.name(item.end) for item in context.items]
            if context.graph.has_documents
            else context.path_ends()
            for context in contexts
        ]


class LanguageModel(Reader):
    """A reader that continues a prompt."""

    @abstractmethod
    def complete(self, prompts: Sequence[str]) -> list[str]:
        """The model's reply to each prompt."""

    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        replies = self.complete([self.prompt(q, context) for q, context in zip(questions, contexts, strict=True)])
        return [_parse(reply, context) for reply, context in zip(replies, contexts, strict=True)]

    def prompt(self, question: str, context: Context) -> str:
        wanted = (
            "the shortest possible answer" if context.graph.has_documents else "names only, separated by semicolons"
        )
        facts = f"Facts:\n{context.text}\n\n" if context.text else ""
        if context.claim:
            return f"{facts}Claim: {question}\nIs the claim true? Answer yes or no.\nAnswer:"
        return f"{facts}Answer the question. Give {wanted}, with no explanation.\nQuestion: {question}\nAnswer:"


def require_questions(contexts: Sequence[Context]) -> None:
    if any(context.claim for context in contexts):
        raise ClauseError("this reader cannot judge claims; use verdict, or a generative hf: or openai: model")


def _parse(reply: str, context: Context) -> list[str]:
    line = next(iter(reply.strip().splitlines()), "")
    if context.claim:
        return [_VERDICTS[key] for key in word_keys(line) if key in _VERDICTS][:1]
    parts = [line] if context.graph.has_documents else line.split(";")
    return [part.strip() for part in parts if part.strip()]


def read_answers(reader: Reader, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
    """A question with no evidence gets no answer, rather than a guess. A claim always gets a verdict."""
    asked = [index for index, context in enumerate(contexts) if context.items or context.claim]
    answers = dict(zip(asked, reader.read([questions[i] for i in asked], [contexts[i] for i in asked]), strict=True))
    return [answers.get(index, []) for index in range(len(contexts))]
