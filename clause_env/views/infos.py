"""What `info` holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any

from clause_env.budget import COST_NAMES, DEFAULT_TARGETS, Costs, Overrides
from clause_env.errors import ClauseError
from clause_env.rules.episode import Episode

NO_COSTS = {"edge_cost": 0, "latency_cost": 0, "token_cost": 0, "cost": 0.0}
_SCORES = ("task_reward", "em", "f1")


class Infos:
    """With `numeric`, every step has the same keys, and only numbers."""

    def __init__(self, numeric: bool, targets: Overrides, groups: Sequence[str]) -> None:
        self._numeric, self.groups = numeric, groups
        named = _checked(DEFAULT_TARGETS if targets is None else targets)
        self.targets = Costs(inf, inf, inf)._replace(**named)
        self._weights = [1 / (target * len(named)) for target in self.targets]

    def of_step(self, episode: Episode, costs: tuple[int, int, int]) -> dict[str, Any]:
        (edges, steps, tokens), weights, spent = costs, self._weights, episode.spent
        info: dict[str, Any] = {
            "edge_cost": edges,
            "latency_cost": steps,
            "token_cost": tokens,
            "cost": edges * weights[0] + steps * weights[1] + tokens * weights[2],
            "decisions": len(episode.moves),
            "inspected_edges": episode.frontier.inspected,
        }
        if self._numeric:
            info |= {"total_edges": spent[0], "total_steps": spent[1], "total_tokens": spent[2]}
            info |= dict.fromkeys(_SCORES, 0.0) | {"group": -1, "within_targets": False}
        else:
            info["totals"] = {"edges": spent[0], "steps": spent[1], "tokens": spent[2]}
        return info

    def of_ending(self, episode: Episode, group: str) -> dict[str, Any]:
        within = all(cost <= target for cost, target in zip(episode.spent, self.targets, strict=True))
        if self._numeric:
            return {"within_targets": within, "group": self.groups.index(group) if group in self.groups else -1}
        return {"within_targets": within, "group": group, "context": episode.context.text}


def _checked(targets: object) -> dict[str, float]:
    named = targets._asdict() if isinstance(targets, Costs) else targets
    if not isinstance(named, Mapping) or not named or not set(named) <= set(COST_NAMES):
        raise ClauseError(f"targets must be a mapping with keys among {', '.join(COST_NAMES)}; got {targets!r}")
    if not all(isinstance(value, Real) and 0 < float(value) < inf for value in named.values()):
        raise ClauseError(f"a target must be a finite number above 0; got {targets!r}")
    return dict(named)
