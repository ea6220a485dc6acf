"""An encoder made of a sentence-transformers model."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, cache_dir, digest, sole_writer
from clause_env.spreading import Spread, in_turn
from clause_env.text.encoder import DEFAULT_ENCODER, Encoded, Encoder
from clause_env.text.models import best_device, fast_dtype, first_line, load_pretrained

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
        return " ".join([own, *map(str, saved)]) + " with prompts" * (self._source != DEFAULT_ENCODER)

    @cached_property
    def _model(self) -> SentenceTransformer:
        model = self._load()
        try:
            pooled, tokens = _forward(model, ["a question"])[0]
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ClauseError(f"{self._source!r} cannot be the encoder: {first_line(error)}") from error
        if pooled.shape != tokens.shape[1:]:
            raise ClauseError(
                f"{self._source!r} cannot be the encoder: its tokens' vectors differ in size from its texts'"
            )
        return model

    def _load(self, dtype: torch.dtype | None = None) -> SentenceTransformer:
        from sentence_transformers import SentenceTransformer

        from clause_env.text.onednn import use_onednn

        model = load_pretrained(SentenceTransformer, self._source, device=str(best_device())).to(dtype=dtype).eval()
        use_onednn(model)
        return model

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for first in range(0, len(texts), _SORTED_TOGETHER):
            chunk, encoded = list(texts[first : first + _SORTED_TOGETHER]), dict[int, Encoded]()
            order = (
                self._by_length(chunk)
                if len(chunk) > _BATCH and not _is_static(self._model)
                else list(range(len(chunk)))
            )
            for start in range(0, len(order), _BATCH):
                batch = order[start : start + _BATCH]
                encoded.update(zip(batch, self._encode_batch([chunk[index] for index in batch]), strict=True))
            yield from (encoded[index] for index in range(len(chunk)))

    def _by_length(self, texts: list[str]) -> list[int]:
        """Batches by the number of tokens hold a fifth less than batches by the number of letters, padding included."""
        with self._lock:
            return self._model.preprocess(texts)["attention_mask"].sum(dim=1).argsort(stable=True).tolist()

    def _encode_batch(self, texts: list[str]) -> list[Encoded]:
        with self._lock:
            return _forward(self._model, texts)

    @cached_property
    def _quick_model(self) -> SentenceTransformer:
        return self._load(fast_dtype())

    def _pooled(self, texts: Sequence[str], in_bulk: bool) -> np.ndarray:
        if type(self).encode is not SentenceEncoder.encode:
            return super()._pooled(texts, in_bulk)
        with self._lock:
            # Short lists, such as relation names, stay in full precision, which is the same on every machine.
            model = self._quick_model if in_bulk else self._model
            batch, prompt = 256 if model.device.type == "cuda" else 16, _prompt(model, "document", "passage", "corpus")
            options = {"batch_size": batch, "prompt": prompt, "normalize_embeddings": True, "show_progress_bar": False}
            return model.encode(list(texts), **options)

    def spreading(self, spread: Spread) -> Spread:
        """One GPU here is quicker than any likely number of cores elsewhere."""
        return spread if type(self) is SentenceEncoder and best_device().type == "cpu" else in_turn

    def saved(self) -> Path:
        """A folder with the model, for a machine that cannot download it."""
        from sentence_transformers import SentenceTransformer

        folder = cache_dir() / "encoders" / digest([self.identity])
        with sole_writer(folder):
            if not folder.exists():
                with atomic_path(folder) as draft:
                    model = load_pretrained(SentenceTransformer, self._source, device="cpu")
                    model.save(str(draft), create_model_card=False)
        return folder


def _prompt(model: SentenceTransformer, *names: str) -> str | None:
    """What the model was trained to find before a text of this kind."""
    return next(filter(None, (model.prompts.get(name or "") for name in (*names, model.default_prompt_name))), None)


def _is_static(model: SentenceTransformer) -> bool:
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    return isinstance(model[0], StaticEmbedding)


def _forward(model: SentenceTransformer, texts: list[str]) -> list[Encoded]:
    import torch

    with torch.inference_mode():
        inputs = model.preprocess(texts, prompt=_prompt(model, "query"))
        output = model({k: v.to(model.device) if torch.is_tensor(v) else v for k, v in inputs.items()})
        pooled = output["sentence_embedding"]
        if _is_static(model):
            rows = model[0].embedding.weight[output["input_ids"]].tensor_split(output["offsets"][1:].tolist())
        else:
            real = output["attention_mask"] > 0
            rows = output["token_embeddings"][real].split(real.sum(dim=1).tolist())
        rows = [_projected(model, own) if own.shape[1] != pooled.shape[1] else own for own in rows]
    first, vectors = output.get("prompt_length", 0), pooled.float().cpu().numpy()
    return [
        Encoded(vector, own[first:].float().cpu().numpy() if len(own) > first else vector[None])
        for vector, own in zip(vectors, rows, strict=True)
    ]


def _projected(model: SentenceTransformer, tokens: torch.Tensor) -> torch.Tensor:
    """Through the layers that the text's own vector passes after pooling, so that the two can be compared."""
    from sentence_transformers.sentence_transformer.modules import Dense

    for layer in model:
        if isinstance(layer, Dense):
            tokens = layer({"sentence_embedding": tokens})["sentence_embedding"]
    return tokens
