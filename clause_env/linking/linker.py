"""Turning questions into queries."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import chain

import numpy as np

from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.graph.names import split_words
from clause_env.graph.store import Graph
from clause_env.linking.blas import one_blas_thread
from clause_env.linking.constants import is_negated
from clause_env.linking.entities import EntityLinker, Links, without_brackets
from clause_env.linking.passages import PassageLinker
from clause_env.linking.query import Anchor, Query, Wording
from clause_env.linking.rarity import NAME_RARITY, rarity
from clause_env.linking.terms import Terms
from clause_env.linking.text_scores import TextScores
from clause_env.spreading import Spread, in_parts, in_turn
from clause_env.text.encoder import Encoder

_LINKED_TOGETHER = 2048


class Linker:
    """Links and encodes questions over one graph. Safe across threads."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self.graph = graph
        self.encoder = encoder
        self.terms = Terms(graph, encoder)
        self.finder = PassageLinker(graph, encoder) if graph.has_documents else EntityLinker(graph, encoder, self.terms)

    def __reduce__(self) -> tuple[type, tuple[Graph, Encoder]]:
        return Linker, (self.graph, self.encoder)

    def link(self, questions: Sequence[Question], keep: bool = False, spread: Spread = in_turn) -> list[Query]:
        """With `keep`, the questions' vectors are cached on disk."""
        texts, spread = [without_brackets(question.text) for question in questions], self.encoder.spreading(spread)
        if isinstance(self.finder, EntityLinker):
            linked = list(chain.from_iterable(spread(Linker._entities, self, in_parts(questions, _LINKED_TOGETHER))))
            wordings = self.wordings([links.masked for links in linked], keep, spread)
            return [
                Query(text, wordings[masked], anchors, None, unknown, constants)
                for text, (masked, anchors, constants, unknown) in zip(texts, linked, strict=True)
            ]
        wordings = self.wordings(texts, keep, spread)
        asked = [(question, wordings[text].pooled) for question, text in zip(questions, texts, strict=True)]
        found = chain.from_iterable(spread(Linker._passages, self, in_parts(asked, _LINKED_TOGETHER)))
        return [Query(text, wordings[text], *links) for text, links in zip(texts, found, strict=True)]

    def _entities(self, questions: Sequence[Question]) -> list[Links]:
        assert isinstance(self.finder, EntityLinker)
        return [self.finder.link(question.text, self._checked_scope(question)) for question in questions]

    def _passages(self, asked: Sequence[tuple[Question, np.ndarray]]) -> list[tuple[tuple[Anchor, ...], TextScores]]:
        assert isinstance(self.finder, PassageLinker)
        texts, scopes = [without_brackets(q.text) for q, _ in asked], [self._checked_scope(q) for q, _ in asked]
        with one_blas_thread():
            return list(self.finder.link(texts, np.array([vector for _, vector in asked]), scopes))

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

    def wordings(self, texts: Sequence[str], keep: bool = False, spread: Spread = in_turn) -> dict[str, Wording]:
        distinct = list(dict.fromkeys(texts))
        encoded = self.encoder.encode_questions(distinct, keep, spread)
        with one_blas_thread():
            return {text: self._wording(text, *vectors) for text, vectors in zip(distinct, encoded, strict=True)}

    def _wording(self, text: str, pooled: np.ndarray, tokens: np.ndarray) -> Wording:
        terms = self.terms
        by_token = (tokens.astype(np.float32) @ terms.vectors.T).max(axis=0)
        scores = array("f", ((by_token + terms.vectors @ pooled) / 2).tobytes())
        words = (text[word.start : word.end] for word in split_words(text))
        rare = tuple(word for word in words if word.isalpha() and rarity(word) >= NAME_RARITY and not terms.knows(word))
        return Wording(text, pooled, tokens, terms, scores, *terms.named_in(text), is_negated(text), rare)
