"""The Gymnasium view with Safety-Gymnasium's step."""

from __future__ import annotations

from typing import Any

import gymnasium


class SafetyStep(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """`step` gives observation, reward, cost, terminated, truncated and info. An episode's cost limit is 1."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def step(self, action: Any) -> tuple[Any, Any, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, info["cost"], terminated, truncated, info
