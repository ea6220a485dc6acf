"""The callback that moves the three Lagrange multipliers."""

from __future__ import annotations

from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS

from clause_env.budget import COST_NAMES, Costs


class LagrangeCallback(RLlibCallback):
    def on_train_result(self, *, algorithm: Any, result: dict[str, Any], **kwargs: Any) -> None:
        means = result.get(ENV_RUNNER_RESULTS, {})
        if all(name in means for name in COST_NAMES):
            algorithm.duals.update(Costs(*(means[name] for name in COST_NAMES)))
            algorithm.push_prices()
        result["prices"] = algorithm.duals.prices._asdict()

    def on_env_runners_recreated(self, *, algorithm: Any, **kwargs: Any) -> None:
        algorithm.push_prices()
        algorithm.push_weights()
