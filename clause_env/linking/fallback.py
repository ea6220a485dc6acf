"""Finding names that a question does not spell as the graph does."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from clause_env.graph.names import word_key, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.search import top
from clause_env.text.encoder import Encoder

if TYPE_CHECKING:
    import faiss

SEARCHED_NAMES = 50_000
DENSE_CANDIDATES = 64
_MIN_SIMILARITY = 0.85
_NEAR_BEST = 0.02


class NameFallback:
    """Typo and dense search over the best-connected names. Each index is built when a question first needs it."""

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
    def _words(self) -> list[str]:
        return sorted({word for name in self._names for word in re.findall(r"\w{3,}", name.lower())})

    @cached_property
    def _index(self) -> faiss.Index:
        import faiss

        vectors = self._encoder.embed(self._names).astype(np.float32)
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return index

    def respellings(self, word: str) -> list[str]:
        """The keys of words in the graph's names that are one slip away. Short words and numbers stay as written."""
        if len(word) < 4 or not word.isalpha():
            return []
        forms = {word.lower(), word.lower() + "s", word.lower().removesuffix("s")}
        found = (process.extract(form, self._words, scorer=OSA.distance, score_cutoff=1, limit=8) for form in forms)
        return sorted({word_key(match) for matches in found for match, _, _ in matches} - {word_key(word)})

    def nearest(self, phrases: Sequence[str]) -> tuple[int, list[int]]:
        """The phrase that is closest to a name, and the nodes so named. No nodes if none is close enough."""
        vectors = np.stack([encoded.pooled for encoded in self._encoder.encode_questions(phrases)])
        scores, rows = self._index.search(vectors, min(DENSE_CANDIDATES, len(self._nodes)))
        best = int(scores[:, 0].argmax())
        close = scores[best] >= max(_MIN_SIMILARITY, scores[best, 0] - _NEAR_BEST)
        return best, [
            int(self._nodes[r]) for r in rows[best, close] if not _are_siblings(phrases[best], self._names[r])
        ]


def _are_siblings(written: str, name: str) -> bool:
    """ "Rocky V" is close to "Rocky II" but another thing. "Spielberg" and "NYC" are short forms."""
    # An English encoder sees little difference between any two names in another script.
    if not any(regex.search(r"\p{Latin}", text) for text in (written, name)):
        return True
    own, other = set(word_keys(written)) - {"the", "a", "an"}, set(word_keys(name))
    return bool(own & other and own - other)
