"""Segments of unequal length that lie end to end in one array."""

from __future__ import annotations

import numpy as np


def starts_of(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum() - counts


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The positions in each of these ranges, one range after another."""
    shifts = (starts - starts_of(counts)).repeat(counts)
    return shifts + np.arange(len(shifts))


def rows_of(counts: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """The positions of all values in the given segments, in their order."""
    return spans(starts_of(counts)[segments], counts[segments])
