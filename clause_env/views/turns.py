"""The observations of many episodes as arrays, without padding."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from struct import Struct
from typing import NamedTuple

import numpy as np

from clause_env.linking.query import NOWHERE
from clause_env.rules.cuts import CUTS
from clause_env.rules.episode import Episode
from clause_env.rules.moves import Move
from clause_env.rules.trails import MAX_STEPS, Trail
from clause_env.views.features import Observer, StepCode, floats

STEP_COLUMNS = len(StepCode._fields)
_pack_action = Struct(f"{STEP_COLUMNS + 2 + CUTS}f").pack


class Turns(NamedTuple):
    """The current turn of several episodes. The choices of all turns are laid end to end."""

    agent: np.ndarray  # [turn]
    state: np.ndarray  # [turn, STATE_FEATURES]
    counts: np.ndarray  # [turn] Its number of choices.
    history: np.ndarray  # [turn, MAX_STEPS, StepCode] The steps to the Navigator's position.
    features: np.ndarray  # [choice, feature]
    steps: np.ndarray  # [choice, StepCode + 1] Its step, then the type of the set that it starts from.
    places: np.ndarray  # [choice] Where the topic or constant that it brings in stands in the question.
    quotes: np.ndarray  # [choice, CUTS] The cost of each cut, or ILLEGAL.


BY_TURN = Turns._fields.index("features")  # The fields before this have a row for each turn.


class TurnObserver(Observer):
    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        self.actions: dict[Move, bytes] = {}
        self._sources: dict[Trail | None, int] = {}

    def packed_action(self, move: Move) -> bytes:
        if (source := self._sources.get(move.trail)) is None:
            source = self._sources[move.trail] = self.source_term(move.trail)
        place = move.offer.place if move.offer else NOWHERE
        packed = self.actions[move] = _pack_action(*self.codes[move.step], source, place, *move.quotes)
        return packed


def observe(observers: Iterable[TurnObserver]) -> Turns | None:
    """What the acting agent of each episode sees. None if there is no episode."""
    agents, states, counts, histories, rows, actions = [], [], [], [], [], []
    for observer in observers:
        choices, known = observer.episode.choices, observer.actions.get
        agents.append(observer.episode.agent)
        states.append(observer.state())
        counts.append(len(choices))
        histories.append(_packed_history(tuple(observer.history())))
        rows += observer.rows(choices)
        actions += [known(move) or observer.packed_action(move) for move in choices]
    if not agents:
        return None
    table, history = as_table(actions), as_table(histories).astype(np.int32).reshape(-1, MAX_STEPS, STEP_COLUMNS)
    steps, places, quotes = table[:, : STEP_COLUMNS + 1].astype(np.int32), table[:, STEP_COLUMNS + 1], table[:, -CUTS:]
    return Turns(np.array(agents), as_table(states), np.array(counts), history, as_table(rows), steps, places, quotes)


def as_table(rows: list[bytes]) -> np.ndarray:
    return np.ndarray((len(rows), len(rows[0]) // 4), np.float32, bytearray().join(rows))


@lru_cache(maxsize=1 << 14)
def _packed_history(steps: tuple[StepCode, ...]) -> bytes:
    return floats(*chain(*steps))
