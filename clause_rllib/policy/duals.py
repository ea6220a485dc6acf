"""The controllers that set the prices from the mean costs.

Each works on μ_k = λ_k β_k and the error e_k = mean C_k / β_k - 1, so that one rate suits edges, steps and tokens.
"""

from __future__ import annotations

import numpy as np

from clause_env.budget import Costs
from clause_rllib.settings import Settings

# An untrained policy can overspend many times over, which would wind a multiplier up for long after.
_MAX_ERROR = 1.0


class FixedPrices:
    """λ never changes. At λ = 0 this is plain MAPPO."""

    def __init__(self, targets: Costs, rate: float = 0.0, prices: Costs = Costs()) -> None:
        self.targets = np.array(targets, float)
        self.rate = rate
        self.state = {"multipliers": np.array(prices) * self.targets}

    @property
    def prices(self) -> Costs:
        """λ, in reward per edge, step and token."""
        return Costs(*(self.state["multipliers"] / self.targets).tolist())

    def update(self, mean_costs: Costs) -> None:
        self._follow(np.minimum(np.array(mean_costs) / self.targets - 1, _MAX_ERROR))

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Fixed prices are a setting, and so may have changed since."""
        if type(self) is not FixedPrices:
            self.state = dict(state)

    def _follow(self, error: np.ndarray) -> None:
        pass


class DualAscent(FixedPrices):
    """μ_k ← max(0, μ_k + η e_k)"""

    def _follow(self, error: np.ndarray) -> None:
        self.state["multipliers"] = np.maximum(0, self.state["multipliers"] + self.rate * error)


class SummedDual(DualAscent):
    """RCPO: one multiplier for the summed cost, μ ← max(0, μ + η mean_k e_k)."""

    def _follow(self, error: np.ndarray) -> None:
        super()._follow(np.full_like(error, error.mean()))


class PidDuals(FixedPrices):
    """I_k ← max(0, I_k + η e_k);  μ_k = max(0, I_k + K_p e_k + K_d max(0, e_k - previous e_k))"""

    PROPORTIONAL, DERIVATIVE = 0.1, 0.05

    def _follow(self, error: np.ndarray) -> None:
        integral = np.maximum(0, self.state.get("integral", 0) + self.rate * error)
        rise = np.maximum(0, error - self.state.get("error", error))
        multipliers = np.maximum(0, integral + self.PROPORTIONAL * error + self.DERIVATIVE * rise)
        self.state = {"multipliers": multipliers, "integral": integral, "error": error}


def make_duals(settings: Settings) -> FixedPrices:
    controller = {"lc-mappo": DualAscent, "lc-mappo-pid": PidDuals, "rcpo": SummedDual}.get(
        settings.trainer, FixedPrices
    )
    prices = settings.fixed_prices if settings.trainer == "fixed-penalty" else Costs()
    return controller(settings.targets, settings.dual_rate, prices)
