"""The Gymnasium view."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

from clause_env.views.game import Game
from clause_env.views.leniency import playable
from clause_env.views.rendering import RENDER_MODES, checked_render_mode, show

Observation = Any  # A dict of arrays or, with `mask_in_info`, one array.


class ClauseEnv(gymnasium.Env):
    """One policy plays whichever agent's turn it is. Spaces, rewards and ending are those of `ClauseAECEnv`.

    Gymnasium's own tools step with unmasked samples, so by default an illegal action passes the turn and
    `info["illegal_action"]` says so. With `strict=True` it raises, as in the PettingZoo view.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, strict: bool = False, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.game = Game(**settings)
        self.layout = self.game.layout
        self.action_space = self.game.action_space()
        self.observation_space = self.game.observation_space()
        self.state_space = self.game.state_space
        self._strict = strict
        self._mask = np.zeros(self.layout.action_count, np.bool_)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.game.reset(self.np_random, options, seed is not None)
        return self._observe(self.game.info() | {"illegal_action": False})

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action, illegal = playable(action, self._mask, self._strict)
        reward, info = self.game.step(action)
        episode = self.game.episode
        if self.render_mode == "human" and episode.done:
            self.render()
        observation, info = self._observe(info | {"illegal_action": illegal})
        return observation, reward, episode.terminated, episode.truncated, info

    def action_masks(self) -> np.ndarray:
        """The legal actions, under the name that sb3-contrib looks for."""
        return self._mask

    def state(self) -> np.ndarray:
        """For a central critic, as in the PettingZoo view."""
        return self.game.state()

    def render(self) -> Any:
        return show(self.game.episode, self.render_mode)

    def _observe(self, info: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
        observation = self.game.observation(self.game.episode.agent)
        if self.game.mask_in_info:
            info["action_mask"] = self.game.action_mask()
        self._mask = (info if self.game.mask_in_info else observation)["action_mask"].astype(bool)
        return observation, info | {"agent": self.game.acting_label()}
