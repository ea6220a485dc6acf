"""What `--resume` continues from. It is stored as arrays and JSON, so reading it runs no code."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save
from xxhash import xxh3_128_digest

from clause_env.errors import ClauseError
from clause_env.files import atomic_path

_OUTLINE, _CHECKSUM = "outline", "checksum"


@dataclass
class Checkpoint:
    algorithm: dict[str, Any] = field(default_factory=dict)  # Weights, optimiser, multipliers and counters.
    seconds: float = 0.0
    best: float = -math.inf  # The validation score of the policy that the run has kept.
    policy: bytes = b""  # That policy's file.
    warm_seconds: float | None = None  # When reinforcement learning began.

    def save(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        outline = json.dumps(_outline(vars(self), arrays))
        arrays[_OUTLINE] = np.frombuffer(outline.encode(), np.uint8)
        arrays[_CHECKSUM] = _checksum(arrays)
        with atomic_path(path) as draft:
            draft.write_bytes(save(arrays))

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """An empty one if there is none."""
        if not path.exists():
            return cls()
        try:
            arrays = load(path.read_bytes())
            if not np.array_equal(arrays.pop(_CHECKSUM), _checksum(arrays)):
                raise ValueError("its checksum does not match")
            return cls(**_filled(json.loads(arrays[_OUTLINE].tobytes()), arrays))
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ClauseError(f"{path} is damaged ({error}); the run's policy is untouched") from error


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.frombuffer(xxh3_128_digest(save(arrays)), np.uint8)


def _outline(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` for JSON, with its arrays moved to `arrays`. Mappings become pairs, because their keys may be numbers."""
    match value:
        case dict():
            return {"pairs": [[key, _outline(item, arrays)] for key, item in value.items()]}
        case list() | tuple():
            return [_outline(item, arrays) for item in value]
        case torch.Tensor():
            return _outline(value.detach().cpu().numpy(), arrays)
        case np.generic():
            return value.item()
        case bytes() | np.ndarray():
            name, is_array = str(len(arrays)), isinstance(value, np.ndarray)
            arrays[name] = np.asarray(value, order="C") if is_array else np.frombuffer(value, np.uint8)
            return {"array" if is_array else "bytes": name}
    return value


def _filled(outline: Any, arrays: dict[str, np.ndarray]) -> Any:
    match outline:
        case {"pairs": pairs}:
            return {key: _filled(item, arrays) for key, item in pairs}
        case {"array": name}:
            return arrays[name]
        case {"bytes": name}:
            return arrays[name].tobytes()
        case list():
            return [_filled(item, arrays) for item in outline]
    return outline
