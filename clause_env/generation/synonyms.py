"""Words that can stand in for one another, according to the encoder."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from wordfreq import top_n_list

from clause_env.linking.search import top
from clause_env.text.encoder import Encoder

_VOCABULARY = 20_000
_ALTERNATIVES, _MIN_SIMILARITY = 16, 0.5


def near_synonyms(words: Iterable[str], relations: np.ndarray, encoder: Encoder) -> dict[str, list[str]]:
    """Common English words close to each word, except those that suggest another of the graph's `relations`."""
    words, common = sorted(set(words)), [word for word in top_n_list("en", _VOCABULARY)[100:] if word.isalpha()]
    if not words:
        return {}
    own, others = (encoder.embed(part).astype(np.float32) for part in (words, common))
    suggested = (others @ relations.T).argmax(axis=1)
    found = {}
    for word, vector in zip(words, own, strict=True):
        similarity = (others @ vector) * (suggested == (relations @ vector).argmax())
        found[word] = [
            common[at] for at in top(similarity, _ALTERNATIVES).tolist() if similarity[at] >= _MIN_SIMILARITY
        ]
    return found
