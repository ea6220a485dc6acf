"""The small network that all three examples train."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from clause_env import Layout

ILLEGAL_LOGIT = -1e9  # Finite, so that entropies and KL divergences stay finite too.


def masked(logits: Tensor, action_mask: Tensor) -> Tensor:
    return logits.masked_fill(action_mask == 0, ILLEGAL_LOGIT)


class RowScorer(nn.Module):
    """Scores every choice's row against the head with the same weights, because the rows' order means nothing."""

    def __init__(self, layout: Layout, hidden: int = 64) -> None:
        super().__init__()
        self.layout = layout
        self.read_head = nn.Sequential(nn.Linear(layout.head_size, hidden), nn.LayerNorm(hidden), nn.ReLU())
        self.wanted = nn.Linear(hidden, hidden)
        self.offered = nn.Linear(layout.row_size, hidden)
        self.read_row = nn.Linear(layout.row_size, hidden)
        self.combine = nn.Sequential(nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.score_cuts = nn.Linear(hidden, layout.cuts)
        self.value = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits `[batch, action]` and values `[batch]`."""
        head, rows = self.layout.split(observations)
        situation = self.read_head(head)
        # Most rows are padding, so only the others are computed.
        turn, row = rows[..., 0].nonzero(as_tuple=True)
        present = rows[turn, row]
        # The product lets the question and the path so far say which relation they want.
        choices = self.combine(self.read_row(present) + self.offered(present) * self.wanted(situation)[turn])
        logits = rows.new_zeros(*rows.shape[:2], self.layout.cuts).index_put((turn, row), self.score_cuts(choices))
        counts = rows[..., :1].sum(dim=1).clamp(min=1)
        mean_choice = torch.zeros_like(situation).index_add(0, turn, choices) / counts
        return logits.flatten(1), self.value(torch.cat([situation, mean_choice], dim=1)).squeeze(1)
