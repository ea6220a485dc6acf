"""Keeping one harmless message of Ray's from the user."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2
_HARMLESS = b"has constructor arguments in the object store"


@contextmanager
def without_restart_error() -> Iterator[None]:
    """Ray's C++ core calls it an error that RLlib gives runners their config by reference, which RLlib keeps alive."""
    with tempfile.TemporaryFile() as held, open(os.dup(_STDERR), "wb") as stderr:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
            held.seek(0)
            stderr.writelines(line for line in held if _HARMLESS not in line)
