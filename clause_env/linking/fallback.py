"""Finding names that a question does not spell as the graph does."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import regex
from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import OSA

from clause_env.graph.names import word_key, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.blas import one_blas_thread
from clause_env.linking.search import top
from clause_env.linking.short_names import ShortNames
from clause_env.text.encoder import Encoder

SEARCHED_NAMES = 50_000
DENSE_CANDIDATES = 64
# Encoders differ in how alike they find any two names, so these are shares of the way from that to identity.
_MIN_SIMILARITY, _NEAR_BEST = 0.8, 0.027
_UNRELATED_NAMES = (
    "Lisbon",
    "Nairobi",
    "Hannah",
    "Takeshi",
    "Siemens",
    "Hamlet",
    "Saturn",
    "Danube",
    "Volvo",
    "Gondor",
)
_SUGGESTIONS, _MIN_SPELLING_SCORE = 3, 50


class NameFallback:
    """Short forms, slips and dense search, over the best-connected names. Each index is built when first needed."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        self._encoder = encoder

    @cached_property
    def _nodes(self) -> np.ndarray:
        return top(self._graph.degrees(), SEARCHED_NAMES)

    @cached_property
    def _names(self) -> list[str]:
        return [name.replace("_", " ") for name in self._graph.node_names.take(self._nodes).to_pylist()]

    @cached_property
    def short_names(self) -> ShortNames:
        return ShortNames(self._graph, self._nodes.tolist(), self._names)

    @cached_property
    def _words(self) -> list[str]:
        return sorted({word for name in self._names for word in re.findall(r"\w{3,}", name.lower())})

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._encoder.embed(self._names).astype(np.float32)

    @cached_property
    def _unrelated_similarity(self) -> float:
        vectors = self._encoder.embed(_UNRELATED_NAMES).astype(np.float32)
        cosines = self._encode(_UNRELATED_NAMES) @ vectors.T
        return float(cosines[~np.eye(len(cosines), dtype=bool)].mean())

    def _encode(self, phrases: Sequence[str]) -> np.ndarray:
        return np.stack([encoded.pooled for encoded in self._encoder.encode_questions(phrases)])

    def spelled_alike(self, name: str) -> list[str]:
        found = process.extract(
            name,
            self._names,
            scorer=fuzz.token_set_ratio,
            processor=utils.default_process,
            score_cutoff=_MIN_SPELLING_SCORE,
            limit=_SUGGESTIONS,
        )
        return [self._graph.name(int(self._nodes[row])) for _, _, row in found]

    def respellings(self, word: str) -> list[str]:
        """The keys of words in the graph's names that are one slip away. Short words and numbers stay as written."""
        if len(word) < 4 or not word.isalpha():
            return []
        forms = {word.lower(), word.lower() + "s", word.lower().removesuffix("s")}
        found = (process.extract(form, self._words, scorer=OSA.distance, score_cutoff=1, limit=8) for form in forms)
        return sorted({word_key(match) for matches in found for match, _, _ in matches} - {word_key(word)})

    def nearest(self, phrases: Sequence[str]) -> tuple[int, list[int]]:
        """The phrase that is closest to a name, and the nodes so named. No nodes if none is close enough."""
        vectors, names, floor = self._encode(phrases), self._vectors, self._unrelated_similarity
        with one_blas_thread():
            cosines = vectors @ names.T
        best = int(cosines.max(axis=1).argmax())
        scores = (cosines[best] - floor) / max(1 - floor, 1e-6)
        rows = top(scores, DENSE_CANDIDATES)
        close = rows[scores[rows] >= max(_MIN_SIMILARITY, scores[rows[0]] - _NEAR_BEST)]
        return best, [int(self._nodes[r]) for r in close if not _are_siblings(phrases[best], self._names[r])]


def _are_siblings(written: str, name: str) -> bool:
    """ "Rocky V" is close to "Rocky II" but another thing. "Spielberg" and "NYC" are short forms."""
    # An English encoder sees little difference between any two names in another script.
    if not any(regex.search(r"\p{Latin}", text) for text in (written, name)):
        return True
    own, other = set(word_keys(written)) - {"the", "a", "an"}, set(word_keys(name))
    return bool(own & other and own - other)
