"""The callback that moves the three Lagrange multipliers. `LCMAPPO` always runs it, before any other."""

from __future__ import annotations

from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS

from clause_env.budget import COST_NAMES, Costs


class LagrangeCallback(RLlibCallback):
    def on_train_result(self, *, algorithm: Any, result: dict[str, Any], **kwargs: Any) -> None:
        algorithm.duals.update(Costs(*(result[ENV_RUNNER_RESULTS][name] for name in COST_NAMES)))
        algorithm.env_runner.prices = algorithm.duals.prices
        result["prices"] = algorithm.duals.prices._asdict()
