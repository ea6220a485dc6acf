"""Observations as tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clause_env.linking.query import Wording
from clause_env.rules.turns import Turns


class Texts(NamedTuple):
    """The frozen encoder's vectors for the distinct wordings of a batch, and for the graph's relations."""

    tokens: Tensor  # [wording, token, size], padded with zeros.
    lengths: Tensor  # [wording]
    relations: Tensor  # [relation, size]


class TurnTensors(NamedTuple):
    """`Turns`, with each turn's wording and price."""

    agent: Tensor
    state: Tensor
    wording: Tensor  # [turn] A row of `Texts.tokens`.
    price: Tensor  # [turn] What the acting agent pays per unit.
    owner: Tensor  # [choice] Its turn.
    features: Tensor
    relations: Tensor
    quotes: Tensor


def gather_texts(wordings: Sequence[Wording], relations: np.ndarray, device: torch.device) -> tuple[Texts, np.ndarray]:
    """The texts, and the row in them of each of `wordings`."""
    rows = {wording: row for row, wording in enumerate(dict.fromkeys(wordings))}
    lengths = [len(wording.tokens) for wording in rows]
    tokens = np.zeros((len(rows), max(lengths), relations.shape[1]), np.float16)
    for wording, row in rows.items():
        tokens[row, : lengths[row]] = wording.tokens
    texts = Texts(
        torch.from_numpy(tokens).to(device).float(), torch.tensor(lengths), torch.tensor(relations, device=device)
    )
    return texts, np.array([rows[wording] for wording in wordings])


def turn_tensors(turns: Turns, wording: np.ndarray, prices: np.ndarray, device: torch.device) -> TurnTensors:
    """`wording` and `prices` have one row per turn."""
    indices = np.arange(len(turns.agent))
    price, owner = prices[indices, turns.agent].astype(np.float32), np.repeat(indices, turns.counts)
    columns = (turns.agent, turns.state, wording, price, owner, turns.features, turns.relations, turns.quotes)
    return TurnTensors(*(to_tensor(column, device) for column in columns))


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    # Arrays that came through Ray's object store are read-only, which torch cannot represent.
    return torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)
