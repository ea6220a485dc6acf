"""The LC-MAPPO Algorithm."""

from __future__ import annotations

import logging
import math
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from ray.rllib.algorithms import Algorithm
from ray.rllib.callbacks.utils import make_callback
from ray.rllib.core import COMPONENT_LEARNER, COMPONENT_METRICS_LOGGER, DEFAULT_MODULE_ID
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME

from clause_env.budget import COST_NAMES, Costs
from clause_env.data.questions import limited
from clause_env.errors import ClauseError
from clause_env.task import Task
from clause_env.text.models import best_device
from clause_rllib.answering.run import Run
from clause_rllib.launcher import start_ray
from clause_rllib.learning.augmentation import training_workload
from clause_rllib.learning.demonstration import demonstrate
from clause_rllib.learning.validation import settle_prices, validate
from clause_rllib.learning.warm_start import WarmStart
from clause_rllib.learning.workload import Workload, architecture
from clause_rllib.policy.duals import make_duals
from clause_rllib.policy.losses import ActorCritic
from clause_rllib.rllib.callback import LagrangeCallback
from clause_rllib.rllib.config import LCMAPPOConfig
from clause_rllib.rllib.crew import Crew
from clause_rllib.rllib.noise import without_restart_error
from clause_rllib.rllib.portable import CarriesItsData
from clause_rllib.rllib.runner import Sample
from clause_rllib.rllib.sampling import Sampler
from clause_rllib.rllib.shipment import Shipment

log = logging.getLogger(__name__)

_OWN = "lc_mappo"
_DECISIONS = (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME)


