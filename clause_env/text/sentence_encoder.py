"""An encoder made of a sentence-transformers model."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clause_env.text.encoder import DEFAULT_ENCODER, SAVE_EVERY, Encoded, Encoder
from clause_env.text.models import best_device, fast_dtype, load_pretrained, quieten_transformers

if TYPE_CHECKING:
    import torch
    from sentence_transformers import SentenceTransformer

_BATCH, _SORTED_TOGETHER = 32, 512


class SentenceEncoder(Encoder):
    """The model is named as on the hub or by its folder, and is loaded on first use. Safe across threads."""

    def __init__(self, model: str = DEFAULT_ENCODER) -> None:
        self.name = self._source = model
        self._lock = threading.RLock()

    @cached_property
    def identity(self) -> str:
        # A model that is trained further and saved to the same folder must not get the old one's vectors.
        saved = sorted(file.stat().st_mtime_ns for file in Path(self._source).rglob("*") if file.is_file())
        own = self._source if type(self) is SentenceEncoder else super().identity
        return " ".join([own, *map(str, saved)])

    @cached_property
    def _model(self) -> SentenceTransformer:
        return self._load()

    def _load(self, dtype: torch.dtype | None = None) -> SentenceTransformer:
        from sentence_transformers import SentenceTransformer

        from clause_env.text.onednn import use_onednn

        quieten_transformers()
        model = load_pretrained(SentenceTransformer, self._source, device=str(best_device())).to(dtype=dtype).eval()
        use_onednn(model)
        return model

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for first in range(0, len(texts), _SORTED_TOGETHER):
            chunk, encoded = list(texts[first : first + _SORTED_TOGETHER]), dict[int, Encoded]()
            order = self._by_length(chunk) if len(chunk) > _BATCH else list(range(len(chunk)))
            for start in range(0, len(order), _BATCH):
                batch = order[start : start + _BATCH]
                encoded.update(zip(batch, self._encode_batch([chunk[index] for index in batch]), strict=True))
            yield from (encoded[index] for index in range(len(chunk)))

    def _by_length(self, texts: list[str]) -> list[int]:
        """Batches by the number of tokens hold a fifth less than batches by the number of letters, padding included."""
        with self._lock:
            return self._model.preprocess(texts)["attention_mask"].sum(dim=1).argsort(stable=True).tolist()

    def _encode_batch(self, texts: list[str]) -> list[Encoded]:
        import torch

        with self._lock, torch.inference_mode():
            inputs, device = self._model.preprocess(texts), self._model.device
            output = self._model({k: v.to(device) if torch.is_tensor(v) else v for k, v in inputs.items()})
        pooled, tokens, real = (
            output[part].float().cpu().numpy() for part in ("sentence_embedding", "token_embeddings", "attention_mask")
        )
        return [Encoded(pooled[row], tokens[row, real[row] > 0]) for row in range(len(pooled))]

    def _pooler(self, count: int) -> Callable[[list[str]], np.ndarray]:
        if type(self).encode is not SentenceEncoder.encode:
            return super()._pooler(count)
        with self._lock:
            # Short lists, such as relation names, stay in full precision, which is the same on every machine.
            model = self._load(fast_dtype()) if count > SAVE_EVERY else self._model
        batch = 256 if model.device.type == "cuda" else 16

        def pooled(texts: list[str]) -> np.ndarray:
            with self._lock:
                return model.encode(texts, batch_size=batch, normalize_embeddings=True, show_progress_bar=False)

        return pooled
