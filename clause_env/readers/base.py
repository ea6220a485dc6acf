"""What a reader is, and the reader that needs no model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from clause_env.rules.context import Context
from clause_env.text.tokenizer import DEFAULT_TOKENIZER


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
        return f"{facts}Answer the question. Give {wanted}, with no explanation.\nQuestion: {question}\nAnswer:"


def _parse(reply: str, context: Context) -> list[str]:
    line = next(iter(reply.strip().splitlines()), "")
    parts = [line] if context.graph.has_documents else line.split(";")
    return [part.strip() for part in parts if part.strip()]


def read_answers(reader: Reader, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
    """The reader's answers where there is evidence, and no answer, rather than a guess, where there is none."""
    asked = [index for index, context in enumerate(contexts) if context.items]
    answers = dict(zip(asked, reader.read([questions[i] for i in asked], [contexts[i] for i in asked]), strict=True))
    return [answers.get(index, []) for index in range(len(contexts))]