class LCMAPPO(CarriesItsData, Algorithm):
    """Maximises the task reward subject to the targets on the mean costs.

    The questions are linked, and the warm start is made, when they are first needed. A restored one is not made again.
    """

    callbacks: list[Any]
    progress: float | None = None  # From 0 to 1, for a caller that decays the rate by its own clock.

    def __init__(self, config: Any = None, *args: Any, **kwargs: Any) -> None:
        start_ray()  # Or RLlib would start one with the stock settings.
        super().__init__(self.get_default_config() if config is None else config, *args, **kwargs)

    def __repr__(self) -> str:
        return type(self).__name__  # RLlib's own fails once a config has been refused, and hides why.

    @classmethod
    def get_default_config(cls) -> LCMAPPOConfig:
        return LCMAPPOConfig()

    def setup(self, config: LCMAPPOConfig) -> None:
        self.chosen, self.dataset = config, config.dataset()
        self.settings = settings = config.settings_for(self.dataset)
        self.task = Task(
            self.dataset.graph,
            encoder=settings.encoder,
            reader=settings.reader,
            tokenizer=settings.tokenizer,
            reward=config.env_config.get("reward") or settings.reward,
            claims=self.dataset.train if self.dataset.claims else None,
            operators=settings.operators,
        )
        self.duals, self._warm_start, self._is_warm = make_duals(settings), dict[str, Any](), not settings.warm_start
        self.config = config.resolved(settings, architecture(self.task, settings), self.task.rules.max_choices)
        with without_restart_error():
            super().setup(self.config)
        self.callbacks = [LagrangeCallback(), *(c for c in self.callbacks if not isinstance(c, LagrangeCallback))]
        self.env_runner.prices = self.duals.prices
        self.crew = Crew(self.env_runner_group)
        self.sampler = Sampler(self.crew, self.env_runner, settings)
        self._judges = Crew(self.eval_env_runner_group) if config.evaluation_num_env_runners else self.crew

    def _setup_logdir(self) -> None:
        """Outside Tune, RLlib would leave an empty folder in the user's home for every run."""
        if self._storage:
            super()._setup_logdir()
        else:
            self._logdir = tempfile.gettempdir()

    @classmethod
    def _should_create_evaluation_env_runners(cls, config: LCMAPPOConfig) -> bool:
        return config.evaluation_num_env_runners > 0

    @cached_property
    def workload(self) -> Workload:
        self.task.embed_graph(self.crew)
        examples = limited(self.dataset.train, self.settings.max_questions)
        workload = training_workload(self.task, examples, self.settings, self.crew)
        wordings = workload.wordings if self.learner_group.is_local else Shipment(workload.wordings)
        self._on_learners(_give_wordings, wordings=wordings)
        return workload

    @cached_property
    def held_out(self) -> Workload:
        return Workload.link(self.task, limited(self.dataset.validation, self.config.evaluation_duration), self.crew)

    @property
    def network(self) -> ActorCritic:
        """The driver's copy of the latest weights."""
        return self.env_runner.module.network

    def get_module(self, *args: Any, **kwargs: Any) -> Any:
        self.warm_start()
        return super().get_module(*args, **kwargs)

    def set_weights(self, weights: Any) -> None:
        super().set_weights(weights)
        self._warm_start, self._is_warm = {}, True  # Imitation would undo them.

    def get_weights(self, *args: Any, **kwargs: Any) -> Any:
        self.warm_start()
        return super().get_weights(*args, **kwargs)

    def warm_start(self, seconds: float = math.inf, after_step: Callable[[], None] = lambda: None) -> None:
        """Imitate the teachers, or go on doing so. The schedule is shortened if it would take over `seconds`."""
        if self._is_warm:
            return
        if lessons := demonstrate(self.workload, self.settings, self.crew):
            network = ActorCritic(self.network.actors.shape)
            network.load_state_dict(self.network.state_dict())
            uses_gpu = self.config.num_gpus_per_learner > 0
            imitation = WarmStart(network.to(best_device() if uses_gpu else "cpu"), self.settings, seconds)
            imitation.set_state(self._warm_start)
            for state in imitation.steps(lessons, self.workload):
                self._warm_start = state
                after_step()
            self.network.load_state_dict(network.state_dict())
            self.learner_group.set_weights({DEFAULT_MODULE_ID: self.env_runner.module.get_state()})
        self._warm_start, self._is_warm = {}, True

    def training_step(self) -> None:
        self.warm_start()
        samples, lagged = self.sampler.next(self.workload)
        self._log_samples(samples)
        progress = self.iteration / self.settings.iterations if self.settings.iterations else 0.0
        if parts := [sample.minibatches for sample in samples if sample.decisions]:
            with self.crew.beside_runners() if self.settings.overlap else nullcontext():
                results = self._on_learners(
                    _learn, samples=parts, lagged=lagged, progress=progress if self.progress is None else self.progress
                )
            self.metrics.aggregate(results, key=LEARNER_RESULTS)
            self.env_runner.module.set_state(self.learner_group.get_weights()[DEFAULT_MODULE_ID])

    def _on_learners(self, call: Callable[..., Any], **arguments: Any) -> list[Any]:
        replies = list(self.learner_group.foreach_learner(call, **arguments))
        if errors := [reply.get() for reply in replies if not reply.ok]:
            raise errors[0]
        return [reply.get() for reply in replies]

    def _log_samples(self, samples: list[Sample]) -> None:
        outcomes = np.concatenate([sample.outcomes for sample in samples])
        episodes, decisions = sum(s.episodes for s in samples), sum(s.decisions for s in samples)
        means = dict(zip(("reward", *COST_NAMES), outcomes.mean(axis=0).tolist(), strict=True))
        means["within_targets"] = float((outcomes[:, 1:] <= self.settings.targets).all(axis=1).mean())
        means |= {"episode_return_mean": means["reward"], "episode_len_mean": decisions / episodes}
        self.metrics.log_dict(means, key=ENV_RUNNER_RESULTS, reduce="mean", window=1)
        counts = {"num_episodes": episodes, "num_env_steps_sampled": decisions}
        self.metrics.log_dict(counts, key=ENV_RUNNER_RESULTS, reduce="sum")
        self.metrics.log_value(_DECISIONS, decisions, reduce="lifetime_sum")
        if logged := [sample.metrics for sample in samples if sample.metrics]:
            self.metrics.aggregate(logged, key=ENV_RUNNER_RESULTS)

    def settled_prices(self) -> Costs:
        """Those at which the greedy policy meets the targets."""
        self.warm_start()
        return settle_prices(self.network.actors, self.duals.prices, self.workload, self.settings, self._judges)

    def evaluate(self, parallel_train_future: Any = None) -> dict[str, Any]:
        """The greedy policy on validation questions, at its settled `prices`."""
        prices, config = self.settled_prices(), self.config
        about = {"algorithm": self, "metrics_logger": self.metrics}
        make_callback("on_evaluate_start", self.callbacks, config.callbacks_on_evaluate_start, kwargs=about)
        if config.custom_evaluation_function:
            results, _, _ = config.custom_evaluation_function(self, self.eval_env_runner_group)
        else:
            scores = validate(self.network.actors, prices, self.held_out, self.settings, self._judges)
            scores |= {"episode_return_mean": scores["reward"], "num_episodes": len(self.held_out.queries)}
            results = {ENV_RUNNER_RESULTS: scores, "prices": prices._asdict()}
        about["evaluation_metrics"] = results
        make_callback("on_evaluate_end", self.callbacks, config.callbacks_on_evaluate_end, kwargs=about)
        return results

    def save_run(self, path: str | Path) -> Run:
        """A run with the policy as it is now, for `Retriever` and `clause ask`."""
        if any(Path(path).glob("*")):
            raise ClauseError(f"{path} already exists; save the run to a new folder")
        if callable(self.chosen.env_config.get("reward")):
            log.warning("A run stores only names, so it would train with %s; use py:MODULE:NAME.", self.settings.reward)
        prices = self.settled_prices()
        run = Run.create(path, self.dataset, replace(self.settings, iterations=self.iteration))
        run.train_reader()
        run.save_policy(self.network.actors, prices)
        return run

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super().get_state(*args, **kwargs) | {_OWN: self._own_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        if own := state.get(_OWN):
            self._warm_start, self._is_warm = own["warm_start"], own["is_warm"]
            self.duals.restore(own["duals"])
            self.sampler.set_state(own["sampler"])
            self.env_runner.prices = self.duals.prices

    def _own_state(self) -> dict[str, Any]:
        warm_start = {"warm_start": self._warm_start, "is_warm": self._is_warm}
        return {"duals": dict(self.duals.state), "sampler": self.sampler.get_state(), **warm_start}

    def plain_state(self) -> dict[str, Any]:
        """All that training goes on from, as numbers and arrays alone."""
        learner = self.learner_group.get_state(not_components=f"{COMPONENT_LEARNER}/{COMPONENT_METRICS_LOGGER}")
        decisions = int(self.metrics.peek(_DECISIONS, default=0))
        counters = {"training_iteration": self.iteration, "decisions": decisions}
        return {"learner_group": learner, _OWN: self._own_state(), **counters}

    def set_plain_state(self, state: dict[str, Any]) -> None:
        self.set_state(state)
        self.metrics.log_value(_DECISIONS, state["decisions"], reduce="lifetime_sum")


def _give_wordings(learner: Any, wordings: Shipment | list) -> None:
    learner.wordings = wordings.open() if isinstance(wordings, Shipment) else wordings


def _learn(learner: Any, **arguments: Any) -> dict[str, Any]:
    return learner.learn(**arguments)
