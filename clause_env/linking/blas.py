"""Keeps NumPy's threads out of torch's way."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# The limit is the whole process's, and two threads that overlapped would restore the wrong one.
_lock = threading.Lock()


@cache
def _numpys_pool() -> ThreadpoolController:
    return ThreadpoolController().select(threading_layer="pthreads")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """After a product, OpenBLAS's threads spin on the cores that torch needs next, which doubles a question's time."""
    with _lock, _numpys_pool().limit(limits=1):
        yield
