"""What `--resume` continues from."""

from __future__ import annotations

import math
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_digest

from clause_env.errors import ClauseError
from clause_env.files import atomic_path

_MAGIC, _CHECKSUM_BYTES = b"CLAUSE", 16


@dataclass
class Checkpoint:
    algorithm: dict[str, Any] | None = None  # Weights, optimiser, multipliers and counters.
    seconds: float = 0.0
    best: float = -math.inf  # The validation score of the policy that the run has kept.
    policy: bytes = b""  # That policy's file.
    warm_seconds: float = 0.0  # When reinforcement learning began.

    def save(self, path: Path) -> None:
        content = pickle.dumps(vars(self))
        with atomic_path(path) as draft:
            draft.write_bytes(_MAGIC + xxh3_128_digest(content) + content)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """An empty one if there is none. Unpickling imports Ray, so the launcher must have been called."""
        if not path.exists():
            return cls()
        content = path.read_bytes()
        try:
            # The first release stored the bare pickle.
            if not content.startswith(pickle.PROTO):
                start = len(_MAGIC) + _CHECKSUM_BYTES
                header, content = content[:start], content[start:]
                if header != _MAGIC + xxh3_128_digest(content):
                    raise ValueError("its checksum does not match")
            return cls(**pickle.loads(content))
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise ClauseError(f"{path} is damaged ({error}); the run's policy is untouched") from error
