"""The EnvRunner: hundreds of episodes in lockstep, returned as flat columns."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import ray
from gymnasium import spaces
from ray.rllib.callbacks.utils import make_callback
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils import force_list
from ray.rllib.utils.checkpoints import Checkpointable

from clause_env.budget import Budget, Costs
from clause_rllib.learning.workload import Workload, varied_budget
from clause_rllib.policy.play import Team, collector_paused, play
from clause_rllib.policy.rollouts import Recorder, Rollout


class Sample(NamedTuple):
    minibatches: list[Rollout] | ray.ObjectRef
    outcomes: np.ndarray  # [episode, 4] The reward and three costs of the episodes under the default budget.
    episodes: int
    decisions: int
    metrics: dict[str, Any]  # What the user's callbacks logged.


class BatchedEnvRunner(EnvRunner, Checkpointable):
    workload: Workload  # The sampler sets it.

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        if self.worker_index and not config.num_gpus_per_env_runner:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Or each runner's reader would take a share of the learner's GPU.
        self.module = config.rl_module_spec.build()
        self.prices = Costs()
        self._callbacks = [make() for make in force_list(config.callbacks_class)]

    @collector_paused()
    def sample(self, *, num_episodes: int | None = None, iteration: int = 0, **kwargs: Any) -> Sample:
        """The draws depend only on the seed, the runner and `iteration`, so a resumed run goes on as it would have."""
        settings, workload = self.config.settings, self.workload
        count = num_episodes or settings.episodes_per_iteration
        random = np.random.default_rng([settings.seed, self.worker_index or 0, iteration])
        default, standard = Budget(settings.caps, self.prices), max(1, round(count * (1 - settings.varied_share)))
        questions = random.integers(np.where(np.arange(count) < standard, workload.given, len(workload.queries)))
        budgets = [default if index < standard else varied_budget(default, random) for index in range(count)]

        episodes, recorder = workload.episodes(questions, budgets), Recorder()
        play(episodes, Team(self.module.network.actors, episodes, random), recorder)
        rewards = workload.rewards(questions, episodes)
        rollout = recorder.finish(episodes, questions, rewards)
        about = {"env_runner": self, "metrics_logger": self.metrics, "samples": episodes}
        make_callback("on_sample_end", self._callbacks, self.config.callbacks_on_sample_end, kwargs=about)
        return Sample(
            list(map(rollout.take, rollout.batches(settings.episodes_per_minibatch, random))) if rollout else [],
            np.array([(rewards[index], *episodes[index].spent) for index in range(standard)]),
            count,
            sum(len(episode.moves) for episode in episodes),
            self.metrics.reduce(),
        )

    def get_spaces(self) -> dict[str, tuple[spaces.Space, spaces.Space]]:
        pair = (self.module.observation_space, self.module.action_space)
        return {INPUT_ENV_SPACES: pair, DEFAULT_MODULE_ID: pair}

    def get_state(self, components: Any = None, *, not_components: Any = None, **kwargs: Any) -> dict[str, Any]:
        wanted = self._check_component(COMPONENT_RL_MODULE, components, not_components)
        return {COMPONENT_RL_MODULE: self.module.get_state()} if wanted else {}

    def set_state(self, state: dict[str, Any]) -> None:
        if COMPONENT_RL_MODULE in state:
            weights = state[COMPONENT_RL_MODULE]
            weights = ray.get(weights) if isinstance(weights, ray.ObjectRef) else weights
            self.module.set_state(weights.get(DEFAULT_MODULE_ID, weights))

    def set_weights(self, weights: dict[str, Any]) -> None:
        self.set_state({COMPONENT_RL_MODULE: weights})

    def get_metrics(self) -> dict[str, Any]:
        return self.metrics.reduce()

    def get_ctor_args_and_kwargs(self) -> tuple[tuple, dict[str, Any]]:
        return (), {"config": self.config}

    def assert_healthy(self) -> None:
        assert self.module
