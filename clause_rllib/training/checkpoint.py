"""What `--resume` continues from."""

from __future__ import annotations

import math
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clause_env.errors import ClauseError
from clause_env.files import atomic_path


@dataclass
class Checkpoint:
    algorithm: dict[str, Any] | None = None  # Weights, optimiser, multipliers and counters.
    seconds: float = 0.0
    best: float = -math.inf  # The validation score of the policy that the run has kept.
    warm_seconds: float = 0.0  # When reinforcement learning began.

    def save(self, path: Path) -> None:
        with atomic_path(path) as draft:
            draft.write_bytes(pickle.dumps(vars(self)))

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """An empty one if there is none. Unpickling imports Ray, so the launcher must have been called."""
        try:
            return cls(**pickle.loads(path.read_bytes())) if path.exists() else cls()
        except (pickle.UnpicklingError, EOFError, TypeError) as error:
            raise ClauseError(f"{path} is damaged ({error})") from error
