"""Other libraries' PPO on `world`: the three examples, and each again with its library's own MLP."""

# ruff: noqa: E402
from __future__ import annotations

from clause_rllib.launcher import prepare_environment

prepare_environment()  # Ray reads its settings when it is imported.

import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from torch import Tensor, nn
from torchrl.modules import MLP

from clause_env import Layout
from examples import maskable_ppo, rllib_ppo, torchrl_ppo
from examples.scoring import Policy, random_policy, task_rewards
from experiments.common import HOPS, dataset, difference, report, table

MLP_LEARNING_RATE = 3e-4
LIBRARIES = ("ray", "sb3-contrib", "torchrl", "pettingzoo", "gymnasium")


class RLlibMLP(rllib_ppo.MaskedModule):
    """RLlib's default PPO module, which knows nothing of masks, in the place of the example's network."""

    def setup(self) -> None:
        spec = PPOConfig().get_default_rl_module_spec()
        spec.observation_space, spec.action_space = self.observation_space["observation"], self.action_space
        spec.model_config = PPOConfig().model_config
        self.stock = spec.build()
        self.network = self._logits_and_values  # type: ignore[assignment]

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        batch = {Columns.OBS: observations}
        outputs = self.stock.forward_train(batch)
        return outputs[Columns.ACTION_DIST_INPUTS], self.stock.compute_values(batch, outputs[Columns.EMBEDDINGS])


def rllib_mlp_config(**settings: Any) -> PPOConfig:
    config = rllib_ppo.ppo_config(**settings)
    return config.rl_module(rl_module_spec=RLModuleSpec(RLlibMLP)).training(lr=MLP_LEARNING_RATE)


class TorchRLMLP(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.actor, self.critic = (
            MLP(layout.observation_size, outputs, num_cells=[64, 64]) for outputs in (layout.action_count, 1)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observations), self.critic(observations).squeeze(1)


# Each example's `train`, the steps that take it a few minutes, and the arguments that swap its network for an MLP.
CLIENTS: dict[str, tuple[Callable[..., Policy], int, dict[str, Any]]] = {
    "RLlib PPO": (rllib_ppo.train, 256 * 1024, {"configure": rllib_mlp_config}),
    "MaskablePPO": (maskable_ppo.train, 640 * 1024, {"stock_mlp": True, "learning_rate": MLP_LEARNING_RATE}),
    "TorchRL PPO": (torchrl_ppo.train, 96 * 1024, {"make_network": TorchRLMLP, "learning_rate": MLP_LEARNING_RATE}),
}


def main() -> None:
    world = dataset("world")
    groups = np.array([example.group for example in world.test])

    def percent(policy: Policy) -> np.ndarray:
        return 100 * task_rewards(policy, world, "test")

    def scores(rewards: np.ndarray) -> list[object]:
        return [rewards.mean(), " / ".join(f"{rewards[groups == hop].mean():.1f}" for hop in HOPS)]

    chance = percent(random_policy())
    rows: list[list[object]] = [["Random legal actions", "", 0, 0, *scores(chance), ""]]
    for client, (train, steps, as_mlp) in CLIENTS.items():
        for network, options in (("Row scorer", {}), ("Stock MLP", as_mlp)):
            start = time.perf_counter()
            policy = train(steps, dataset=world, **options)
            seconds, rewards = round(time.perf_counter() - start), percent(policy)
            rows.append([client, network, f"{steps:,}", seconds, *scores(rewards), difference(rewards, chance)])
            print(*rows[-1], flush=True)
    report(
        "clients",
        "Other libraries' PPO on `world`",
        f"Task reward × 100 of greedy actions on all {len(world.test):,} test questions, with the environment's "
        "default observations, rewards and caps. Each row is one seed's last weights; the 95% intervals are over "
        "questions. Seconds include start-up.",
        table(["Client", "Network", "Steps", "Seconds", "Task reward", "1 / 2 / 3 hops", "Over random"], rows),
        f"The MLPs train at a learning rate of {MLP_LEARNING_RATE:g}, and otherwise as the examples do. RLlib's and "
        "Stable-Baselines3's have their default sizes; TorchRL's has two layers of 64.",
        "Versions: " + ", ".join(f"{name} {version(name)}" for name in LIBRARIES) + ".",
    )


if __name__ == "__main__":
    main()
