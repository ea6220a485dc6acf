"""Finding names that a question does not spell as the graph does."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from clause_env.graph.names import word_keys
from clause_env.graph.store import Graph
from clause_env.text.encoder import Encoder

if TYPE_CHECKING:
    import faiss

SEARCHED_NAMES = 50_000
DENSE_CANDIDATES = 64
_MIN_SIMILARITY = 0.88
_NEAR_BEST = 0.02


class NameFallback:
    """Typo and dense search over the best-connected names. Each index is built when a question first needs it."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        self._encoder = encoder

    @cached_property
    def _nodes(self) -> np.ndarray:
        return np.argsort(-self._graph.degrees(), kind="stable")[:SEARCHED_NAMES]

    @cached_property
    def _names(self) -> list[str]:
        return [name.replace("_", " ") for name in self._graph.node_names.take(self._nodes).to_pylist()]

    @cached_property
    def _words(self) -> list[str]:
        return sorted({key for name in self._names for key in word_keys(name)})

    @cached_property
    def _index(self) -> faiss.Index:
        import faiss

        vectors = self._encoder.embed(self._names).astype(np.float32)
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return index

    def respellings(self, key: str) -> list[str]:
        """Words of the graph's names that are one slip away. Short words and numbers are taken as written."""
        if len(key) < 4 or not key.isalpha():
            return []
        # A slip can hide or fake a plural ending, which keys leave out.
        forms = [key, key + "s"]
        found = (process.extract(form, self._words, scorer=OSA.distance, score_cutoff=1, limit=8) for form in forms)
        return list(dict.fromkeys(word for matches in found for word, _, _ in matches if word != key))

    def nearest(self, phrases: Sequence[str]) -> tuple[int, list[int]]:
        """The phrase that is closest to a name, and the nodes so named. No nodes if none is close enough."""
        vectors = np.stack([encoded.pooled for encoded in self._encoder.encode_questions(phrases)])
        scores, rows = self._index.search(vectors, min(DENSE_CANDIDATES, len(self._nodes)))
        best = int(scores[:, 0].argmax())
        close = scores[best] >= max(_MIN_SIMILARITY, scores[best, 0] - _NEAR_BEST)
        return best, self._nodes[rows[best, close]].tolist()
