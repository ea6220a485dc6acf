"""Observations as tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from clause_env.linking.query import Wording
from clause_env.program.steps import OPERATORS
from clause_env.ragged import starts_of
from clause_env.views.features import StepCode
from clause_env.views.turns import Turns

_FIRST_TERM = StepCode._fields.index("relation")


class Texts(NamedTuple):
    """The frozen encoder's vectors for the distinct wordings of a batch, and for the terms of their graphs."""

    tokens: Tensor  # [wording, token, size], padded with zeros.
    lengths: Tensor  # [wording]
    terms: Tensor  # [term, size]


class TurnTensors(NamedTuple):
    """`Turns`, with each turn's wording and price. Terms are numbered as in `Texts`."""

    agent: Tensor
    state: Tensor
    price: Tensor  # [turn] What the acting agent pays per unit.
    history: Tensor  # [stage] The turns in a row that have one wording and one history share a stage.
    wording: Tensor  # [stage] A row of `Texts.tokens`.
    owner: Tensor  # [choice] Its turn.
    stage: Tensor  # [choice]
    features: Tensor
    steps: Tensor
    places: Tensor
    quotes: Tensor


def numbered(wordings: Sequence[Any]) -> tuple[list[Any], list[Any], np.ndarray]:
    """The distinct wordings, their graphs' terms, and for each of `wordings` its row and its graph's first term."""
    rows = {wording: row for row, wording in enumerate(dict.fromkeys(wordings))}
    graphs = list(dict.fromkeys(wording.terms for wording in rows))
    first_term = dict(zip(graphs, starts_of(np.array([len(terms.texts) for terms in graphs])).tolist(), strict=True))
    return list(rows), graphs, np.array([(rows[wording], first_term[wording.terms]) for wording in wordings])


def gather_texts(wordings: Sequence[Wording], device: torch.device) -> tuple[Texts, np.ndarray]:
    """The texts, and where each of `wordings` is in them, as `numbered` gives it."""
    distinct, graphs, numbers = numbered(wordings)
    lengths, terms = [len(wording.tokens) for wording in distinct], np.concatenate([terms.vectors for terms in graphs])
    tokens = np.zeros((len(distinct), max(lengths), terms.shape[1]), np.float16)
    for row, wording in enumerate(distinct):
        tokens[row, : lengths[row]] = wording.tokens
    texts = Texts(to_tensor(tokens, device).float(), torch.tensor(lengths, device=device), to_tensor(terms, device))
    return texts, numbers


def turn_tensors(turns: Turns, texts: np.ndarray, prices: np.ndarray, device: torch.device) -> TurnTensors:
    """`texts`, from `gather_texts`, and `prices` have one row per turn."""
    indices, (wording, first_term) = np.arange(len(turns.agent)), texts.T
    price, owner = prices[indices, turns.agent].astype(np.float32), np.repeat(indices, turns.counts)
    longest = max(1, int((turns.history[..., 0] < len(OPERATORS)).sum(axis=1).max()))
    history = _renumbered(turns.history[:, :longest], first_term[:, None, None])
    steps = _renumbered(turns.steps, first_term[owner, None])
    is_new = np.append(True, (wording[1:] != wording[:-1]) | (history[1:] != history[:-1]).any(axis=(1, 2)))
    by_turn, by_stage = (turns.agent, turns.state, price), (history[is_new], wording[is_new])
    by_choice = (owner, (is_new.cumsum() - 1)[owner], turns.features, steps, turns.places, turns.quotes)
    return TurnTensors(*(to_tensor(column, device) for column in (*by_turn, *by_stage, *by_choice)))


def _renumbered(steps: np.ndarray, first_term: np.ndarray) -> np.ndarray:
    steps = steps.astype(np.int64)
    terms = steps[..., _FIRST_TERM:]
    terms += 2 * first_term * (terms >= 0)
    return steps


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    # Arrays that came through Ray's object store are read-only, which torch cannot represent.
    return torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)
