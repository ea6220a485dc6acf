"""Training a run: link, warm-start, then LC-MAPPO, keeping the best policy."""

from __future__ import annotations

import logging
import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from filelock import FileLock, Timeout

from clause_env.budget import COST_NAMES, Costs
from clause_env.errors import ClauseError
from clause_env.files import atomic_path, remove_drafts
from clause_env.rewards import Reward
from clause_rllib.answering.run import Run
from clause_rllib.launcher import ray_session
from clause_rllib.learning.warm_start import progress
from clause_rllib.training.checkpoint import Checkpoint
from clause_rllib.training.monitor import Monitor

if TYPE_CHECKING:
    from clause_rllib.rllib.algorithm import LCMAPPO

log = logging.getLogger(__name__)

_VALIDATE_EVERY, _VALIDATED = 20, ("score", "reward", "within_targets", *COST_NAMES)
_SAVE_EVERY_SECONDS = 5.0
_WARM_START_SHARE = 0.5  # Of the time left after linking, at most.
_FINISHING_SHARE = 0.03


def train(run: Run, reward: Reward | None = None) -> None:
    """Train `run`, from its last checkpoint if it has one. `reward` replaces the one that its settings name."""
    try:
        with FileLock(run.path / ".lock", timeout=0):
            remove_drafts(run.path)
            if run.policy_path.exists() and not run.checkpoint_path.exists():
                raise ClauseError(
                    f"{run.path} has a policy but no {run.checkpoint_path.name} to go on from. "
                    "The policy is kept; to train again, choose another --out"
                )
            checkpoint = Checkpoint.load(run.checkpoint_path)
            run.train_reader()
            with ray_session():
                _train_on_ray(run, reward, checkpoint)
    except Timeout as error:
        raise ClauseError(f"another process is training {run.path}") from error
    except OSError as error:
        raise ClauseError(f"training stopped: {error}. {_how_to_resume(run)}") from error


def _how_to_resume(run: Run) -> str:
    return f"No checkpoint was damaged; continue with: {run.resume_command}"


def _train_on_ray(run: Run, reward: Reward | None, checkpoint: Checkpoint) -> None:
    from ray.exceptions import RayError

    from clause_rllib.rllib.config import LCMAPPOConfig
    from clause_rllib.rllib.placement import place, usable_resources, warn_if_busy

    where = place(run.settings, usable_resources(), torch.cuda.is_available())
    warn_if_busy(where)
    config = LCMAPPOConfig().using(replace(run.settings, reader=run.reader_name(), **where._asdict()))
    config.environment(env_config={"dataset": run.content(), "reward": reward or run.settings.reward})
    try:
        algorithm = config.build_algo()
        try:
            _Training(run, algorithm, checkpoint).go()
        finally:
            algorithm.stop()
    except RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, ClauseError):
            raise cause from None
        reason = str(cause or error).strip().splitlines()[0]
        raise ClauseError(f"a Ray worker failed: {reason} {_how_to_resume(run)}") from error


class _Training:
    def __init__(self, run: Run, algorithm: LCMAPPO, checkpoint: Checkpoint) -> None:
        self._run, self._settings, self._algorithm, self._checkpoint = run, run.settings, algorithm, checkpoint
        self._allowed = 60 * run.settings.minutes * (1 - _FINISHING_SHARE)
        # The clock starts once the graph is embedded, which is done once and cached.
        algorithm.task.embed_graph(algorithm.crew)
        self._began = time.monotonic()

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def go(self) -> None:
        algorithm, checkpoint = self._algorithm, self._checkpoint
        assert algorithm.workload.queries  # Linked here, so that a resumed run's clock does not count it again.
        if checkpoint.algorithm:
            algorithm.set_plain_state(checkpoint.algorithm)
            self._began = time.monotonic() - checkpoint.seconds
        is_resumed = checkpoint.warm_seconds is not None
        if is_resumed:
            log.info("Continuing from iteration %d.", algorithm.iteration)
            self._recover_policy()
        else:
            self._warm_start()
        with Monitor(self._run.path, algorithm.iteration if is_resumed else None) as monitor:
            if checkpoint.best == -math.inf:
                self._validate_and_save(monitor)
            self._iterate(monitor)
        log.info("Trained for %d iterations in %.0f s.", algorithm.iteration, self._seconds)

    def _warm_start(self) -> None:
        if self._checkpoint.algorithm:
            log.info("Continuing the warm start.")
        elif self._settings.warm_start:
            log.info("Warm start: imitating the evidence of training questions.")
        self._algorithm.warm_start(_WARM_START_SHARE * (self._allowed - self._seconds), self._save_if_due)
        self._checkpoint.warm_seconds = self._seconds
        self._save()

    def _recover_policy(self) -> None:
        run, checkpoint = self._run, self._checkpoint
        try:
            run.load_policy()
        except ClauseError:
            if not checkpoint.policy:
                checkpoint.best = -math.inf  # The checkpoint's own weights take its place.
                return
            with atomic_path(run.policy_path) as draft:
                draft.write_bytes(checkpoint.policy)
            log.info("Restored %s from the checkpoint.", run.policy_path)

    def _iterate(self, monitor: Monitor) -> None:
        algorithm, start = self._algorithm, self._checkpoint.warm_seconds or 0.0
        first = algorithm.iteration

        def done() -> float:
            return progress(
                algorithm.iteration, self._settings.iterations, self._seconds - start, self._allowed - start
            )

        while (fraction := done()) < 1:
            algorithm.progress = fraction
            monitor.record_iteration(algorithm.train(), self._seconds, done())
            if done() >= 1:
                break
            if algorithm.iteration % _VALIDATE_EVERY == 0:
                self._validate_and_save(monitor)
            self._save_if_due()
        if algorithm.iteration > first:
            self._validate_and_save(monitor)

    def _validate_and_save(self, monitor: Monitor) -> None:
        result = self._algorithm.evaluate()
        scores = {name: result["env_runners"][name] for name in _VALIDATED}
        monitor.record_validation(self._algorithm.iteration, scores, self._seconds)
        if scores["score"] >= self._checkpoint.best:
            self._run.save_policy(self._algorithm.network.actors, Costs(**result["prices"]))
            self._checkpoint.best, self._checkpoint.policy = scores["score"], self._run.policy_path.read_bytes()
        self._save()

    def _save_if_due(self) -> None:
        if self._seconds - self._checkpoint.seconds >= _SAVE_EVERY_SECONDS:
            self._save()

    def _save(self) -> None:
        self._checkpoint.algorithm, self._checkpoint.seconds = self._algorithm.plain_state(), self._seconds
        self._checkpoint.save(self._run.checkpoint_path)
