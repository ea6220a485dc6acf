"""The LC-MAPPO loss and the imitation loss."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from clause_rllib.policy.actors import Actors, Architecture, Policy
from clause_rllib.policy.critic import Critic, Values
from clause_rllib.policy.rollouts import Minibatch
from clause_rllib.policy.segments import segment_sum
from clause_rllib.settings import Settings

# Dividing by less would blow the noise of an almost perfect policy up into large updates.
_MIN_ADVANTAGE_SPREAD = 0.1
_MAX_WEIGHT = 2.0


class ActorCritic(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.actors = Actors(shape)
        self.critic = Critic(shape)

    def forward(self, batch: Minibatch, noise: float = 0.0) -> tuple[Policy, Values]:
        policy = self.actors(self.actors.read(batch.texts, noise), batch.turns, noise)
        return policy, self.critic(batch.turns, policy, batch.played, batch.latest, batch.scales)


class Loss(NamedTuple):
    total: Tensor
    policy: Tensor  # PPO's clipped objective, negated.
    critic: Tensor
    entropy: Tensor  # In nats per decision.
    kl: Tensor  # How far the policy has moved since it sampled the batch.


def lambda_returns(signals: Tensor, baseline: Tensor, episode: Tensor, time: Tensor, decay: float) -> Tensor:
    """G_t = r_t + (1 - λ) V_t+1 + λ G_t+1, undiscounted, for each head."""
    longest = int(time.max()) + 1
    values = signals.new_zeros(int(episode.max()) + 1, longest + 1, signals.shape[1])
    values[episode, time] = baseline
    errors = torch.zeros_like(values[:, 1:])
    errors[episode, time] = signals + values[episode, time + 1] - baseline
    clock = torch.arange(longest, device=signals.device)
    weights = (decay ** (clock - clock[:, None]).clamp(min=0)).triu()
    return baseline + (weights @ errors)[episode, time]


def lagrangian_advantage(action_values: Tensor, baseline: Tensor, prices: Tensor) -> Tensor:
    """A = A_task - Σ_k λ_k A_k, where A_h = Q_h(s, a) - Σ_a' π_i(a') Q_h(s, (a_-i, a'))."""
    advantages = action_values - baseline
    return advantages[:, 0] - (prices * advantages[:, 1:]).sum(dim=1)


def clipped_objective(logp: Tensor, old_logp: Tensor, advantage: Tensor, clip: float) -> Tensor:
    ratio = (logp - old_logp).exp()
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


@torch.no_grad()
def with_lag_corrected(batch: Minibatch, actors: Actors) -> Minibatch:
    """For episodes from older weights: PPO stays near the present policy, and weighs each action by π_now / π_then.

    This is decoupled PPO (Hilton, Cobbe and Schulman, 2021).
    """
    logp = actors(actors.read(batch.texts), batch.turns).logp(batch.played)
    return batch._replace(old_logp=logp, weights=(logp - batch.old_logp).exp().clamp(max=_MAX_WEIGHT))


def lc_mappo_loss(policy: Policy, values: Values, batch: Minibatch, settings: Settings, entropy_weight: float) -> Loss:
    returns = lambda_returns(batch.signals, values.baseline, batch.episode, batch.time, settings.trace_decay)
    action_values = values.played.detach() if settings.advantage == "coma" else returns
    advantage = lagrangian_advantage(action_values, values.baseline, batch.prices)
    advantage = (advantage - advantage.mean()) / advantage.std(correction=0).clamp(min=_MIN_ADVANTAGE_SPREAD)

    logp = policy.logp(batch.played)
    policy_loss = -clipped_objective(logp, batch.old_logp, batch.weights * advantage, settings.clip)
    critic_loss = huber_loss(values.played, returns)
    entropy = policy.total_entropy() / len(logp)
    total = policy_loss + critic_loss - entropy_weight * entropy
    return Loss(total, policy_loss, critic_loss, entropy, (batch.old_logp - logp).mean())


def disagreement(policy: Policy, batch: Minibatch) -> Tensor:
    """[turn] -log π(any choice that the teacher accepts)."""
    assert batch.advice is not None
    chances = policy.choice_logp.exp() * batch.advice.sum(dim=1)
    return -segment_sum(chances, batch.turns.owner, len(batch.played)).clamp(min=1e-30).log()


def imitation_loss(policy: Policy, values: Values, batch: Minibatch) -> Tensor:
    """The disagreement with the teacher, the cross-entropy of its cuts, and the critic's loss."""
    assert batch.advice is not None
    owner, count = batch.turns.owner, len(batch.played)
    accepted = batch.advice.sum(dim=1)
    cut_loss = -segment_sum((batch.advice * policy.cut_logp).sum(dim=1), owner, count) / segment_sum(
        accepted, owner, count
    )
    returns = lambda_returns(batch.signals, values.baseline, batch.episode, batch.time, 1.0)
    return (disagreement(policy, batch) + cut_loss).mean() + huber_loss(values.played, returns)
