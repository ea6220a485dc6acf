"""The central critic. It is used only in training."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, relu, softplus

from clause_env.rules.cuts import CUTS
from clause_env.rules.moves import AGENTS
from clause_env.rules.observation import STATE_FEATURES
from clause_rllib.policy.actors import Architecture, Policy, agent_state
from clause_rllib.policy.inputs import TurnTensors
from clause_rllib.policy.segments import segment_sum

HEADS = ("task", "edges", "steps", "tokens")


class Values(NamedTuple):
    """[turn, head]. Costs are in units of their targets."""

    played: Tensor  # Q_h(s, a)
    baseline: Tensor  # Σ_a' π_i(a') Q_h(s, (a_-i, a'))


class MonotonicMixer(nn.Module):
    """Q_h = Σ_i softplus(w_i(s)) q_i + b(s), which never falls when an agent's utility rises."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weights = nn.Linear(size, len(AGENTS) * len(HEADS))
        self.bias = nn.Linear(size, len(HEADS))

    def forward(self, state: Tensor, utilities: Tensor) -> Tensor:
        """`utilities` is [turn, agent, head]."""
        return (softplus(self.weights(state)).view_as(utilities) * utilities).sum(dim=1) + self.bias(state)


class Critic(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        size = shape.hidden // 2
        self.embed_choice = nn.Linear(shape.hidden, size)
        self.embed_state = nn.Linear(len(STATE_FEATURES) + len(AGENTS), size)
        self.central = nn.Linear(2 * size, size)
        self.utility = nn.Linear(size, CUTS * len(HEADS))
        self.mixer = MonotonicMixer(size)

    def forward(self, turns: TurnTensors, policy: Policy, played: Tensor, latest: Tensor, scales: Tensor) -> Values:
        """
        Args:
            played: [turn] The action played, as a position in the flattened [choice, cut] table.
            latest: [turn, agent] The agent's latest turn in the episode up to this one, or -1.
            scales: [agent] The target for the cost that it pays.
        """
        owner, count = turns.owner, len(turns.agent)
        state = self.embed_state(agent_state(turns))
        # The critic reads the shared encoder but does not train it, so an untrained critic cannot undo a warm start.
        hidden = relu(self.embed_choice(policy.hidden.detach()) + state.index_select(0, owner))
        chances = policy.choice_logp.detach().exp()[:, None]
        central = relu(self.central(torch.cat([relu(state), segment_sum(hidden * chances, owner, count)], dim=1)))

        paid = (turns.quotes / scales[turns.agent[owner], None]).clamp(0, 16)
        own_cost = one_hot(turns.agent + 1, len(HEADS))
        taken = self.utility(hidden.index_select(0, played // CUTS)).view(-1, CUTS, len(HEADS))
        own = taken[torch.arange(count), played % CUTS] + paid.flatten()[played, None] * own_cost
        joint = own[latest] * (latest >= 0)[..., None]

        with torch.no_grad():
            weights = policy.cut_chances * chances
            utilities = (self.utility(hidden).view(-1, CUTS, len(HEADS)) * weights[..., None]).flatten(1)
            expected = segment_sum(utilities, owner, count).view(-1, CUTS, len(HEADS)).sum(dim=1)
            expected += segment_sum((paid * weights).sum(dim=1), owner, count)[:, None] * own_cost
            acting = one_hot(turns.agent, len(AGENTS)).bool()[..., None]
            # The mixer is linear in each utility, so mixing the mean is the mean of the mixes.
            baseline = self.mixer(central, torch.where(acting, expected[:, None], joint))
        return Values(self.mixer(central, joint), baseline)
