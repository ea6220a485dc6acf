"""RLlib's stock PPO on the AEC view, with one policy for all three agents: `python -m examples.rllib_ppo`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pettingzoo
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env

from clause_env import ENV_ID
from clause_rllib import ray_session
from examples.command import train_and_score
from examples.network import RowScorer, masked
from examples.scoring import Observation, Policy

TEAM = "team"


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.network = RowScorer(self.model_config["layout"], self.model_config["hidden"])

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        logits, _ = self.network(batch[Columns.OBS]["observation"])
        return {Columns.ACTION_DIST_INPUTS: masked(logits, batch[Columns.OBS]["action_mask"])}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        logits, values = self.network(batch[Columns.OBS]["observation"])
        # The learner hands the "embeddings" back to `compute_values`, which saves a second pass.
        return {
            Columns.ACTION_DIST_INPUTS: masked(logits, batch[Columns.OBS]["action_mask"]),
            Columns.EMBEDDINGS: values,
        }

    def compute_values(self, batch: dict[str, Any], embeddings: torch.Tensor | None = None) -> torch.Tensor:
        return self.network(batch[Columns.OBS]["observation"])[1] if embeddings is None else embeddings


class SeededOnce(PettingZooEnv):
    """With complete episodes, RLlib passes the same seed for every batch, which would repeat the same questions."""

    seeded = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        first, self.seeded = not self.seeded, self.seeded or seed is not None
        return super().reset(seed=seed if first else None, options=options)


def make_env(settings: dict[str, Any]) -> PettingZooEnv:
    return SeededOnce(pettingzoo.make("aec", ENV_ID, **settings))


def ppo_config(hidden: int = 64, **settings: Any) -> PPOConfig:
    """`settings` are the environment's arguments. Call this, and build the algorithm, inside `ray_session()`."""
    register_env(ENV_ID, make_env)
    layout = pettingzoo.make("aec", ENV_ID, **settings).unwrapped.layout
    return (
        PPOConfig()
        .environment(ENV_ID, env_config=settings, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={TEAM}, policy_mapping_fn=lambda *_, **__: TEAM)
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"layout": layout, "hidden": hidden}))
        .training(
            train_batch_size_per_learner=1024,
            minibatch_size=256,
            num_epochs=4,
            lr=2e-3,
            gamma=0.97,
            lambda_=0.9,
            clip_param=0.2,
            entropy_coeff=0.02,
            use_kl_loss=False,
            grad_clip=0.5,
        )
        .debugging(log_level="ERROR", log_sys_usage=False)
    )


def greedy_actions(module: TorchRLModule, observation: Observation) -> np.ndarray:
    """The likeliest legal action for one observation, or one for each row of a stacked batch."""
    device = next(module.parameters()).device
    batch = {key: torch.as_tensor(np.atleast_2d(value), device=device) for key, value in observation.items()}
    logits = module.forward_inference({Columns.OBS: batch})[Columns.ACTION_DIST_INPUTS]
    return logits.argmax(dim=1).cpu().numpy().reshape(observation["action_mask"].shape[:-1])


def train(steps: int, seed: int = 0, configure: Callable[..., PPOConfig] = ppo_config, **settings: Any) -> Policy:
    with ray_session():
        algorithm = configure(**settings).debugging(seed=seed).build_algo()
        try:
            while algorithm.train()["num_env_steps_sampled_lifetime"] < steps:
                pass
            return partial(greedy_actions, algorithm.get_module(TEAM))
        finally:
            algorithm.stop()


if __name__ == "__main__":
    train_and_score(train)
