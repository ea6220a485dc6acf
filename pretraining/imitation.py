"""Teaching the encoder and the policy together, from the teachers' episodes on many graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from clause_env.budget import DEFAULT_TARGETS
from clause_env.rules.observation import CHOICE_FEATURES
from clause_rllib.learning.warm_start import as_tensors
from clause_rllib.policy.actors import Architecture, Policy, require_finite
from clause_rllib.policy.losses import ActorCritic, imitation_loss
from clause_rllib.policy.rollouts import Minibatch, with_texts
from clause_rllib.policy.segments import segment_sum
from pretraining.curriculum import batches
from pretraining.lessons import Visit
from pretraining.tuning import TunedEncoder, ranking_loss

_HIDDEN, _SLOT_SIZE = 160, 128
_POLICY_RATE, _ENCODER_RATE, _RISING_SHARE, _WEIGHT_DECAY = 1.5e-3, 1e-4, 0.04, 0.02
_NOISE, _RANKING_WEIGHT = 0.1, 0.2
# The lessons were made with the encoder as it was at first, so the policy must not rely on its scores.
_STALE = [CHOICE_FEATURES.index(name) for name in ("relation_score", "kind_score")]


class Student:
    def __init__(self, encoder: str, device: torch.device) -> None:
        self.encoder = TunedEncoder(encoder).to(device)
        size = self.encoder.model.get_embedding_dimension()
        self.network = ActorCritic(Architecture(size, len(CHOICE_FEATURES), hidden=_HIDDEN, slot_size=_SLOT_SIZE))
        self.network.to(device).actors.embed_choice.weight.data[:, _STALE] = 0
        tuned = {name: weight for name, weight in self.encoder.named_parameters() if weight.requires_grad}
        self._weights = [dict(self.network.named_parameters()), tuned]
        groups = [{"params": list(group.values())} for group in self._weights]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def state(self) -> dict[str, Any]:
        return {"weights": self._weights, "optimiser": self._optimiser.state_dict()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(as_tensors(state["weights"][0]))
        self.encoder.load_state_dict(as_tensors(state["weights"][1]), strict=False)
        self._optimiser.load_state_dict(as_tensors(state["optimiser"]))

    def learn(self, visits: Sequence[Visit], seed: int, progress: float) -> float:
        """One pass. Returns the share of its episodes in which it agreed with the teacher at every turn."""
        for group, rate in zip(self._optimiser.param_groups, (_POLICY_RATE, _ENCODER_RATE), strict=True):
            group["lr"] = rate * min(progress / _RISING_SHARE, (1 - progress) / (1 - _RISING_SHARE))
        torch.manual_seed(seed)
        agreed = []
        for lesson in batches(visits, seed):
            loss, agreement = self._judged(lesson, _NOISE)
            self._optimiser.zero_grad()
            loss.backward()
            for weights in self._weights:
                require_finite(torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True))
            self._optimiser.step()
            agreed.append(agreement)
        return torch.cat(agreed).mean().item()

    @torch.no_grad()
    def agreement(self, visits: Sequence[Visit]) -> float:
        return torch.cat([self._judged(lesson, 0.0)[1] for lesson in batches(visits, 0)]).mean().item()

    def _judged(self, lesson: Visit, noise: float) -> tuple[Tensor, Tensor]:
        texts, numbers = self.encoder(lesson.texts)
        batch = with_texts(lesson.rollout, texts, numbers, DEFAULT_TARGETS)
        batch.turns.features[:, _STALE] = 0
        policy, values = self.network(batch, noise)
        loss = imitation_loss(policy, values, batch) + _RANKING_WEIGHT * ranking_loss(batch, numbers)
        return loss, _agreed(policy, batch)


def _agreed(policy: Policy, batch: Minibatch) -> Tensor:
    """[episode] Whether the teacher accepts its likeliest choice at every turn."""
    assert batch.advice is not None
    logp, owner = policy.choice_logp.detach(), batch.turns.owner
    best = logp.new_zeros(len(batch.played)).scatter_reduce_(0, owner, logp, "amax", include_self=False)
    refused = (logp == best[owner]) & (batch.advice.sum(dim=1) == 0)
    return (segment_sum(refused.float(), batch.episode[owner], int(batch.episode.max()) + 1) == 0).float()
