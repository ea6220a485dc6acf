"""LC-MAPPO's config: the one place that the algorithm takes its settings from."""

from __future__ import annotations

import logging
import random
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from ray.rllib.algorithms import AlgorithmConfig
from ray.rllib.core.rl_module import RLModuleSpec

from clause_env import ENV_ID
from clause_env.budget import COST_NAMES, Budget, Costs
from clause_env.data.catalog import load_dataset
from clause_env.data.dataset import Dataset
from clause_env.errors import ClauseError
from clause_env.rules.cuts import CUTS
from clause_rllib.answering.run import MAX_VALIDATION_QUESTIONS
from clause_rllib.policy.actors import Architecture
from clause_rllib.rllib.learner import LCMAPPOLearner
from clause_rllib.rllib.module import ClauseModule
from clause_rllib.rllib.runner import BatchedEnvRunner
from clause_rllib.rllib.support import refuse_unsupported
from clause_rllib.settings import Settings, default_settings

# The arguments of `training`, each with its name in `Settings`.
_RENAMED = {
    "lr": "learning_rate", "num_epochs": "epochs", "clip_param": "clip", "entropy_coeff": "entropy",
    "lambda_": "trace_decay", "prices": "fixed_prices", "decay_iterations": "iterations",
}  # fmt: skip
_SAME = (
    "targets", "trainer", "advantage", "dual_rate", "varied_share", "shared_head", "grad_clip", "overlap", "augment",
    "episodes_per_iteration", "episodes_per_minibatch", "warm_start", "warm_start_epochs", "max_questions", "focus",
)  # fmt: skip
_TRAINING = _RENAMED | {name: name for name in _SAME}
_OWN_NAMES = {own: name for name, own in _RENAMED.items()}
_COUNTS = {field.name for field in fields(Settings) if str(field.type).startswith("int")}
_ENVIRONMENT = ("caps", "reward", "reader", "tokenizer", "encoder", "operators")
DESCRIPTION = ("name", "claims", "sample", "defaults")  # A data set, apart from its graph and questions.


