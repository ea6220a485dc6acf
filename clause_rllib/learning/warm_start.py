"""The warm start: imitating the teachers' episodes before any reinforcement learning."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch

from clause_env.progress import progress_bar
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.actors import require_finite
from clause_rllib.policy.losses import ActorCritic, disagreement, imitation_loss
from clause_rllib.policy.rollouts import Rollout
from clause_rllib.policy.segments import segment_sum
from clause_rllib.settings import Settings

_LEARNING_RATE, _WEIGHT_DECAY, _NOISE = 4e-3, 0.05, 0.25
_EPISODES_PER_STEP, _RISING_STEPS = 32, 20


class WarmStart:
    """Trains a network in place. If that would take more than `allowed` seconds, the schedule is shortened."""

    def __init__(self, network: ActorCritic, settings: Settings, allowed: float) -> None:
        self._network, self._settings = network, settings
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        self._step, self._seconds, self._allowed = 0, 0.0, allowed
        self._doubts = np.zeros(0)  # [episode] The chance of leaving the teacher's way, when it was last seen.

    def set_state(self, state: dict[str, Any]) -> None:
        """Go on from what `steps` yielded, if that is not empty."""
        if state:
            self._step, self._seconds, self._allowed = state["step"], state["seconds"], state["allowed"]
            self._doubts = state["doubts"].copy()
            self._network.load_state_dict(as_tensors(state["network"]))
            self._optimiser.load_state_dict(as_tensors(state["optimiser"]))

    def steps(self, lessons: Rollout, workload: Workload) -> Iterator[dict[str, Any]]:
        """Yields its state after each step. The arrays in that change with the next."""
        settings, network, optimiser = self._settings, self._network, self._optimiser
        random = np.random.default_rng(settings.seed)
        batches = [
            part for _ in range(settings.warm_start_epochs) for part in lessons.batches(_EPISODES_PER_STEP, random)
        ]
        self._doubts = self._doubts if self._step else np.zeros(len(lessons.lengths))
        began = time.monotonic() - self._seconds
        for part in progress_bar(
            "warm start", islice(batches, self._step, None), total=len(batches), initial=self._step
        ):
            if (done := progress(self._step, len(batches), self._seconds, self._allowed)) >= 1:
                return
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((self._step + 1) / _RISING_STEPS, 1 - done)
            if settings.focus and self._step * settings.warm_start_epochs >= len(batches):
                part = self._with_hard_ones(part)
            batch = workload.minibatch(lessons.take(part), settings.targets, network.actors.device)
            torch.manual_seed(hash((settings.seed, self._step)))
            optimiser.zero_grad()
            policy, values = network(batch, _NOISE)
            imitation_loss(policy, values, batch).backward()
            require_finite(torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0))
            optimiser.step()
            surprise = segment_sum(disagreement(policy, batch).detach(), batch.episode, len(part))
            self._doubts[part] = 1 - (-surprise).exp().cpu().numpy()
            self._step, self._seconds = self._step + 1, time.monotonic() - began
            clock = {"step": self._step, "seconds": self._seconds, "allowed": self._allowed, "doubts": self._doubts}
            yield clock | {"network": dict(network.state_dict()), "optimiser": optimiser.state_dict()}

    def _with_hard_ones(self, part: np.ndarray) -> np.ndarray:
        """After one pass, most episodes have nothing more to teach."""
        random, count = np.random.default_rng([self._settings.seed, self._step]), int(self._settings.focus * len(part))
        weights = self._doubts.clip(min=0)
        hard = random.choice(len(weights), count, p=weights / weights.sum()) if weights.any() else part[:count]
        return np.concatenate([hard, part[count:]])


def as_tensors(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: as_tensors(value) for key, value in state.items()}
    return torch.tensor(state) if isinstance(state, np.ndarray) else state


def progress(step: int, steps: int | None, seconds: float, allowed: float) -> float:
    """From 0 to 1. The clock only counts once it runs well ahead, so that a run with time to spare is repeatable."""
    by_clock = seconds / allowed if allowed > 0 else 1.0
    if steps is None:
        return by_clock
    return max(step / steps if steps else 1.0, 1.25 * by_clock - 0.25)
