"""Training a run: link, warm-start, then LC-MAPPO, keeping the best policy."""

from __future__ import annotations

import logging
import math
import shutil
import time
from typing import TYPE_CHECKING

import torch
from filelock import FileLock, Timeout

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, remove_drafts
from clause_env.linking.linker import Linker
from clause_env.readers.verdict_training import trained_verdict_reader
from clause_env.rewards import Reward
from clause_env.text.encoder import get_encoder
from clause_env.text.models import best_device
from clause_rllib.answering.run import Run
from clause_rllib.launcher import ray_session
from clause_rllib.learning.augmentation import augmented
from clause_rllib.learning.validation import settle_prices, validate
from clause_rllib.learning.warm_start import progress, warm_start
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.losses import ActorCritic
from clause_rllib.training.checkpoint import Checkpoint
from clause_rllib.training.monitor import Monitor

if TYPE_CHECKING:
    from clause_rllib.rllib.algorithm import LCMAPPO

log = logging.getLogger(__name__)

_VALIDATE_EVERY = 20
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
            _Training(run, reward).go()
    except Timeout as error:
        raise ClauseError(f"another process is training {run.path}") from error
    except OSError as error:
        raise ClauseError(f"training stopped: {error}. {_how_to_resume(run)}") from error


def _how_to_resume(run: Run) -> str:
    return f"No checkpoint was damaged; continue with: {run.resume_command}"


class _Training:
    def __init__(self, run: Run, reward: Reward | None) -> None:
        self._run, self._settings = run, run.settings
        settings = run.settings
        examples = run.examples("train")
        if settings.claims and not run.verdict_path.exists():
            log.info("Training the verdict reader.")
            with atomic_path(run.verdict_path) as draft:
                shutil.copyfile(
                    trained_verdict_reader(Linker(run.graph, get_encoder(settings.encoder)), examples), draft
                )
        task = run.task(reward=reward)
        # The clock starts once the graph is embedded, which is done once and cached.
        self._began = time.monotonic()
        self._allowed = 60 * settings.minutes * (1 - _FINISHING_SHARE)
        self._checkpoint = Checkpoint()
        self._workload, self._held_out = Workload.link(task, examples), Workload.link(task, run.examples("validation"))
        if not any(query.anchors or query.wording.named_stems for query in self._workload.queries):
            raise ClauseError("no training question names anything in the graph; do the two belong together?")
        if settings.augment and task.rules.form.lists:
            self._workload = augmented(self._workload, task.linker, examples, max(settings.warm_start // 2, 1))

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def go(self) -> None:
        with ray_session():
            from ray.exceptions import RayError

            try:
                self._train_on_ray()
            except RayError as error:
                cause = getattr(error, "cause", None)
                if isinstance(cause, ClauseError):
                    raise cause from None
                reason = str(cause or error).strip().splitlines()[0]
                raise ClauseError(f"a Ray worker failed: {reason} {_how_to_resume(self._run)}") from error

    def _train_on_ray(self) -> None:
        from clause_rllib.rllib.algorithm import LCMAPPOConfig

        # Before the warm start, so that asking for more than the cluster has is refused early.
        config = LCMAPPOConfig().task(self._workload, self._settings)
        self._checkpoint = Checkpoint.load(self._run.checkpoint_path)
        network = None if self._checkpoint.algorithm else self._first_network()
        algorithm = config.build_algo()
        try:
            if network:
                algorithm.load_network(network)
                self._checkpoint.warm_seconds = self._seconds
                self._save(algorithm)
            else:
                algorithm.set_state(self._checkpoint.algorithm)
                self._began = time.monotonic() - self._checkpoint.seconds
                log.info("Continuing from iteration %d.", algorithm.iteration)
                self._recover_policy()
            with Monitor(self._run.path, None if network else algorithm.iteration) as monitor:
                if self._checkpoint.best == -math.inf:
                    self._validate_and_save(algorithm, monitor)
                self._iterate(algorithm, monitor)
        finally:
            algorithm.stop()
        log.info("Trained for %d iterations in %.0f s.", algorithm.iteration, self._seconds)

    def _recover_policy(self) -> None:
        run, checkpoint = self._run, self._checkpoint
        try:
            run.load_policy()
            checkpoint.policy = checkpoint.policy or run.policy_path.read_bytes()
        except ClauseError:
            if not checkpoint.policy:
                checkpoint.best = -math.inf  # The checkpoint's own weights take its place.
                return
            with atomic_path(run.policy_path) as draft:
                draft.write_bytes(checkpoint.policy)
            log.info("Restored %s from the checkpoint.", run.policy_path)

    def _first_network(self) -> ActorCritic:
        torch.manual_seed(self._settings.seed)
        network = ActorCritic(self._workload.architecture(self._settings))
        network.to("cpu" if self._settings.gpus == 0 else best_device())
        if self._settings.warm_start:
            log.info("Warm start: imitating the evidence of training questions.")
            deadline = time.monotonic() + _WARM_START_SHARE * (self._allowed - self._seconds)
            warm_start(network, self._workload, self._settings, deadline)
        return network

    def _iterate(self, algorithm: LCMAPPO, monitor: Monitor) -> None:
        first, start = algorithm.iteration, self._checkpoint.warm_seconds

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
                self._validate_and_save(algorithm, monitor)
            elif self._seconds - self._checkpoint.seconds >= _SAVE_EVERY_SECONDS:
                self._save(algorithm)
        if algorithm.iteration > first:
            self._validate_and_save(algorithm, monitor)

    def _validate_and_save(self, algorithm: LCMAPPO, monitor: Monitor) -> None:
        actors = algorithm.network.actors
        prices = settle_prices(actors, algorithm.duals.prices, self._workload, self._settings)
        result = validate(actors, prices, self._held_out, self._settings)
        monitor.record_validation(algorithm.iteration, result, self._seconds)
        if result["score"] >= self._checkpoint.best:
            self._run.save_policy(actors, prices)
            self._checkpoint.best, self._checkpoint.policy = result["score"], self._run.policy_path.read_bytes()
        self._save(algorithm)

    def _save(self, algorithm: LCMAPPO) -> None:
        self._checkpoint.algorithm, self._checkpoint.seconds = algorithm.get_state(), self._seconds
        self._checkpoint.save(self._run.checkpoint_path)
