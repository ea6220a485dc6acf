"""Reductions over the choices of each turn, which lie end to end. `owner` gives each choice's turn."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from clause_env.ragged import starts_of


def segment_sum(values: Tensor, owner: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, owner, values)


def segment_log_softmax(logits: Tensor, owner: Tensor, count: int) -> Tensor:
    highest = logits.new_zeros(count).scatter_reduce_(0, owner, logits.detach(), "amax", include_self=False)
    shifted = logits - highest[owner]
    return shifted - torch.log(segment_sum(shifted.exp(), owner, count))[owner]


def segment_argmax(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The position of the first highest value within each segment."""
    starts = starts_of(counts)
    is_highest = values == np.repeat(np.maximum.reduceat(values, starts), counts)
    return np.minimum.reduceat(np.where(is_highest, np.arange(len(values)), len(values)), starts) - starts
