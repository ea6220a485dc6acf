"""Where things lie in the flat observation, for networks that score each choice's row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from clause_env.rules.cuts import CUTS


@dataclass(frozen=True)
class Layout:
    """An observation is a head and then one row per choice. Action `row * cuts + cut` takes a row's choice."""

    head_size: int
    rows: int
    row_size: int  # A row begins with a 1, or is all zeros if the turn has fewer choices.
    cuts: int = CUTS

    @property
    def observation_size(self) -> int:
        return self.head_size + self.rows * self.row_size

    @property
    def action_count(self) -> int:
        return self.rows * self.cuts

    def split(self, observation: Any) -> tuple[Any, Any]:
        """The head `[..., head_size]` and the rows `[..., rows, row_size]` of an array or a tensor."""
        head, rows = observation[..., : self.head_size], observation[..., self.head_size :]
        return head, rows.reshape(*rows.shape[:-1], self.rows, self.row_size)
