"""Turning questions into queries."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

import numpy as np

from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.graph.names import split_words
from clause_env.graph.store import Graph
from clause_env.linking.blas import one_blas_thread
from clause_env.linking.constants import is_negated
from clause_env.linking.entities import EntityLinker, without_brackets
from clause_env.linking.passages import PassageLinker
from clause_env.linking.query import Query, Wording
from clause_env.linking.rarity import NAME_RARITY, rarity
from clause_env.linking.terms import Terms
from clause_env.text.encoder import Encoder


class Linker:
    """Links and encodes questions over one graph. Safe across threads."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self.graph = graph
        self.encoder = encoder
        self.terms = Terms(graph, encoder)
        self.finder = PassageLinker(graph, encoder) if graph.has_documents else EntityLinker(graph, encoder, self.terms)

    def __reduce__(self) -> tuple[type, tuple[Graph, Encoder]]:
        return Linker, (self.graph, self.encoder)

    def link(self, questions: Sequence[Question], keep: bool = False) -> list[Query]:
        """With `keep`, the questions' vectors are cached on disk."""
        if isinstance(self.finder, EntityLinker):
            linked = [self.finder.link(question.text, self._checked_scope(question)) for question in questions]
            wordings = self.wordings([links.masked for links in linked], keep)
            return [
                Query(
                    without_brackets(question.text),
                    wordings[links.masked],
                    links.anchors,
                    None,
                    links.unknown,
                    links.constants,
                )
                for question, links in zip(questions, linked, strict=True)
            ]
        texts = [without_brackets(question.text) for question in questions]
        wordings = self.wordings(texts, keep)
        vectors = np.array([wordings[text].pooled for text in texts])
        with one_blas_thread():
            found = self.finder.link(texts, vectors, [self._checked_scope(question) for question in questions])
            return [Query(text, wordings[text], *links) for text, links in zip(texts, found, strict=True)]

    def similar_names(self, names: Sequence[str]) -> list[str]:
        """Names in the graph to suggest in place of these."""
        if not isinstance(self.finder, EntityLinker):
            return []
        return list(
            dict.fromkeys(found for name in names for found in self.finder.mentions.fallback.spelled_alike(name))
        )

    def _checked_scope(self, question: Question) -> tuple[int, ...]:
        if not all(0 <= node < self.graph.node_count and self.graph.position(node) < 0 for node in question.scope):
            raise ClauseError(f"the passages or entities of {question.text!r} belong to another graph")
        return question.scope

    def wordings(self, texts: Sequence[str], keep: bool = False) -> dict[str, Wording]:
        distinct = list(dict.fromkeys(texts))
        encoded = self.encoder.encode_questions(distinct, keep)
        with one_blas_thread():
            return {text: self._wording(text, *vectors) for text, vectors in zip(distinct, encoded, strict=True)}

    def _wording(self, text: str, pooled: np.ndarray, tokens: np.ndarray) -> Wording:
        terms = self.terms
        by_token = (tokens.astype(np.float32) @ terms.vectors.T).max(axis=0)
        scores = array("f", ((by_token + terms.vectors @ pooled) / 2).tobytes())
        words = (text[word.start : word.end] for word in split_words(text))
        rare = tuple(word for word in words if word.isalpha() and rarity(word) >= NAME_RARITY and not terms.knows(word))
        return Wording(text, pooled, tokens, terms, scores, *terms.named_in(text), is_negated(text), rare)
