"""Loading pretrained models: quietly, from the local cache when they are in it, on the best device."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from unittest.mock import patch

from huggingface_hub import constants

from clause_env.errors import ClauseError

if TYPE_CHECKING:
    import torch

Loaded = TypeVar("Loaded")


def load_pretrained(load: Callable[..., Loaded], name: str, **options: object) -> Loaded:
    """`load(name)`, without a request to the hub if the files are already here."""
    try:
        # With telemetry on, the hub's client makes a request of its own even for local files.
        with patch.object(constants, "HF_HUB_DISABLE_TELEMETRY", True):
            return load(name, local_files_only=True, **options)
    except (OSError, ValueError, TypeError):
        try:
            return load(name, **options)
        except (OSError, ValueError) as error:
            raise ClauseError(f"cannot load the model {name!r}: {str(error).strip().splitlines()[0]}") from error


def quieten_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()


def best_device() -> torch.device:
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware computes in it (about three times as fast); elsewhere it is emulated and slow."""
    import torch

    native = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