class LCMAPPOConfig(AlgorithmConfig):
    """A setting that is None takes its data set's default. docs/rllib.md lists them.

    >>> LCMAPPOConfig().environment(ENV_ID, env_config={"dataset": "world"}).training(lr=3e-4, targets={"edges": 2})
    """

    def __init__(self, algo_class: type | None = None) -> None:
        from clause_rllib.rllib.algorithm import LCMAPPO

        super().__init__(algo_class or LCMAPPO)
        for name in _TRAINING:
            setattr(self, name, None)
        self.settings: Settings | None = None  # All of them together, once the algorithm is built.
        self.env, self.gamma, self.batch_mode = ENV_ID, 1.0, "complete_episodes"
        self.env_runner_cls, self.max_requests_in_flight_per_env_runner = BatchedEnvRunner, 2
        self.evaluation_duration = MAX_VALIDATION_QUESTIONS
        self.log_level, self.log_sys_usage = "ERROR", False
        self.delay_between_env_runner_restarts_s = 1.0
        # Each iteration waits this long for a lost runner, which may have no node to come back on.
        self.env_runner_health_probe_timeout_s = 0.05
        # There are no connectors to keep in step; weights and prices go with each request for episodes.
        self._dont_auto_sync_env_runner_states = True

    def training(self, **settings: Any) -> Self:
        """Targets and prices are mappings, such as `{"edges": 2}`. Any value may be a search space of Tune's."""
        for name in set(settings) & set(_TRAINING):
            value, earlier = _plain(settings.pop(name)), getattr(self, name)
            if isinstance(value, Real) and value < 0:  # RLlib would take -1 for "not given".
                raise ClauseError(f"{name} cannot be negative; got {value}")
            is_update = all(isinstance(part, dict) and set(part) <= set(COST_NAMES) for part in (earlier, value))
            setattr(self, name, earlier | value if is_update else value)
        try:
            return super().training(**settings)
        except TypeError as error:
            raise ClauseError(f"{error}; LC-MAPPO takes {', '.join(_TRAINING)}") from error

    def using(self, settings: Settings) -> Self:
        """Take all that `settings` says, apart from `minutes`."""
        self.training(**_arguments(settings))
        self.environment(env_config={name: _plain(getattr(settings, name)) for name in _ENVIRONMENT})
        self.env_runners(num_env_runners=settings.runners or 0, num_gpus_per_env_runner=settings.runner_gpus)
        self.learners(num_learners=settings.learners or 0, num_gpus_per_learner=settings.gpus or 0)
        return self.debugging(seed=settings.seed)

    def validate(self) -> None:
        # RLlib warns about its API stack here, before `log_level` takes effect.
        logging.getLogger("ray.rllib").setLevel(self.log_level or logging.ERROR)
        if not self.in_evaluation:
            pristine = type(self)()
            own = {*_TRAINING, *vars(pristine).keys() - vars(AlgorithmConfig()).keys()}  # With a subclass's.
            refuse_unsupported(self, pristine, own | ({"_rl_module_spec"} if self.settings else set()))
            if unknown := set(self.env_config) - {"dataset", "data", *_ENVIRONMENT}:
                raise ClauseError(f"env_config takes dataset, data, {', '.join(_ENVIRONMENT)}; got {min(unknown)!r}")
            if self.prices and self.trainer != "fixed-penalty":
                raise ClauseError('training learns its prices; to fix them instead, add trainer="fixed-penalty"')
        super().validate()

    def dataset(self) -> Dataset:
        chosen = self.env_config.get("dataset", "world")
        if isinstance(chosen, dict) and set(chosen) == set(DESCRIPTION):
            raise ClauseError("this checkpoint holds its own data set; open it with LCMAPPO.from_checkpoint")
        if not isinstance(chosen, str | Dataset):
            raise ClauseError(f"env_config's dataset must be a name or a Dataset; got {chosen!r}")
        return load_dataset(chosen, self.env_config.get("data")) if isinstance(chosen, str) else chosen

    def settings_for(self, dataset: Dataset) -> Settings:
        """As in RLlib, no seed means a random one, and nothing decays unless that is asked for."""
        usual = default_settings(dataset)
        chosen = {own: getattr(self, name) for name, own in _TRAINING.items()}
        chosen |= {name: self.env_config.get(name) for name in _ENVIRONMENT if not callable(self.env_config.get(name))}
        chosen = {name: _whole(name, value) for name, value in chosen.items() if value is not None}
        budget = Budget(usual.caps, usual.fixed_prices).override(chosen.get("caps"), chosen.get("fixed_prices"))
        costs = {"caps": budget.caps, "fixed_prices": budget.prices, "targets": _targets(self.targets, usual.targets)}
        seed = random.SystemRandom().randrange(1 << 30) if self.seed is None else self.seed
        where = {"learners": self.num_learners, "gpus": self.num_gpus_per_learner, "runners": self.num_env_runners}
        try:
            return replace(usual, **{"iterations": None, **chosen, **costs, **where, "seed": seed})
        except ClauseError as error:
            first, _, rest = str(error).partition(" ")
            raise ClauseError(f"{_OWN_NAMES.get(first, first)} {rest}") from None

    def resolved(self, settings: Settings, shape: Architecture, max_choices: int) -> LCMAPPOConfig:
        """For the runners and learners: with every setting filled in, and nothing that names a file."""
        config = self.copy(copy_frozen=False)
        config.training(**_arguments(settings))
        config.settings, config.seed = settings, settings.seed
        if isinstance(dataset := self.env_config.get("dataset"), Dataset):
            config.env_config["dataset"] = {name: getattr(dataset, name) for name in DESCRIPTION}
        spec = RLModuleSpec(
            ClauseModule,
            # The space of one choice: a turn has as many rows as it has legal choices.
            observation_space=spaces.Box(-np.inf, np.inf, (shape.feature_count,)),
            action_space=spaces.Discrete(max_choices * CUTS),
            model_config={"architecture": asdict(shape)},
        )
        config.rl_module(rl_module_spec=spec).freeze()
        return config

    def get_default_learner_class(self) -> type:
        return LCMAPPOLearner

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(ClauseModule)


def _arguments(settings: Settings) -> dict[str, Any]:
    chosen = {name: getattr(settings, own) for name, own in _TRAINING.items()}
    return chosen if settings.trainer == "fixed-penalty" else chosen | {"prices": None}


def _plain(value: Any) -> Any:
    """Tune finds search spaces in a dict, but cannot put a named tuple together again."""
    return value._asdict() if isinstance(value, Costs) else value


def _whole(name: str, value: Any) -> Any:
    """Tune's rounded search spaces give counts as floats."""
    if name not in _COUNTS or not isinstance(value, float):
        return value
    if not value.is_integer():
        raise ClauseError(f"{_OWN_NAMES.get(name, name)} must be a whole number; got {value}")
    return int(value)


def _targets(chosen: Any, usual: Costs) -> Costs:
    if chosen is not None and not (isinstance(chosen, Mapping) and set(chosen) <= set(COST_NAMES)):
        raise ClauseError(f"targets must be a mapping with keys among {', '.join(COST_NAMES)}; got {chosen!r}")
    return usual._replace(**chosen or {})
