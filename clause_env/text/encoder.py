"""The frozen sentence encoder."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clause_env.progress import progress_bar
from clause_env.text.cache import DiskCache
from clause_env.text.models import best_device, fast_dtype, load_pretrained, quieten_transformers

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_QUESTION_TOKENS = 64
_BATCH = 32
_SAVE_EVERY = 1024


class Encoded(NamedTuple):
    """A question's unit vector, and one unit vector for each of its tokens."""

    pooled: np.ndarray
    tokens: np.ndarray

    def to_bytes(self) -> bytes:
        return len(self.pooled).to_bytes(4) + self.pooled.tobytes() + self.tokens.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Encoded:
        size = int.from_bytes(content[:4])
        pooled = np.frombuffer(content, np.float32, size, offset=4)
        return cls(pooled, np.frombuffer(content, np.float16, offset=4 + pooled.nbytes).reshape(-1, size))


class Encoder:
    """A sentence-transformers model, loaded on first use. It pickles as its name and is safe across threads."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return get_encoder, (self.name,)

    @cached_property
    def _model(self) -> SentenceTransformer:
        from sentence_transformers import SentenceTransformer

        quieten_transformers()
        return load_pretrained(SentenceTransformer, self.name, device=str(best_device())).eval()

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors for graph texts (names, relations, sentences), each computed once and kept on disk."""
        disk = DiskCache("embeddings", self.name)
        known = disk.get(texts)
        missing = sorted(set(texts) - set(known), key=lambda text: (len(text), text))
        for fresh in self._embed_in_chunks(missing) if missing else ():
            disk.put(fresh)
            known.update(fresh)
        return np.frombuffer(b"".join(known[text] for text in texts), np.float16).reshape(len(texts), -1)

    def _embed_in_chunks(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        with self._lock:
            # Short lists, such as relation names, stay in full precision, which is the same on every machine.
            model = deepcopy(self._model).to(fast_dtype()) if len(texts) > _SAVE_EVERY else self._model
        batch = 256 if model.device.type == "cuda" else 16
        with progress_bar("embedding", total=len(texts), unit="text") as bar:
            for first in range(0, len(texts), _SAVE_EVERY):
                chunk = texts[first : first + _SAVE_EVERY]
                with self._lock:
                    vectors = model.encode(chunk, batch_size=batch, normalize_embeddings=True, show_progress_bar=False)
                yield {text: row.tobytes() for text, row in zip(chunk, vectors.astype(np.float16), strict=True)}
                bar.update(len(chunk))

    def encode_questions(self, texts: Sequence[str], keep: bool = False) -> list[Encoded]:
        """Pooled and token vectors. They are cached on disk only with `keep`, which is for training questions."""
        if not keep:
            return self._encode(texts)
        disk = DiskCache("questions", self.name)
        known = disk.get(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            fresh = {text: encoded.to_bytes() for text, encoded in zip(missing, self._encode(missing), strict=True)}
            disk.put(fresh)
            known.update(fresh)
        return [Encoded.from_bytes(known[text]) for text in texts]

    def _encode(self, texts: Sequence[str]) -> list[Encoded]:
        import torch
        from torch.nn.functional import normalize

        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        encoded: dict[str, Encoded] = {}
        for first in range(0, len(distinct), _BATCH):
            chunk = distinct[first : first + _BATCH]
            with self._lock, torch.inference_mode():
                inputs = self._model.preprocess(chunk)
                device = self._model.device
                output = self._model({k: v.to(device) if torch.is_tensor(v) else v for k, v in inputs.items()})
            pooled = normalize(output["sentence_embedding"].float(), dim=-1).cpu().numpy()
            tokens = normalize(output["token_embeddings"].float(), dim=-1).half().cpu().numpy()
            real = output["attention_mask"].bool().cpu().numpy()
            for row, text in enumerate(chunk):
                encoded[text] = Encoded(pooled[row], tokens[row, real[row]][:MAX_QUESTION_TOKENS])
        return [encoded[text] for text in texts]


@cache
def get_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """One shared encoder per name, so that many environments in a process load the model once."""
    return Encoder(name)
