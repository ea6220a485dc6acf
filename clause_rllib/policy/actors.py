"""The shared encoder and the three actors."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, pad, relu
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from clause_env.errors import ClauseError
from clause_env.rules.actions import AGENTS, CUTS, ILLEGAL
from clause_env.rules.observation import STATE_FEATURES
from clause_env.rules.paths import MAX_HOPS, NO_RELATION
from clause_rllib.policy.inputs import Texts, TurnTensors, to_tensor
from clause_rllib.policy.segments import segment_log_softmax, segment_sum

# Logits per unit of reward, in the priced gain: score - price * cost.
PRICE_SENSITIVITY = 10.0
NEVER = -1e9
_SLOTS = MAX_HOPS + 1


@dataclass(frozen=True)
class Architecture:
    text_size: int
    feature_count: int
    reads_relations: bool = True  # Documents have no relations to match, and their few questions would be memorised.
    shared_head: bool = False
    hidden: int = 96
    slot_size: int = 64


@dataclass
class Reading:
    """What the encoder makes of the texts of some episodes, and the paths that it has matched with them so far."""

    slots: Tensor  # [wording, slot, size] What the question asks for at each hop.
    relations: Tensor  # [directed relation + 2, size] Then "the path ends here", then zeros for NO_RELATION.
    matches: Tensor  # [pair, hidden], with room to grow.
    pairs: dict[bytes, int] = field(default_factory=dict)  # Of a wording and a path.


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


class PathMatcher(nn.Module):
    """Attends over the question's tokens once per hop, and compares the result with a path's relations."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        size = shape.slot_size
        self.project = nn.Linear(shape.text_size, size)
        self.sequence = nn.GRU(size, size, batch_first=True, bidirectional=True)
        self.attend = nn.Linear(2 * size, _SLOTS)
        self.word_value = nn.Linear(size, size)
        self.context_value = nn.Linear(2 * size, size)
        self.whole_value = nn.Linear(2 * size, _SLOTS * size)
        self.relation = nn.Linear(shape.text_size, 3 * size)
        self.end = nn.Parameter(torch.randn(1, size) / 2)
        self.combine = nn.Linear(4 * size, shape.hidden)
        self.depth = nn.Embedding(_SLOTS, shape.hidden)
        nn.init.normal_(self.depth.weight, std=0.1)
        self._scale = shape.text_size**0.5

    def read(self, texts: Texts, noise: float) -> Reading:
        tokens = texts.tokens * self._scale
        if noise:
            # Losing whole words and single dimensions keeps the match from resting on exact wordings.
            tokens = dropout(tokens * (torch.rand_like(tokens[..., :1]) > noise / 3), noise)
        words = self.project(tokens)
        packed = pack_padded_sequence(words, texts.lengths, batch_first=True, enforce_sorted=False)
        states = pad_packed_sequence(self.sequence(packed)[0], batch_first=True)[0]
        lengths = texts.lengths.to(states.device)[:, None]
        padding = torch.arange(states.shape[1], device=states.device) >= lengths
        attention = self.attend(states).masked_fill(padding[..., None], NEVER).softmax(dim=1).transpose(1, 2)
        slots = self.word_value(attention @ words) + self.context_value(attention @ states)
        slots = slots + self.whole_value(states.sum(dim=1) / lengths).view_as(slots)
        either_way, ahead, back = self.relation(texts.relations * self._scale).chunk(3, dim=1)
        directed = torch.stack([either_way + ahead / 2, either_way + back / 2], dim=1).flatten(0, 1)
        relations = torch.cat([directed, self.end, torch.zeros_like(self.end)])
        return Reading(slots, relations, slots.new_empty(0, self.combine.out_features))

    def forward(self, reading: Reading, wording: Tensor, paths: Tensor) -> Tensor:
        """The same path comes up turn after turn, so each distinct pair is matched once."""
        pairs, known = reading.pairs, len(reading.pairs)
        asked = torch.cat([wording[:, None], paths], dim=1).cpu().numpy()
        keys = asked.view(f"V{asked.shape[1] * asked.itemsize}").ravel().tolist()
        found = np.array([pairs.setdefault(key, len(pairs)) for key in keys])
        if (count := len(pairs)) > known:
            latest = np.frombuffer(b"".join(islice(reversed(pairs), count - known)), asked.dtype)
            fresh = to_tensor(latest.reshape(count - known, -1)[::-1].copy(), paths.device)
            if count > len(reading.matches):
                reading.matches = pad(reading.matches, (0, 0, 0, count))
            reading.matches[known:count] = self._match(reading, fresh[:, 0], fresh[:, 1:])
        return reading.matches.index_select(0, to_tensor(found, paths.device))

    def _match(self, reading: Reading, wording: Tensor, paths: Tensor) -> Tensor:
        hops = (paths != NO_RELATION).sum(dim=1)
        # `embedding` is several times as fast as indexing, forwards and backwards.
        slots, first = reading.slots.flatten(0, 1), _SLOTS * wording
        last = (hops - 1) % MAX_HOPS
        hop_slots = embedding(first[:, None] + torch.arange(MAX_HOPS, device=paths.device), slots)
        rows = paths % len(reading.relations)  # NO_RELATION is the last.
        walked = embedding(rows, reading.relations)
        last_walked = embedding(rows.gather(1, last[:, None])[:, 0], reading.relations)
        parts = [
            (hop_slots * walked).sum(dim=1),
            embedding(first + last, slots) * last_walked,
            embedding(first + hops, slots) * self.end,
            last_walked,
        ]
        return self.combine(torch.cat(parts, dim=1)) + self.depth(hops)


class Actors(nn.Module):
    """Each agent's head scores the legal choices of its own turns, and the cuts of each."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        size = shape.hidden
        self.paths = PathMatcher(shape) if shape.reads_relations else None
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
        return self.paths.read(texts, noise) if self.paths else None

    def forward(self, reading: Reading | None, turns: TurnTensors, noise: float = 0.0) -> Policy:
        owner, count = turns.owner, len(turns.agent)
        hidden = self.embed_choice(turns.features) + self.embed_state(agent_state(turns)).index_select(0, owner)
        if self.paths:
            hidden = hidden + self.paths(reading, turns.wording[owner], turns.relations)
        hidden = relu(hidden) if self.paths or not noise else dropout(relu(hidden), noise)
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
        gain = scores[:, 0] - (cut_chances.detach() * charge).sum(dim=1)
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
