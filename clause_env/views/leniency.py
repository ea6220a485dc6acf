"""What the Gymnasium and Parallel views do with an action that the mask forbids."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from clause_env.errors import ClauseError


def playable(action: Any, mask: np.ndarray, strict: bool) -> tuple[int, bool]:
    """The action to play, and whether the given one is illegal. With `strict` it is kept, for the rules to refuse."""
    number = action[()] if isinstance(action, np.ndarray) else action
    if not isinstance(number, Integral) or not 0 <= int(number) < len(mask):
        raise ClauseError(f"an action is a whole number from 0 to {len(mask) - 1}; got {action!r}")
    illegal = not mask[int(number)]
    # The first legal action is STOP, unless `min_picks` forbids it.
    return int(mask.argmax() if illegal and not strict else number), illegal
