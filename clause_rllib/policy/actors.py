"""The shared encoder and the three actors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, relu

from clause_env.errors import ClauseError
from clause_env.rules.cuts import CUTS, ILLEGAL
from clause_env.rules.moves import AGENTS
from clause_env.rules.observation import STATE_FEATURES
from clause_rllib.policy.inputs import Texts, TurnTensors
from clause_rllib.policy.matcher import NEVER, Matcher, Reading
from clause_rllib.policy.segments import segment_log_softmax, segment_sum

# Logits per unit of reward, in the priced gain: score - price * cost.
PRICE_SENSITIVITY = 10.0


@dataclass(frozen=True)
class Architecture:
    text_size: int
    feature_count: int
    reads_relations: bool = True  # Documents have no relations to match, and their few questions would be memorised.
    shared_head: bool = False
    hidden: int = 96
    slot_size: int = 64


class Policy(NamedTuple):
    """π(action) = π(choice) π(cut | choice)."""

    choice_logp: Tensor  # [choice]
    cut_logp: Tensor  # [choice, CUTS]
    cut_chances: Tensor  # [choice, CUTS] Kept, because exp is slow on the illegal cuts.
    hidden: Tensor  # [choice, size]

    def logp(self, actions: Tensor) -> Tensor:
        """Of actions given as positions in the flattened [choice, cut] table."""
        return self.choice_logp.index_select(0, actions // CUTS) + self.cut_logp.flatten().index_select(0, actions)

    def total_entropy(self) -> Tensor:
        return -(self.choice_logp.exp() * (self.choice_logp + (self.cut_chances * self.cut_logp).sum(dim=1))).sum()


class Actors(nn.Module):
    """Each agent's head scores the legal choices of its own turns, and the cuts of each."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        size = shape.hidden
        self.matcher = Matcher(shape.text_size, shape.slot_size, size) if shape.reads_relations else None
        self.embed_choice = nn.Linear(shape.feature_count, size)
        self.embed_state = nn.Linear(len(STATE_FEATURES) + len(AGENTS), size)
        self.refine = nn.Linear(size, size)
        self.rivals = nn.Linear(size, size)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(size, size // 2), nn.ReLU(), nn.Linear(size // 2, 1 + CUTS))
            for _ in range(1 if shape.shared_head else len(AGENTS))
        )

    @property
    def device(self) -> torch.device:
        return self.refine.weight.device

    def read(self, texts: Texts, noise: float = 0.0) -> Reading | None:
        return self.matcher.read(texts, noise) if self.matcher else None

    def forward(self, reading: Reading | None, turns: TurnTensors, noise: float = 0.0) -> Policy:
        owner, count = turns.owner, len(turns.agent)
        hidden = self.embed_choice(turns.features) + self.embed_state(agent_state(turns)).index_select(0, owner)
        match = self.matcher(reading, turns, noise) if self.matcher else None
        hidden = relu(hidden + match.hidden) if match else dropout(relu(hidden), noise)
        others = segment_sum(hidden, owner, count) / torch.bincount(owner, minlength=count)[:, None]
        hidden = hidden + relu(self.refine(hidden) + self.rivals(others).index_select(0, owner))

        scores = hidden.new_zeros(len(hidden), 1 + CUTS)
        head_of = turns.agent[owner] % len(self.heads)
        for index, head in enumerate(self.heads):
            rows = (head_of == index).nonzero()[:, 0]
            # In training every head runs, even on no rows: distributed learners wait for each other's gradients.
            if len(rows) or torch.is_grad_enabled():
                scores.index_copy_(0, rows, head(hidden.index_select(0, rows)))

        illegal = turns.quotes == ILLEGAL
        charge = (PRICE_SENSITIVITY * turns.price[owner, None] * turns.quotes).clamp(max=1e4)
        # Softmax is several times as fast across long rows as along short ones.
        cuts = (scores[:, 1:] - charge).masked_fill(illegal, NEVER).T.contiguous()
        cut_logp, cut_chances = cuts.log_softmax(dim=0).T, cuts.softmax(dim=0).T
        gain = scores[:, 0] + (match.score if match else 0) - (cut_chances.detach() * charge).sum(dim=1)
        choice_logp = segment_log_softmax(gain.masked_fill(illegal[:, 0], NEVER), owner, count)
        return Policy(choice_logp, cut_logp, cut_chances, hidden)


def require_finite(value: Tensor) -> None:
    if not value.isfinite():
        raise ClauseError(
            "the loss or the policy is no longer finite. The last checkpoint and the best policy so far are intact; "
            "train again with a lower learning_rate"
        )


def agent_state(turns: TurnTensors) -> Tensor:
    return torch.cat([turns.state, nn.functional.one_hot(turns.agent, len(AGENTS))], dim=1)
