"""The view for PettingZoo's Parallel API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from clause_env.errors import ClauseError
from clause_env.rules.moves import STOP_ACTION
from clause_env.views.aec import ClauseAECEnv
from clause_env.views.leniency import playable

ByAgent = dict[str, Any]


class ClauseParallelEnv(turn_based_aec_to_parallel_wrapper):
    """All agents get an observation and a reward at each step, but only `info["active_agent"]`'s action is played.

    PettingZoo's own tools step with unmasked samples, so by default an illegal action passes the turn and
    `info["illegal_action"]` says so. With `strict=True` it raises, as in the AEC view.
    """

    def __init__(self, strict: bool = False, **settings: Any) -> None:
        turns = ClauseAECEnv(**settings)
        super().__init__(turns)
        self.game, self.layout = turns.game, turns.layout
        self._strict = strict

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = super().reset(seed, options)
        self._complete(observations, infos, illegal=False)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        mask = self.game.action_mask()
        if not self.agents:
            return {}, {}, {}, {}, {}
        active = self.aec_env.agent_selection
        if active not in actions:
            raise ClauseError(f"it is the {active}'s turn, but the actions are for {list(actions)}")
        action, illegal = playable(actions[active], mask, self._strict)
        observations, rewards, terminations, truncations, infos = super().step({active: action})
        self._complete(observations, infos, illegal)
        return observations, rewards, terminations, truncations, infos

    def _complete(self, observations: ByAgent, infos: ByAgent, illegal: bool) -> None:
        for agent, observation in observations.items():
            # A policy has to draw an action for the waiting agents too, and cannot draw from an empty mask.
            if not (mask := (infos[agent] if self.game.mask_in_info else observation)["action_mask"]).any():
                mask[STOP_ACTION] = 1
            infos[agent].update(active_agent=self.game.acting_label(), illegal_action=illegal)
