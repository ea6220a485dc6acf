"""The observations of many episodes as arrays, without padding."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clause_env.rules.actions import CUTS, Choice
from clause_env.rules.episode import Episode
from clause_env.rules.observation import choice_rows, floats, state_row
from clause_env.rules.paths import padded_path


class Turns(NamedTuple):
    """The current turn of several episodes. The choices of all turns are laid end to end."""

    agent: np.ndarray  # [turn]
    state: np.ndarray  # [turn, STATE_FEATURES]
    counts: np.ndarray  # [turn] Its number of choices.
    features: np.ndarray  # [choice, feature]
    relations: np.ndarray  # [choice, MAX_HOPS] The path that the choice makes or selects, padded with NO_RELATION.
    quotes: np.ndarray  # [choice, CUTS] The cost of each cut, or ILLEGAL.


def observe(episodes: Iterable[Episode]) -> Turns | None:
    """What the acting agent of each episode sees. None if there is no episode."""
    agents, states, counts, rows, actions = [], [], [], [], []
    for episode in episodes:
        choices = episode.choices
        agents.append(episode.agent)
        states.append(state_row(episode))
        counts.append(len(choices))
        rows += choice_rows(episode, choices, episode.agent)
        actions += [choice.packed_action or _pack_action(choice) for choice in choices]
    if not agents:
        return None
    table = as_table(actions)
    relations, quotes = table[:, :-CUTS].astype(np.int64), table[:, -CUTS:]
    return Turns(np.array(agents), as_table(states), np.array(counts), as_table(rows), relations, quotes)


def as_table(rows: list[bytes]) -> np.ndarray:
    return np.ndarray((len(rows), len(rows[0]) // 4), np.float32, bytearray().join(rows))


def _pack_action(choice: Choice) -> bytes:
    choice.packed_action = _packed_path(choice.relations) + _packed_quotes(choice.quotes)
    return choice.packed_action


@lru_cache(maxsize=1 << 14)
def _packed_path(relations: tuple[int, ...]) -> bytes:
    return floats(*padded_path(relations))


@lru_cache(maxsize=1 << 14)
def _packed_quotes(quotes: tuple[int, ...]) -> bytes:
    return floats(*quotes)
