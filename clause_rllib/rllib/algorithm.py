"""The LC-MAPPO Algorithm and its config."""

from __future__ import annotations

import logging
import tempfile
import traceback
from dataclasses import asdict
from itertools import cycle, islice
from typing import Any

import numpy as np
import ray
import torch
from gymnasium import spaces
from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME, NUM_EPISODES

from clause_env.budget import COST_NAMES
from clause_env.rules.cuts import CUTS
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.duals import make_duals
from clause_rllib.policy.losses import ActorCritic
from clause_rllib.rllib.callback import LagrangeCallback
from clause_rllib.rllib.learner import LCMAPPOLearner, as_batch
from clause_rllib.rllib.module import ClauseModule
from clause_rllib.rllib.noise import without_restart_error
from clause_rllib.rllib.placement import place, usable_resources
from clause_rllib.rllib.runner import PRICES, BatchedEnvRunner, Sample
from clause_rllib.rllib.shipment import Shipment
from clause_rllib.settings import Settings

log = logging.getLogger(__name__)

_DUALS = "duals"


class LCMAPPOConfig(AlgorithmConfig):
    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or LCMAPPO)
        self.settings = Settings()
        self.shipment: Shipment | None = None
        self.env_runners(
            env_runner_cls=BatchedEnvRunner, create_local_env_runner=True, max_requests_in_flight_per_env_runner=1
        )
        self.callbacks(LagrangeCallback)
        self.fault_tolerance(
            restart_failed_env_runners=True,
            delay_between_env_runner_restarts_s=1.0,
            # Each iteration waits this long for a lost runner, which may have no node to come back on.
            env_runner_health_probe_timeout_s=0.05,
        )
        self.reporting(log_gradients=False)
        # There are no connectors to keep in step; prices and weights are pushed when they change.
        self._dont_auto_sync_env_runner_states = True

    def task(self, workload: Workload, settings: Settings) -> LCMAPPOConfig:
        """What to train on, and how. Ray must be running."""
        where = place(settings, usable_resources(), torch.cuda.is_available())
        if where.runners > (free := ray.available_resources().get("CPU", 0)):
            log.warning("Only %d of the cluster's cores are free; training will wait for %d.", free, where.runners)
        self.settings, self.shipment = settings, Shipment(workload)
        shape = workload.architecture(settings)
        spec = RLModuleSpec(
            ClauseModule,
            # The space of one choice: a turn has as many rows as it has legal choices.
            observation_space=spaces.Box(-np.inf, np.inf, (shape.feature_count,)),
            action_space=spaces.Discrete(workload.rules.max_choices * CUTS),
            model_config={"architecture": asdict(shape)},
        )
        self.rl_module(rl_module_spec=spec)
        self.env_runners(num_env_runners=where.runners)
        self.learners(num_learners=where.learners, num_gpus_per_learner=where.gpus)
        self.debugging(seed=settings.seed, log_level="ERROR", log_sys_usage=False)
        # The config warns about its API stack when it is validated, before `log_level` takes effect.
        logging.getLogger("ray.rllib").setLevel(logging.ERROR)
        return self

    def get_default_learner_class(self) -> type:
        return LCMAPPOLearner

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(ClauseModule)


class LCMAPPO(Algorithm):
    """Maximises the task reward subject to the targets on the mean costs.

    Set `progress`, from 0 to 1, to decay the learning rate and the entropy bonus.
    """

    progress = 0.0

    @classmethod
    def get_default_config(cls) -> LCMAPPOConfig:
        return LCMAPPOConfig()

    def setup(self, config: AlgorithmConfig) -> None:
        with without_restart_error():
            super().setup(config)
        self.duals = make_duals(self.config.settings)
        self.push_prices()

    def _setup_logdir(self) -> None:
        """Outside Tune, RLlib would leave an empty folder in the user's home for every run."""
        if self._storage:
            super()._setup_logdir()
        else:
            self._logdir = tempfile.gettempdir()

    @property
    def network(self) -> ActorCritic:
        """The driver's copy of the latest weights."""
        return self.env_runner.module.network

    def load_network(self, network: ActorCritic) -> None:
        self.network.load_state_dict(network.state_dict())
        self.learner_group.set_weights({DEFAULT_MODULE_ID: self.env_runner.module.get_state()})
        self.push_weights()

    def push_weights(self) -> None:
        self._tell_runners({COMPONENT_RL_MODULE: self.learner_group.get_weights()})

    def push_prices(self) -> None:
        self._tell_runners({PRICES: self.duals.prices})

    def _tell_runners(self, state: dict[str, Any]) -> None:
        self.env_runner_group.foreach_env_runner(lambda runner: runner.set_state(state))

    def sample(self) -> list[Sample]:
        """One iteration's episodes, from the runners that are alive or, failing those, from the driver."""
        group, iteration, episodes = self.env_runner_group, self.iteration, self.config.settings.episodes_per_iteration
        share = max(1, episodes // max(1, group.num_healthy_remote_workers()))

        def sample_or_error(runner: BatchedEnvRunner) -> Sample | Exception:
            try:
                return runner.sample(num_episodes=share, iteration=iteration)
            except Exception as error:  # RLlib would restart the runner and say nothing, at every iteration.
                error.add_note(traceback.format_exc())
                return error

        samples = group.foreach_env_runner(sample_or_error, local_env_runner=False)
        if errors := [sample for sample in samples if isinstance(sample, Exception)]:
            raise errors[0]
        return samples or [self.env_runner.sample(num_episodes=episodes, iteration=iteration)]

    def training_step(self) -> None:
        settings, learners, samples = self.config.settings, max(1, self.config.num_learners), self.sample()
        outcomes = np.concatenate([sample.outcomes for sample in samples])
        means = dict(zip(("reward", *COST_NAMES), outcomes.mean(axis=0).tolist(), strict=True))
        means["within_targets"] = float((outcomes[:, 1:] <= settings.targets).all(axis=1).mean())
        self.metrics.log_dict(means, key=ENV_RUNNER_RESULTS, reduce="mean", window=1)
        episodes, decisions = sum(s.episodes for s in samples), sum(s.decisions for s in samples)
        self.metrics.log_value((ENV_RUNNER_RESULTS, NUM_EPISODES), episodes, reduce="sum")
        self.metrics.log_value((ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME), decisions, reduce="lifetime_sum")

        minibatches = [part for sample in samples for part in sample.minibatches]
        if not minibatches:
            return
        # Learners step together, so each needs the same number of minibatches.
        padding = list(islice(cycle(minibatches), -len(minibatches) % learners))
        results = self.learner_group.update(
            batch=as_batch(minibatches + padding),
            timesteps={"progress": self.progress, NUM_ENV_STEPS_SAMPLED_LIFETIME: decisions},
            num_epochs=settings.epochs,
            minibatch_size=1,
        )
        self.metrics.aggregate(results, key=LEARNER_RESULTS)
        self.push_weights()

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super().get_state(*args, **kwargs) | {_DUALS: dict(self.duals.state)}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.duals.state = dict(state.get(_DUALS, self.duals.state))
        self.push_prices()
