"""Lexical search over a whole corpus, and its fusion with dense search."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from clause_env.graph.names import word_keys
from clause_env.linking.words import Words


class Bm25:
    def __init__(self, words: Words) -> None:
        import bm25s

        self._index = bm25s.BM25()
        texts = [words.ids[start:stop].tolist() for start, stop in pairwise(words.bounds.tolist())]
        self._index.index((texts, dict(words.numbers) or {"": 0}), show_progress=False)

    def scores(self, text: str) -> np.ndarray:
        return self._index.get_scores_from_ids(self._index.get_tokens_ids(word_keys(text)))


def fuse(lexical: np.ndarray, dense: np.ndarray, dense_weight: float = 0.5) -> np.ndarray:
    """The weighted mean of the two scores, each as a share of its best."""
    return (1 - dense_weight) * lexical / max(lexical.max(), 1e-6) + dense_weight * dense / max(dense.max(), 1e-6)


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest scores, best first."""
    best = np.sort(np.argpartition(-scores, count)[:count]) if count < len(scores) else np.arange(len(scores))
    return best[np.argsort(-scores[best], kind="stable")]
