"""Playing many episodes in lockstep: one network call for each round of turns."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from clause_env.ragged import starts_of
from clause_env.rules.cuts import CUTS
from clause_env.rules.episode import Episode
from clause_env.views.turns import TurnObserver, Turns, observe
from clause_rllib.policy.actors import Actors, require_finite
from clause_rllib.policy.inputs import gather_texts, turn_tensors
from clause_rllib.policy.rollouts import Recorder
from clause_rllib.policy.segments import segment_argmax

Decide = Callable[[np.ndarray, Turns], tuple[np.ndarray, np.ndarray]]
"""From the numbers of the running episodes and their turns, to actions and their log-probabilities."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a function that makes and drops many episodes. Collecting while they live would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def play(
    episodes: Sequence[Episode], decide: Decide, recorder: Recorder | None = None, deadline: float | None = None
) -> None:
    """Play to the end. Episodes still running at `deadline`, on the monotonic clock, are truncated."""
    live = [index for index, episode in enumerate(episodes) if not episode.done]
    observers = list(map(TurnObserver, episodes))
    turns = observe(observers[index] for index in live)
    while turns:
        if deadline is not None and time.monotonic() >= deadline:
            for index in live:
                episodes[index].truncate()
            return
        numbers = np.array(live)
        actions, logp = decide(numbers, turns)
        if recorder:
            recorder.add(numbers, turns, actions, logp)
        turns = observe(_stepped([observers[index] for index in live], actions.tolist()))
        live = [index for index in live if not episodes[index].done]


def _stepped(observers: list[TurnObserver], actions: list[int]) -> Iterator[TurnObserver]:
    """Those that go on. Each is yielded right after its step, while the processor's cache still holds it."""
    for observer, action in zip(observers, actions, strict=True):
        observer.episode.step(action)
        if not observer.episode.done:
            yield observer


class Team:
    """The actors, deciding for a set of episodes. They sample if given `random`, and are greedy otherwise.

    With `widest` they choose their moves but not their cuts, and take all that the caps allow.
    """

    @torch.inference_mode()
    def __init__(
        self,
        actors: Actors,
        episodes: Sequence[Episode],
        random: np.random.Generator | None = None,
        widest: bool = False,
    ) -> None:
        self._actors = actors
        self._random, self._widest = random, widest
        self._reading, self._wording = None, np.zeros((len(episodes), 2), int)
        if actors.shape.reads_relations:
            texts, self._wording = gather_texts([e.query.wording for e in episodes], actors.device)
            self._reading = actors.read(texts)
        self._prices = np.array([episode.budget.prices for episode in episodes]).clip(max=1e6)

    @torch.inference_mode()
    def __call__(self, live: np.ndarray, turns: Turns) -> tuple[np.ndarray, np.ndarray]:
        inputs = turn_tensors(turns, self._wording[live], self._prices[live], self._actors.device)
        policy = self._actors(self._reading, inputs)
        require_finite(policy.choice_logp.max() + policy.cut_logp.max())
        choice_logp, cut_logp = policy.choice_logp.cpu().numpy(), policy.cut_logp.cpu().numpy()
        choices = segment_argmax(self._perturbed(choice_logp), turns.counts)
        rows = starts_of(turns.counts) + choices
        cuts = self._perturbed(cut_logp[rows]).argmax(axis=1) if self._random else _median_cuts(cut_logp[rows])
        cuts *= not self._widest
        return choices * CUTS + cuts, choice_logp[rows] + cut_logp[rows, cuts]

    def _perturbed(self, logp: np.ndarray) -> np.ndarray:
        """The highest log-probability after Gumbel noise is a sample from the distribution."""
        return logp if self._random is None else logp + self._random.gumbel(size=logp.shape)


def _median_cuts(logp: np.ndarray) -> np.ndarray:
    """By width. The narrow cuts share their chances, so the widest is the likeliest even where few take it."""
    narrowest_first = np.roll(np.exp(logp), -1, axis=1)
    return ((narrowest_first.cumsum(axis=1) >= 0.5).argmax(axis=1) + 1) % CUTS
