"""Costs, and the caps and prices that one question puts on them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from clause_env.errors import ClauseError


class Costs(NamedTuple):
    """One number for each of the three costs: an amount, a cap, a target or a price."""

    edges: float = 0
    steps: float = 0
    tokens: float = 0


COST_NAMES = Costs._fields
DEFAULT_CAPS = Costs(256, 16, 512)
DEFAULT_TARGETS = Costs(64, 6, 320)
NO_CAPS = Costs(math.inf, math.inf, math.inf)

Overrides = Mapping[str, float | None] | Costs | None


@dataclass(frozen=True)
class Budget:
    """The hard caps and the prices of one question."""

    caps: Costs = DEFAULT_CAPS
    prices: Costs = Costs()

    def override(self, caps: Overrides = None, prices: Overrides = None) -> Budget:
        """This budget with the given entries replaced. A cap of None is lifted."""
        new_caps = {name: _checked_cap(name, value) for name, value in _entries(caps, "cap")}
        new_prices = {name: _checked_price(name, value) for name, value in _entries(prices, "price")}
        return Budget(self.caps._replace(**new_caps), self.prices._replace(**new_prices))


def _entries(overrides: Overrides, kind: str) -> list[tuple[str, object]]:
    if overrides is None:
        return []
    if isinstance(overrides, Costs):
        return list(overrides._asdict().items())
    if not isinstance(overrides, Mapping) or not set(overrides) <= set(COST_NAMES):
        raise ClauseError(f"{kind}s must be a mapping with keys among {', '.join(COST_NAMES)}; got {overrides!r}")
    return list(overrides.items())


def _checked_cap(name: str, value: object) -> float:
    if value is None or value == math.inf:
        return math.inf
    if not isinstance(value, Real) or not float(value) >= 0 or float(value) % 1:
        raise ClauseError(f"the cap on {name} must be a whole number, 0 or more, or none; got {value!r}")
    return int(float(value))


def _checked_price(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ClauseError(f"the price of {name} must be a finite number, 0 or more; got {value!r}")
    return float(value)
