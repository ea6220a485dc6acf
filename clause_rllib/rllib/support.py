"""Which of RLlib's settings act on LC-MAPPO. Any other is refused, so that none is ignored in silence."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from ray.rllib.algorithms import AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.utils import force_list

from clause_env import ENV_ID
from clause_env.errors import ClauseError

_ACTING = """
class simple_optimizer algo_class env_config seed log_level log_sys_usage placement_strategy stats_cls_lookup _is_frozen
num_cpus_for_main_process custom_resources_for_main_process extra_python_environs_for_driver
num_env_runners num_cpus_per_env_runner num_gpus_per_env_runner custom_resources_per_env_runner env_runner_cls
num_learners num_cpus_per_learner num_gpus_per_learner custom_resources_per_learner local_gpu_idx _learner_class
learner_config_dict torch_ddp_kwargs validate_env_runners_after_construction
restart_failed_env_runners ignore_env_runner_failures max_num_env_runner_restarts delay_between_env_runner_restarts_s
num_consecutive_env_runner_failures_tolerance env_runner_health_probe_timeout_s env_runner_restore_timeout_s
evaluation_interval evaluation_duration evaluation_num_env_runners custom_evaluation_function
min_time_s_per_iteration min_sample_timesteps_per_iteration
callbacks_class callbacks_on_algorithm_init callbacks_on_train_result callbacks_on_sample_end
callbacks_on_evaluate_start callbacks_on_evaluate_end callbacks_on_checkpoint_loaded callbacks_on_env_runners_recreated
"""
# These say what LC-MAPPO does anyway.
_TRUE_ANYWAY: dict[str, list[Any]] = {
    "evaluation_config": [{}, {"explore": False}],
    "disable_env_checking": [True],
    "env": [ENV_ID],
}
_PER_EPISODE = "episodes are played in batches; use on_sample_end"
_INSTEAD = {
    "env": f"it trains on {ENV_ID}",
    "train_batch_size": "use episodes_per_iteration",
    "minibatch_size": "use episodes_per_minibatch",
    "num_envs_per_env_runner": "a runner plays its whole share of episodes_per_iteration at once",
    "gamma": "returns are not discounted",
    "num_gpus": "use num_gpus_per_learner",
    "callbacks_on_e": _PER_EPISODE,
    "on_e": _PER_EPISODE,
}
_EPISODE_HOOKS = (
    "on_environment_created",
    "on_episode_created",
    "on_episode_start",
    "on_episode_step",
    "on_episode_end",
)


def refuse_unsupported(config: AlgorithmConfig, pristine: AlgorithmConfig, own: Collection[str]) -> None:
    """`own` are the settings that LC-MAPPO adds."""
    if refused := [*_changed(config, pristine, {*own, *_ACTING.split()}), *_episode_hooks(config)]:
        reasons = (next((f" ({why})" for key, why in _INSTEAD.items() if name.startswith(key)), "") for name in refused)
        raise ClauseError("LC-MAPPO does not support " + ", ".join(map("".join, zip(refused, reasons, strict=True))))
    if not isinstance(config.evaluation_duration, int) or config.evaluation_duration < 1:
        raise ClauseError(f"evaluation_duration is a number of questions; got {config.evaluation_duration!r}")


def _changed(config: AlgorithmConfig, pristine: AlgorithmConfig, acting: set[str]) -> Iterator[str]:
    usual, missing = vars(pristine), object()
    for name, value in vars(config).items():
        is_tunes = name.startswith("__")
        if is_tunes or name in acting or value in _TRUE_ANYWAY.get(name, ()):
            continue
        if config.is_multi_agent if name == "policies" else _differs(value, usual.get(name, missing)):
            yield name.lstrip("_")


def _differs(value: Any, usual: Any) -> bool:
    # A function that has been through a pickle is another object.
    return value.__qualname__ != usual.__qualname__ if callable(value) and callable(usual) else value != usual


def _episode_hooks(config: AlgorithmConfig) -> Iterator[str]:
    for kind in force_list(config.callbacks_class):
        yield from (
            hook
            for hook in _EPISODE_HOOKS
            if isinstance(kind, type) and getattr(kind, hook) is not getattr(RLlibCallback, hook)
        )
