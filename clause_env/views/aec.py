"""The PettingZoo view."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import AECEnv
from pettingzoo.utils import OrderEnforcingWrapper

from clause_env.rules.moves import AGENTS
from clause_env.views.game import Game
from clause_env.views.infos import NO_COSTS
from clause_env.views.rendering import RENDER_MODES, checked_render_mode, show


def env(**settings: Any) -> AECEnv:
    """`ClauseAECEnv`, wrapped to catch calls made in the wrong order."""
    return _OrderEnforcing(ClauseAECEnv(**settings))


class _OrderEnforcing(OrderEnforcingWrapper):
    # These are read at every step, and the wrapper's `__getattr__` is slow.
    agents = property(lambda self: self.env.agents)
    agent_selection = property(lambda self: self.env.agent_selection)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def __str__(self) -> str:
        return str(self.env)


class ClauseAECEnv(AECEnv):
    """An Architect, a Navigator and a Curator gather the evidence for one question. Takes the arguments of `Game`.

    ## Actions
    `choice * 10 + cut`. Choice 0 is STOP, which passes the turn. The others are the Architect's ADD and DELETE,
    the Navigator's CONTINUE and BACKTRACK, and the Curator's SELECT. Cut 0 takes all that the cap allows.

    ## Observations
    `observation` holds the budget, the question, the path and one row per choice. `action_mask` marks what is legal.

    ## Rewards
    Shared by the team: minus the price of each action's cost, plus the reward for the context at the end.

    ## Ending
    Terminated when all three pass in a row; truncated after `max_turns` decisions.
    """

    metadata = {"name": "clause_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}  # noqa: RUF012
    agent_selection: str
    infos: dict[str, dict[str, Any]]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.game = Game(**settings)
        self.layout = self.game.layout
        self.possible_agents = list(AGENTS)
        self.action_spaces = {agent: self.game.action_space() for agent in AGENTS}
        self.observation_spaces = {agent: self.game.observation_space() for agent in AGENTS}
        self.state_space = self.game.state_space
        self._random = seeding.np_random()[0]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        if seed is not None:
            self._random = seeding.np_random(seed)[0]
        self.game.reset(self._random, options, seed is not None)
        self.agents = list(AGENTS)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self._publish(0.0, self.game.info(), terminated=False, truncated=False)

    def step(self, action: int | None) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            # All three get a last turn, and the last action must be counted once.
            self.infos = {other: info | NO_COSTS for other, info in self.infos.items()}
            return
        reward, info = self.game.step(action)
        self._cumulative_rewards[agent] = 0.0
        self._publish(reward, info, self.game.episode.terminated, self.game.episode.truncated)
        self._accumulate_rewards()
        if self.render_mode == "human" and self.game.episode.done:
            self.render()

    def _publish(self, reward: float, info: dict[str, Any], terminated: bool, truncated: bool) -> None:
        self.rewards = dict.fromkeys(AGENTS, reward)
        self.terminations = dict.fromkeys(AGENTS, terminated)
        self.truncations = dict.fromkeys(AGENTS, truncated)
        self.infos = {agent: dict(info) for agent in AGENTS}
        if self.game.mask_in_info:
            for number, agent in enumerate(AGENTS):
                self.infos[agent]["action_mask"] = self.game.action_mask(number)
        self.agent_selection = AGENTS[self.game.episode.agent]

    def observe(self, agent: str) -> Any:
        return self.game.observation(AGENTS.index(agent))

    def state(self) -> np.ndarray:
        return self.game.state()

    def render(self) -> str | None:
        return show(self.game.episode, self.render_mode)

    def close(self) -> None:
        pass
