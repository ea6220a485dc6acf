"""The frozen encoder, and the cache of its vectors."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clause_env.files import file_digest
from clause_env.plugins import is_plugin, plugin_instance
from clause_env.progress import progress_bar
from clause_env.spreading import Spread, in_parts, in_turn
from clause_env.text.cache import DiskCache

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_QUESTION_TOKENS = 64
SAVE_EVERY = 1024


class Encoded(NamedTuple):
    """A text's vector, and one for each of its tokens."""

    pooled: np.ndarray
    tokens: np.ndarray

    def to_bytes(self) -> bytes:
        return len(self.pooled).to_bytes(4) + self.pooled.tobytes() + self.tokens.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Encoded:
        size = int.from_bytes(content[:4])
        pooled = np.frombuffer(content, np.float32, size, offset=4)
        return cls(pooled, np.frombuffer(content, np.float16, offset=4 + pooled.nbytes).reshape(-1, size))


class Encoder(ABC):
    """Turns texts into vectors, and keeps them on disk. It pickles as its name."""

    name: str  # Set by `get_encoder`.

    def __reduce__(self) -> tuple[Any, ...]:
        return get_encoder, (self.name,)

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Iterable[Encoded]:
        """For each text, a vector for the whole and one or more for its tokens, all of one size."""

    @cached_property
    def identity(self) -> str:
        """What its vectors are cached under. It changes with the code that makes them."""
        return f"{self.name} {file_digest(Path(inspect.getfile(type(self))))}"

    def spreading(self, spread: Spread) -> Spread:
        """Other processes may not be able to make a user's own encoder."""
        return in_turn

    def embed(self, texts: Sequence[str], spread: Spread = in_turn) -> np.ndarray:
        """Unit vectors for graph texts (names, relations, sentences), each computed once and kept on disk."""
        known = self._cached("embeddings", texts, partial(_embedded, len(set(texts)) > SAVE_EVERY), spread)
        return np.frombuffer(b"".join(known[text] for text in texts), np.float16).reshape(len(texts), -1)

    def encode_questions(self, texts: Sequence[str], keep: bool = False, spread: Spread = in_turn) -> list[Encoded]:
        """Unit vectors. They are cached on disk only with `keep`, which is for training questions."""
        if not keep:
            return self._normalised(texts)
        known = self._cached("questions", texts, _encoded, spread)
        return [Encoded.from_bytes(known[text]) for text in texts]

    def _cached(
        self, kind: str, texts: Sequence[str], job: Callable[[Encoder, Sequence[str]], list[bytes]], spread: Spread
    ) -> dict[str, bytes]:
        disk = DiskCache(kind, self.identity)
        known = disk.get(texts)
        parts = in_parts(sorted(set(texts) - set(known), key=lambda text: (len(text), text)), SAVE_EVERY)
        done = zip(parts, self.spreading(spread)(job, self, parts), strict=True) if parts else ()
        for part, values in progress_bar("encoding", done, total=len(parts), unit="part"):
            disk.put(fresh := dict(zip(part, values, strict=True)))
            known.update(fresh)
        return known

    def _pooled(self, texts: Sequence[str], in_bulk: bool) -> np.ndarray:
        """The unit vectors of graph texts."""
        return np.stack([encoded.pooled for encoded in self._normalised(texts)])

    def _normalised(self, texts: Sequence[str]) -> list[Encoded]:
        # Texts of like length share a batch, which saves padding.
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors = progress_bar("encoding", self.encode(distinct), total=len(distinct), unit="text")
        encoded = {
            text: Encoded(_unit(pooled), _unit(tokens[:MAX_QUESTION_TOKENS]).astype(np.float16))
            for text, (pooled, tokens) in zip(distinct, vectors, strict=True)
        }
        return [encoded[text] for text in texts]


def _embedded(in_bulk: bool, encoder: Encoder, texts: Sequence[str]) -> list[bytes]:
    return list(map(np.ndarray.tobytes, encoder._pooled(texts, in_bulk).astype(np.float16)))


def _encoded(encoder: Encoder, texts: Sequence[str]) -> list[bytes]:
    return list(map(Encoded.to_bytes, encoder._normalised(texts)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@cache
def get_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """One shared encoder per name, so that many environments in a process load the model once."""
    from clause_env.text.sentence_encoder import SentenceEncoder

    encoder = plugin_instance(name, Encoder) if is_plugin(name) else SentenceEncoder(name)  # type: ignore[type-abstract]
    encoder.name = name
    return encoder
