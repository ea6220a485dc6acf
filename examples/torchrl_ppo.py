"""TorchRL's PPO on the AEC view, with one policy for all three agents: `python -m examples.torchrl_ppo`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pettingzoo
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import Tensor, nn
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from clause_env import ENV_ID, Layout
from examples.command import train_and_score
from examples.network import RowScorer, masked
from examples.scoring import Observation, Policy

TEAM = "team"
BATCH, MINIBATCH, EPOCHS = 1024, 256, 4


class ActingAgent(nn.Module):
    """TorchRL stacks the three agents' observations and marks the one whose turn it is. The network sees that one."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, action_masks: Tensor, acting: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(observations[acting])
        shape = (*acting.shape[:-1], -1)
        return logits.reshape(shape), action_masks[acting].reshape(shape), values.reshape(shape)


def train(
    steps: int,
    seed: int = 0,
    make_network: Callable[[Layout], nn.Module] = RowScorer,
    learning_rate: float = 2e-3,
    **settings: Any,
) -> Policy:
    torch.manual_seed(seed)
    # TorchRL turns each entry of `info` into a tensor.
    game = pettingzoo.make("aec", ENV_ID, numeric_info=True, **settings)
    env = PettingZooWrapper(game, group_map={TEAM: game.possible_agents}, use_mask=True, seed=seed)

    network = make_network(game.unwrapped.layout)
    seen: list[Any] = [(TEAM, "observation", "observation"), (TEAM, "action_mask"), (TEAM, "mask")]
    critic = TensorDictModule(ActingAgent(network), seen, ["_", "_", "state_value"])
    actor = ProbabilisticActor(
        TensorDictModule(ActingAgent(network), seen, ["logits", "mask", "_"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    # The wrapper wants an action for each agent, and plays the acting agent's.
    for_all = TensorDictModule(lambda action: action.expand(env.num_agents), ["action"], [(TEAM, "action")])

    advantage = GAE(gamma=0.97, lmbda=0.9, value_network=critic, deactivate_vmap=True)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(network.parameters(), lr=learning_rate)
    policy = TensorDictSequential(actor, for_all)
    collector = Collector(
        env, policy, frames_per_batch=BATCH, total_frames=steps, auto_register_policy_transforms=False
    )
    for batch in collector:
        batch["next", "reward"] = batch["next", TEAM, "reward"][:, 0]  # All three get the same.
        with torch.no_grad():
            advantage(batch)
        batch = batch.select(*seen, "action", "action_log_prob", "advantage", "value_target")
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(batch)).split(MINIBATCH):
                losses = loss(batch[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimizer.step()
    collector.shutdown()

    @torch.no_grad()
    def greedy_action(observation: Observation) -> int:
        logits, _ = network(torch.as_tensor(observation["observation"])[None])
        return int(masked(logits[0], torch.as_tensor(observation["action_mask"])).argmax())

    return greedy_action


if __name__ == "__main__":
    train_and_score(train)
