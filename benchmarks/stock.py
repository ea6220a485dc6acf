"""Stock RLlib PPO with LC-MAPPO's own network: the same actors and critic, on padded observations."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule

from clause_env.budget import Budget
from clause_env.ragged import starts_of
from clause_env.rules.cuts import CUTS
from clause_env.rules.episode import Episode
from clause_env.rules.moves import AGENTS
from clause_env.rules.observation import STATE_FEATURES
from clause_env.rules.trails import MAX_STEPS
from clause_env.views.features import feature_names
from clause_env.views.turns import STEP_COLUMNS, TurnObserver, Turns, observe
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.actors import Architecture
from clause_rllib.policy.inputs import gather_texts, turn_tensors
from clause_rllib.policy.losses import ActorCritic
from clause_rllib.policy.matcher import NEVER
from clause_rllib.rllib.shipment import Shipment

# An observation is the question's number, the agent and the number of choices, then state, history and rows.
_STATE, _HISTORY = 3, 3 + len(STATE_FEATURES)
_ROWS = _HISTORY + MAX_STEPS * STEP_COLUMNS
_BESIDE_FEATURES = STEP_COLUMNS + 2 + CUTS


class PaddedEnv(gymnasium.Env):
    """Quicker than the Gymnasium view, because the question's vector stays with the network."""

    def __init__(self, config: dict[str, Shipment]) -> None:
        self._workload: Workload = config["workload"].open()
        rules = self._workload.rules
        self._size = _ROWS + rules.max_choices * (len(feature_names(rules)) + _BESIDE_FEATURES)
        self.observation_space = spaces.Box(-np.inf, np.inf, (self._size,))
        self.action_space = spaces.Discrete(rules.max_choices * CUTS)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        while True:
            self._question = int(self.np_random.integers(self._workload.given))
            self._observer = TurnObserver(
                Episode(self._workload.rules, self._workload.queries[self._question], Budget())
            )
            if not self._observer.episode.done:
                return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        episode = self._observer.episode
        episode.step(int(action))
        if episode.done:  # The last observation is read, but means nothing.
            return self._last, self._workload.rewards([self._question], [episode])[0], True, False, {}
        return self._observe(), 0.0, False, False, {}

    def _observe(self) -> np.ndarray:
        turns = observe([self._observer])
        assert turns
        rows = np.column_stack([turns.features, turns.steps, turns.places, turns.quotes])
        head = [self._question, turns.agent[0], turns.counts[0]]
        content = np.concatenate([head, turns.state[0], turns.history.ravel(), rows.ravel()])
        self._last = np.zeros(self._size, np.float32)
        self._last[: len(content)] = content
        return self._last


class SameNetwork(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.network = ActorCritic(Architecture(**self.model_config["architecture"]))
        self._wordings = self.model_config["workload"].open().wordings

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        return {Columns.ACTION_DIST_INPUTS: self._run(batch, with_values=False)[0]}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return dict(zip((Columns.ACTION_DIST_INPUTS, Columns.EMBEDDINGS), self._run(batch, True), strict=True))

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        if embeddings is not None:
            return embeddings
        with torch.no_grad():  # For the advantages.
            return self._run(batch, with_values=True)[1]

    def _run(self, batch: dict[str, Any], with_values: bool) -> tuple[torch.Tensor, Any]:
        flat, actors, cpu = batch[Columns.OBS].numpy(), self.network.actors, torch.device("cpu")
        questions, agent, counts = flat[:, :_STATE].astype(int).T
        table = flat[:, _ROWS:].reshape(len(flat), -1, actors.shape.feature_count + _BESIDE_FEATURES)
        present = np.arange(table.shape[1]) < counts[:, None]
        features, steps, places, quotes = np.split(table[present], [-_BESIDE_FEATURES, -CUTS - 1, -CUTS], axis=1)
        history = flat[:, _HISTORY:_ROWS].reshape(-1, MAX_STEPS, STEP_COLUMNS)
        turns = Turns(agent, flat[:, _STATE:_HISTORY], counts, history, features, steps, places[:, 0], quotes)
        texts, wording = gather_texts([self._wordings[question] for question in questions], cpu)
        inputs = turn_tensors(turns, wording, np.zeros((len(flat), len(AGENTS))), cpu)
        policy = actors(actors.read(texts), inputs)
        logits = torch.full((*present.shape, CUTS), NEVER)
        logits[torch.from_numpy(present)] = policy.choice_logp[:, None] + policy.cut_logp
        if not with_values:
            return logits.flatten(1), None
        latest = torch.arange(len(flat))[:, None].expand(-1, len(AGENTS))
        stopping = torch.from_numpy(starts_of(counts) * CUTS)
        return logits.flatten(1), self.network.critic(inputs, policy, stopping, latest, torch.ones(3)).played[:, 0]


def stock_config(workload: Workload, shape: Architecture) -> PPOConfig:
    shipped = {"workload": Shipment(workload)}
    return (
        PPOConfig()
        .environment(PaddedEnv, env_config=shipped, disable_env_checking=True)
        .rl_module(rl_module_spec=RLModuleSpec(SameNetwork, model_config={"architecture": asdict(shape), **shipped}))
        .training(gamma=1.0, use_kl_loss=False, lr=5e-4, entropy_coeff=0.02)
        .debugging(seed=0, log_level="ERROR", log_sys_usage=False)
    )
