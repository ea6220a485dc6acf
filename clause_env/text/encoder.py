"""The frozen encoder, and the cache of its vectors."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clause_env.files import file_digest
from clause_env.plugins import is_plugin, plugin_instance
from clause_env.progress import progress_bar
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

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors for graph texts (names, relations, sentences), each computed once and kept on disk."""
        disk = DiskCache("embeddings", self.identity)
        known = disk.get(texts)
        if missing := sorted(set(texts) - set(known), key=lambda text: (len(text), text)):
            pooled = self._pooler(len(missing))
            with progress_bar("embedding", total=len(missing), unit="text") as bar:
                for first in range(0, len(missing), SAVE_EVERY):
                    chunk = missing[first : first + SAVE_EVERY]
                    fresh = dict(zip(chunk, map(np.ndarray.tobytes, pooled(chunk).astype(np.float16)), strict=True))
                    disk.put(fresh)
                    known.update(fresh)
                    bar.update(len(chunk))
        return np.frombuffer(b"".join(known[text] for text in texts), np.float16).reshape(len(texts), -1)

    def _pooler(self, count: int) -> Callable[[list[str]], np.ndarray]:
        """The quickest way to get the unit vectors of this many texts."""
        return lambda texts: np.stack([encoded.pooled for encoded in self._normalised(texts)])

    def encode_questions(self, texts: Sequence[str], keep: bool = False) -> list[Encoded]:
        """Unit vectors. They are cached on disk only with `keep`, which is for training questions."""
        if not keep:
            return self._normalised(texts)
        disk = DiskCache("questions", self.identity)
        known = disk.get(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            fresh = dict(zip(missing, map(Encoded.to_bytes, self._normalised(missing)), strict=True))
            disk.put(fresh)
            known.update(fresh)
        return [Encoded.from_bytes(known[text]) for text in texts]

    def _normalised(self, texts: Sequence[str]) -> list[Encoded]:
        # Texts of like length share a batch, which saves padding.
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors = progress_bar("encoding", self.encode(distinct), total=len(distinct), unit="text")
        encoded = {
            text: Encoded(_unit(pooled), _unit(tokens[:MAX_QUESTION_TOKENS]).astype(np.float16))
            for text, (pooled, tokens) in zip(distinct, vectors, strict=True)
        }
        return [encoded[text] for text in texts]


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
