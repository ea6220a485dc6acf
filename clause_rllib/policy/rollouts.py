"""Recorded episodes, and the tensors that a loss needs from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from clause_env.linking.query import Wording
from clause_env.ragged import rows_of, starts_of
from clause_env.rules.cuts import CUTS
from clause_env.rules.episode import Episode
from clause_env.rules.moves import AGENTS
from clause_env.views.turns import BY_TURN, Turns
from clause_rllib.policy.inputs import Texts, TurnTensors, gather_texts, to_tensor, turn_tensors


@dataclass(frozen=True)
class Rollout:
    """Whole episodes, one after another. Questions are kept by number; their vectors are gathered when needed."""

    questions: np.ndarray  # [episode]
    prices: np.ndarray  # [episode, cost]
    rewards: np.ndarray  # [episode] The task reward, before any price.
    lengths: np.ndarray  # [episode] Its number of turns.
    turns: Turns
    actions: np.ndarray  # [turn]
    logp: np.ndarray  # [turn] When it was played.
    costs: np.ndarray  # [turn, cost]
    advice: np.ndarray | None = None  # [choice, cut] A teacher's cuts, on each choice that it would accept.

    def take(self, episodes: np.ndarray) -> Rollout:
        order = rows_of(self.lengths, episodes)
        rows = rows_of(self.turns.counts, order)
        return Rollout(
            self.questions[episodes],
            self.prices[episodes],
            self.rewards[episodes],
            self.lengths[episodes],
            _take_turns(self.turns, order, rows),
            self.actions[order],
            self.logp[order],
            self.costs[order],
            None if self.advice is None else self.advice[rows],
        )

    def batches(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """Random groups of about `size` episodes. Episodes with no decision in them teach nothing."""
        order = random.permutation(np.flatnonzero(self.lengths))
        return [part for part in np.array_split(order, max(1, round(len(order) / size))) if len(part)]

    @classmethod
    def joined(cls, rollouts: Sequence[Rollout]) -> Rollout:
        def join(parts: Sequence[Any]) -> Any:
            if isinstance(parts[0], Turns):
                return Turns(*map(np.concatenate, zip(*parts, strict=True)))
            return None if parts[0] is None else np.concatenate(parts)

        return cls(*map(join, zip(*(vars(rollout).values() for rollout in rollouts), strict=True)))


@dataclass
class Recorder:
    """Collects the rounds of episodes played in lockstep."""

    rounds: list[tuple[np.ndarray, Turns, np.ndarray, np.ndarray]] = field(default_factory=list)
    advice: list[np.ndarray] = field(default_factory=list)

    def add(self, live: np.ndarray, turns: Turns, actions: np.ndarray, logp: np.ndarray) -> None:
        self.rounds.append((live, turns, actions, logp))

    def finish(self, episodes: Sequence[Episode], questions: np.ndarray, rewards: Sequence[float]) -> Rollout | None:
        """None if no episode had a decision to make."""
        if not self.rounds:
            return None
        live, all_turns, actions, logp = zip(*self.rounds, strict=True)
        turns = Turns(*map(np.concatenate, zip(*all_turns, strict=True)))
        order = np.argsort(np.concatenate(live), kind="stable")
        rows = rows_of(turns.counts, order)
        return Rollout(
            questions,
            np.array([episode.budget.prices for episode in episodes], np.float32),
            np.array(rewards, np.float32),
            np.array([len(episode.moves) for episode in episodes]),
            _take_turns(turns, order, rows),
            np.concatenate(actions)[order],
            np.concatenate(logp)[order],
            np.array([move.costs for episode in episodes for move in episode.moves], np.float32),
            np.concatenate(self.advice)[rows] if self.advice else None,
        )


def _take_turns(turns: Turns, order: np.ndarray, rows: np.ndarray) -> Turns:
    by_turn, by_choice = turns[:BY_TURN], turns[BY_TURN:]
    return Turns(*(column[order] for column in by_turn), *(column[rows] for column in by_choice))


class Minibatch(NamedTuple):
    texts: Texts
    turns: TurnTensors
    played: Tensor  # [turn] The action, as a position in the flattened [choice, cut] table.
    old_logp: Tensor  # [turn]
    episode: Tensor  # [turn]
    time: Tensor  # [turn] Its position in the episode.
    latest: Tensor  # [turn, agent] The agent's latest turn in the episode up to this one, or -1.
    signals: Tensor  # [turn, head] The task reward, then each cost in units of its target.
    prices: Tensor  # [turn, cost] Per unit of target.
    scales: Tensor  # [cost] The targets.
    advice: Tensor | None
    weights: Tensor | float = 1.0  # [turn] For actions that an older policy chose.


def minibatch(
    rollout: Rollout, wordings: Sequence[Wording], targets: Sequence[float], device: torch.device
) -> Minibatch:
    """`wordings` holds the wording of every question that a rollout may name."""
    return with_texts(rollout, *gather_texts([wordings[question] for question in rollout.questions], device), targets)


def with_texts(rollout: Rollout, texts: Texts, wording: np.ndarray, targets: Sequence[float]) -> Minibatch:
    """`wording` says where each episode's question is in `texts`."""
    turns, scales, device = rollout.turns, np.array(targets, np.float32), texts.tokens.device
    indices = np.arange(len(turns.agent))
    episode = np.repeat(np.arange(len(rollout.lengths)), rollout.lengths)
    first = starts_of(rollout.lengths)[episode]
    acted = np.where(turns.agent[:, None] == np.arange(len(AGENTS)), indices[:, None], -1)
    latest = np.maximum.accumulate(acted, axis=0)
    signals = np.zeros((len(indices), 1 + len(scales)), np.float32)
    signals[np.cumsum(rollout.lengths) - 1, 0] = rollout.rewards
    signals[:, 1:] = rollout.costs / scales
    columns = {
        "played": starts_of(turns.counts) * CUTS + rollout.actions,
        "old_logp": rollout.logp,
        "episode": episode,
        "time": indices - first,
        "latest": np.where(latest >= first[:, None], latest, -1),
        "signals": signals,
        "prices": rollout.prices[episode] * scales,
        "scales": scales,
    }
    return Minibatch(
        texts,
        turn_tensors(turns, wording[episode], rollout.prices[episode], device),
        advice=None if rollout.advice is None else to_tensor(rollout.advice, device),
        **{name: to_tensor(column, device) for name, column in columns.items()},
    )
