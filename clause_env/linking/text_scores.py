"""What the agents know about a passage or a sentence before they pay for it: scores, never the text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rank_bm25 import BM25Plus

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.names import split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.rarity import rarity

_MATCH_FEATURES, _PASSAGE_FEATURES, _SENTENCE_FEATURES = 10, 17, 12
TEXT_FEATURES = 2 * _MATCH_FEATURES + _PASSAGE_FEATURES + _SENTENCE_FEATURES
_FUNCTION_WORD_RARITY = 1.8
_YEAR = re.compile(r"\b(1\d|20)\d\d\b")


@dataclass(frozen=True, eq=False)
class TextScores:
    """One row for each passage in reach, then one for each of their sentences."""

    rows: dict[int, int]  # By node.
    home: np.ndarray  # [row] The row of its passage.
    relevance: np.ndarray  # [row] One number to rank by.
    fixed: np.ndarray  # [row, feature]
    matches: np.ndarray  # [row, question word] The word's share of the question, if the row has it.
    # [passage, kind, row] The row mentions the passage, has its title's words, shares rare words or is similar; the
    # passage mentions the row's passage or has its title's words; the row's passage mentions it.
    ties: np.ndarray

    def packed(self, node: int | None) -> bytes:
        """The node's `fixed` row, or zeros."""
        return bytes(4 * TEXT_FEATURES) if node is None else self.fixed[self.rows[node]].tobytes()


def score_texts(
    graph: Graph, question: str, vector: np.ndarray, vectors: np.ndarray, passages: Sequence[int], named: set[int]
) -> TextScores:
    """Score `passages` and their sentences against the question and against each other."""
    count = len(passages)
    sentences = [sentence for passage in passages for sentence in graph.neighbours(passage, CONTAINS)]
    nodes = [*passages, *sentences]
    rows = {node: row for row, node in enumerate(nodes)}
    home = np.array([rows[graph.passage(node)] for node in nodes])
    own_words = [word_keys(graph.name(node)) for node in nodes]
    for row in range(count, len(nodes)):
        own_words[home[row]] = own_words[home[row]] + own_words[row]
    titles = [word_keys(without_qualifier(graph.name(passage))) for passage in passages]
    bags = _Bags(question, own_words, titles, home)
    node_vectors = vectors[nodes].astype(np.float32)

    dense = node_vectors @ vector
    match = np.concatenate([bags.match_features(part, dense[part]) for part in (slice(count), slice(count, None))])
    relevance = (match[:, 0] + match[:, 3] + match[:, 5]) / 3

    mentions = np.zeros((len(nodes), count), np.float32)
    for row, sentence in enumerate(sentences, count):
        for passage in graph.neighbours_among(sentence, MENTIONS, passages):
            mentions[[row, home[row]], rows[passage]] = 1
    elsewhere = home[:, None] != np.arange(count)
    ties = np.stack([mentions, bags.title_shares(), bags.shared_words(), node_vectors @ node_vectors[:count].T])
    ties = (ties * elsewhere).astype(np.float32)

    is_named = np.array([passage in named for passage in passages], np.float32)
    about_passage = _passage_features(bags, ties, relevance, is_named, home)
    about_sentence = _sentence_features(graph, nodes, bags, ties, relevance, dense, is_named, home)
    fixed = np.concatenate([match, match[home], about_passage[home], about_sentence], axis=1, dtype=np.float32)
    by_passage = np.concatenate([ties, ties[:2, :count].transpose(0, 2, 1)[:, home], ties[:1, home]])
    return TextScores(rows, home, relevance, fixed, bags.matches, by_passage.transpose(2, 0, 1).copy())


