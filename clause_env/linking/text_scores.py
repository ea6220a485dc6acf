"""What the agents know about a passage or a sentence before they pay for it: scores, never the text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.store import Graph
from clause_env.linking.overlap import Lexicon, Overlap

_MATCH_FEATURES = (
    "dense", "dense_gap", "dense_rank", "bm25", "bm25_rank", "words", "scarce_words", "names",
    "plain_words", "word_pairs",
)  # fmt: skip
_PASSAGE_FEATURES = (
    "is_named", "passages_named", "title_asked", "title_words", "best_sentence", "best_pair_gap", "best_pair_cited",
    "best_pair_citing", "cites_relevant", "cited_by_relevant", "cited_by_relevant_sentence", "cites_named",
    "cited_by_named", "times_mentioned", "mentions_made", "bridge_words", "sentences",
)  # fmt: skip
_SENTENCE_FEATURES = (
    "is_sentence", "is_first", "earliness", "length", "has_year", "words_beyond_title", "words_only_in_sentence",
    "words_gap_in_passage", "dense_gap_in_passage", "links_relevant", "links_named", "has_a_title",
)  # fmt: skip
TEXT_FEATURES = (
    *(f"text_{name}" for name in _MATCH_FEATURES),
    *(f"passage_{name}" for name in (*_MATCH_FEATURES, *_PASSAGE_FEATURES)),
    *_SENTENCE_FEATURES,
)
TIES = ("mention", "title", "rare_words", "similarity", "mention_back", "title_back", "passage_mention")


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
        return bytes(4 * len(TEXT_FEATURES)) if node is None else self.fixed[self.rows[node]].tobytes()


def score_texts(
    graph: Graph,
    lexicon: Lexicon,
    question: str,
    vector: np.ndarray,
    vectors: np.ndarray,
    passages: Sequence[int],
    named: set[int],
) -> TextScores:
    """Score `passages` and their sentences against the question and against each other."""
    count = len(passages)
    owners, sentences = graph.edges_from(np.array(passages), CONTAINS)
    nodes, home = np.concatenate([passages, sentences]), np.concatenate([np.arange(count), owners])
    overlap, node_vectors = Overlap(lexicon, question, nodes, home, count), vectors[nodes].astype(np.float32)

    dense, pairs = node_vectors @ vector, np.log1p(overlap.word_pairs()) / 2
    parts = (slice(count), slice(count, None))
    match = np.concatenate([_match_features(overlap, part, dense[part], pairs[part]) for part in parts])
    relevance = (match[:, 0] + match[:, 3] + match[:, 5]) / 3

    # [kind, passage, row], because NumPy reduces far more quickly across long rows than along short ones.
    ties = np.zeros((len(TIES), count, len(nodes)), np.float32)
    sources, targets = graph.edges_from(sentences, MENTIONS)
    edge, mentioned = (targets[:, None] == nodes[:count]).nonzero()
    ties[0, mentioned, count + sources[edge]] = ties[0, mentioned, owners[sources[edge]]] = 1
    ties[1], ties[2], ties[3] = overlap.title_shares(), overlap.shared_words(), node_vectors[:count] @ node_vectors.T
    ties[:4, home, np.arange(len(nodes))] = 0
    ties[4:6] = ties[:2, :, :count].transpose(0, 2, 1).take(home, axis=2)
    ties[6] = ties[0].take(home, axis=1)

    is_named = np.array([passage in named for passage in passages], np.float32)
    links = np.maximum(ties[0], 0.8 * ties[1])
    about_passage = _passage_features(overlap, ties, links, relevance, is_named, home)
    about_sentence = _sentence_features(
        graph.positions()[nodes], overlap, ties, links, relevance, dense, is_named, home
    )
    fixed = np.concatenate([match, match[home], about_passage[home], about_sentence], axis=1, dtype=np.float32)
    rows = dict(zip(nodes.tolist(), range(len(nodes)), strict=True))
    return TextScores(rows, home, relevance, fixed, overlap.matches, ties.transpose(1, 0, 2).copy())


def _match_features(overlap: Overlap, part: slice, dense: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How well each of these rows matches the question, alone and beside the others."""
    if not len(dense):
        return np.zeros((0, len(_MATCH_FEATURES)))
    bm25, matches = overlap.bm25(part), overlap.matches[part]
    matched, names = matches.sum(axis=1), matches @ overlap.capitalised
    columns = [
        dense,
        3 * (dense - dense.max()),
        _reciprocal_rank(dense),
        bm25 / max(bm25.max(), 1e-6),
        _reciprocal_rank(bm25),
        matched,
        matches @ (3 / np.maximum((matches > 0).sum(axis=0), 1)),
        names / max(names.max(), 1e-6),
        2 * (matched - names),
        pairs,
    ]
    return np.array(columns).T


def _passage_features(
    overlap: Overlap, ties: np.ndarray, links: np.ndarray, relevance: np.ndarray, is_named: np.ndarray, home: np.ndarray
) -> np.ndarray:
    count = len(is_named)
    matches = overlap.matches[:count].T.copy()
    together = np.maximum(matches[:, :, None], matches[:, None]).sum(axis=0)
    cited, mentioned = links[:, :count], ties[0, :, :count]  # [passage, by passage]
    sentence_relevance = relevance * (np.arange(len(home)) >= count)
    columns = [
        is_named,
        np.full(count, min(is_named.sum(), 3) / 2),
        overlap.titles_asked(),
        2 * overlap.title_matches.sum(axis=1),
        _best_in_passage(sentence_relevance, home),
        4 * (together.max(axis=0) - together.max()),
        (cited * together).max(axis=0),
        (cited * together).max(axis=1),
        (cited.T * relevance[:count]).max(axis=1),
        (cited * relevance[:count]).max(axis=1),
        (links * sentence_relevance).max(axis=1),
        (cited.T * is_named).max(axis=1),
        (cited * is_named).max(axis=1),
        np.log1p(mentioned.sum(axis=1)) / 2,
        np.log1p(mentioned.sum(axis=0)) / 2,
        (ties[2, :, :count] * together).max(axis=0),
        np.log1p(np.bincount(home) - 1) / 2,
    ]
    return np.array(columns).T


def _sentence_features(
    positions: np.ndarray,
    overlap: Overlap,
    ties: np.ndarray,
    links: np.ndarray,
    relevance: np.ndarray,
    dense: np.ndarray,
    is_named: np.ndarray,
    home: np.ndarray,
) -> np.ndarray:
    count, is_sentence = len(is_named), positions >= 0
    beyond_title = (overlap.own_matches * (overlap.title_matches[home] == 0)).sum(axis=1)
    holders = (np.arange(count)[:, None] == home[count:]) @ np.sign(overlap.matches[count:])
    columns = [
        is_sentence,
        positions == 0,
        1 / (1 + np.maximum(positions, 0)),
        np.log1p(overlap.characters) - 4.5,
        overlap.has_year,
        2 * beyond_title,
        3 * (overlap.matches * (holders[home] == 1)).sum(axis=1),
        *(3 * (score - _best_in_passage(score * is_sentence, home)[home]) for score in (beyond_title, dense)),
        (links * relevance[:count, None]).max(axis=0),
        (links * is_named[:, None]).max(axis=0),
        ties[1].max(axis=0),
    ]
    return (np.array(columns, np.float32) * is_sentence).T


def _best_in_passage(scores: np.ndarray, home: np.ndarray) -> np.ndarray:
    best = np.zeros(home.max() + 1, scores.dtype)
    np.maximum.at(best, home, scores)
    return best


def _reciprocal_rank(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + len(scores) - np.sort(scores).searchsorted(scores, "right"))
