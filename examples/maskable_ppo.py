"""sb3-contrib's MaskablePPO on the Gymnasium view: `python -m examples.maskable_ppo`."""

from __future__ import annotations

from typing import Any

import gymnasium
import torch
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import Tensor, nn

from clause_env import ENV_ID, Layout
from examples.command import train_and_score
from examples.network import RowScorer
from examples.scoring import Policy


class Extractor(RowScorer):
    """`RowScorer`, with the methods that Stable-Baselines3 calls when it needs only one of the outputs."""

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class RowPolicy(MaskableActorCriticPolicy):
    def __init__(self, *arguments: Any, layout: Layout, **options: Any) -> None:
        self.layout = layout
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.add_module("mlp_extractor", Extractor(self.layout))
        # The extractor already gives logits and values.
        self.add_module("action_net", nn.Identity())
        self.add_module("value_net", nn.Unflatten(0, (-1, 1)))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


def make_env(**settings: Any) -> gymnasium.Env:
    """MaskablePPO gets the masks from the environment's `action_masks()`, so the observation can do without them."""
    env: Any = gymnasium.make(ENV_ID, strict=True, **settings)
    return TransformObservation(env, lambda seen: seen["observation"], env.observation_space["observation"])


def train(steps: int, seed: int = 0, stock_mlp: bool = False, learning_rate: float = 2e-3, **settings: Any) -> Policy:
    envs = DummyVecEnv([lambda: make_env(**settings)] * 16)
    model = MaskablePPO(
        "MlpPolicy" if stock_mlp else RowPolicy,
        envs,
        policy_kwargs=None if stock_mlp else {"layout": envs.get_attr("layout")[0]},
        n_steps=64,
        batch_size=256,
        n_epochs=4,
        learning_rate=learning_rate,
        gamma=0.97,
        gae_lambda=0.9,
        ent_coef=0.02,
        seed=seed,
    ).learn(steps)
    return lambda seen: model.predict(seen["observation"], action_masks=seen["action_mask"], deterministic=True)[0]


if __name__ == "__main__":
    train_and_score(train)