class _Bags:
    """The rows as sets of words, each word weighted by its rarity."""

    def __init__(self, question: str, own_words: list[list[str]], titles: list[list[str]], home: np.ndarray) -> None:
        words = split_words(question)
        self._asked = [word.key for word in words]
        self._texts = [text if row < len(titles) else titles[home[row]] + text for row, text in enumerate(own_words)]
        ids = {key: i for i, key in enumerate(dict.fromkeys(k for text in (self._asked, *self._texts) for k in text))}
        asked = self._asked_count = len(set(self._asked))
        self._weights = np.array([max(rarity(key) - _FUNCTION_WORD_RARITY, 0.01) for key in ids], np.float32)
        self._own, self._titles = (_incidence(texts, ids) for texts in (own_words, titles))
        self._capitalised = np.zeros(asked, np.float32)
        self._capitalised[[ids[word.key] for word in words[1:] if not question[word.start].islower()]] = 1
        shares = self._weights[:asked] / max(self._weights[:asked].sum(), 1e-6)
        self.own_matches = self._own[:, :asked] * shares
        self.title_matches = self._titles[:, :asked] * shares
        self.matches = np.maximum(self.own_matches, self.title_matches[home])

    def match_features(self, part: slice, dense: np.ndarray) -> np.ndarray:
        """How well each of these rows matches the question, alone and beside the others."""
        texts, matches = self._texts[part], self.matches[part]
        if not texts:
            return np.zeros((0, _MATCH_FEATURES))
        bm25 = BM25Plus([text or [""] for text in texts], delta=0).get_scores(self._asked)
        pairs = set(pairwise(self._asked))
        names = matches @ self._capitalised
        return np.stack(
            [
                dense,
                3 * (dense - dense.max()),
                _reciprocal_rank(dense),
                bm25 / max(bm25.max(), 1e-6),
                _reciprocal_rank(bm25),
                matches.sum(axis=1),
                3 * matches @ (1 / (matches > 0).sum(axis=0).clip(1)),
                names / max(names.max(), 1e-6),
                2 * (matches.sum(axis=1) - names),
                np.log1p([len(pairs.intersection(pairwise(text))) for text in texts]) / 2,
            ],
            axis=1,
        )

    def title_shares(self) -> np.ndarray:
        """[row, passage] The share of the passage's title that the row's text holds."""
        weighted = self._titles * self._weights
        return (self._own @ weighted.T / weighted.sum(axis=1).clip(1e-6)) ** 2

    def titles_asked(self) -> np.ndarray:
        """[passage] The share of its title that the question holds."""
        weighted = self._titles * self._weights
        return weighted[:, : self._asked_count].sum(axis=1) / weighted.sum(axis=1).clip(1e-6)

    def shared_words(self) -> np.ndarray:
        """[row, passage] Rare words that few passages have and the question lacks: the likely bridge between two."""
        passages = self._own[: len(self._titles)]
        weights = self._weights**2 / passages.sum(axis=0).clip(1) ** 2
        weights[: self._asked_count] = 0
        return np.log1p(self._own @ (passages * weights).T) / 3


def _passage_features(
    bags: _Bags, ties: np.ndarray, relevance: np.ndarray, is_named: np.ndarray, home: np.ndarray
) -> np.ndarray:
    count = len(is_named)
    matches = bags.matches[:count]
    together = np.maximum(matches[:, None], matches[None]).sum(axis=2)
    links = np.maximum(ties[0], 0.8 * ties[1])
    cites, is_sentence = links[:count], np.arange(len(home)) >= count
    sentence_relevance = relevance * is_sentence
    return np.stack(
        [
            is_named,
            np.full(count, min(is_named.sum(), 3) / 2),
            bags.titles_asked(),
            2 * bags.title_matches.sum(axis=1),
            _best_in_passage(sentence_relevance, home),
            4 * (together.max(axis=1) - together.max()),
            (cites * together).max(axis=1),
            (cites * together).max(axis=0),
            (cites * relevance[:count]).max(axis=1),
            (cites.T * relevance[:count]).max(axis=1),
            (links.T * sentence_relevance).max(axis=1),
            (cites * is_named).max(axis=1),
            (cites.T * is_named).max(axis=1),
            np.log1p(ties[0, :count].sum(axis=0)) / 2,
            np.log1p(ties[0, :count].sum(axis=1)) / 2,
            (ties[2, :count] * together).max(axis=1),
            np.log1p(np.bincount(home) - 1) / 2,
        ],
        axis=1,
    )


def _sentence_features(
    graph: Graph,
    nodes: list[int],
    bags: _Bags,
    ties: np.ndarray,
    relevance: np.ndarray,
    dense: np.ndarray,
    is_named: np.ndarray,
    home: np.ndarray,
) -> np.ndarray:
    positions = np.array([graph.position(node) for node in nodes])
    texts = [graph.name(node) for node in nodes]
    is_sentence = positions >= 0
    links = np.maximum(ties[0], 0.8 * ties[1])
    beyond_title = (bags.own_matches * (bags.title_matches[home] == 0)).sum(axis=1)
    holders = np.zeros((len(is_named), bags.matches.shape[1]))
    np.add.at(holders, home[is_sentence], bags.matches[is_sentence] > 0)
    columns = [
        is_sentence,
        positions == 0,
        1 / (1 + positions.clip(0)),
        np.log1p([len(text) for text in texts]) - 4.5,
        [bool(_YEAR.search(text)) for text in texts],
        2 * beyond_title,
        3 * (bags.matches * (holders[home] == 1)).sum(axis=1),
        *(3 * (score - _best_in_passage(score * is_sentence, home)[home]) for score in (beyond_title, dense)),
        (links * relevance[: len(is_named)]).max(axis=1),
        (links * is_named).max(axis=1),
        ties[1].max(axis=1),
    ]
    return np.array(columns, np.float32).T * is_sentence[:, None]


def _incidence(texts: list[list[str]], ids: dict[str, int]) -> np.ndarray:
    matrix = np.zeros((len(texts), len(ids)), np.float32)
    for row, text in enumerate(texts):
        matrix[row, [ids[key] for key in text if key in ids]] = 1
    return matrix


def _best_in_passage(scores: np.ndarray, home: np.ndarray) -> np.ndarray:
    best = np.zeros(home.max() + 1)
    np.maximum.at(best, home, scores)
    return best


def _reciprocal_rank(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + (scores[None] > scores[:, None]).sum(axis=1))
