"""Keeps the encoder working in forked workers, such as those of Gymnasium's `AsyncVectorEnv`."""

from __future__ import annotations

import os
import sys

_IMPORTED_IN = os.getpid()


def limit_threads_if_forked() -> None:
    """A fork inherits OpenMP's pool without its threads, so torch would wait for them for ever."""
    if os.getpid() != _IMPORTED_IN and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
