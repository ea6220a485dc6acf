"""Loading pretrained models, on the best device."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from clause_env.errors import ClauseError

if TYPE_CHECKING:
    import torch

Loaded = TypeVar("Loaded")


def load_pretrained(load: Callable[..., Loaded], name: str, **options: object) -> Loaded:
    """`load(name)`, with any failure as one error that names the model."""
    try:
        return load(name, **options)
    except Exception as error:  # The hub's client and each file format have exceptions of their own.
        raise ClauseError(f"cannot load the model {name!r}: {first_line(error)}") from error


def first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def load_tokenizer(name: str, **options: object) -> Any:
    from transformers import AutoTokenizer

    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, name, **options)
    # Where it finds only a model's config.json, transformers makes a tokenizer with no words and does not raise.
    if not tokenizer.decode(tokenizer.encode("a"), skip_special_tokens=True).strip():
        raise ClauseError(f"cannot load the model {name!r}: its tokenizer's files are missing")
    return tokenizer


def best_device() -> torch.device:
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware computes in it (about three times as fast); elsewhere it is emulated and slow."""
    import torch

    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
