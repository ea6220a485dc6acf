"""Matching the question with the program so far, and with each step that could come next."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, relu

from clause_env.program.steps import OPERANDS, OPERATORS, VARIANTS
from clause_env.rules.trails import MAX_STEPS
from clause_rllib.policy.inputs import Texts, TurnTensors

NEVER = -1e9
_GLANCES = 3
_PLACE_WIDTH = 0.7  # In tokens.


class Reading(NamedTuple):
    """What the matcher makes of the texts of some episodes. It does not change while they are played."""

    keys: Tensor  # [wording, token, size]
    values: Tensor  # [wording, token, size]
    whole: Tensor  # [wording, size]
    lengths: Tensor  # [wording]
    terms: Tensor  # [2 * term + 1, hidden] Both directions of each, then zeros for no term.
    kinds: Tensor  # [term + 1, hidden] The same terms as the type that a step asks for or leads to.
    sources: Tensor  # [term + 1, hidden] And as the type that it starts from.
    likeness: Tensor  # [wording * (term + 1), token] The frozen encoder's cosines.


class Match(NamedTuple):
    hidden: Tensor  # [choice, hidden]
    score: Tensor  # [choice]


class Matcher(nn.Module):
    """A decoder: it reads the steps so far, glances at the question's tokens, and says what step they call for.

    It knows terms only by their vectors, so one set of weights serves any graph, and any number of them in a batch.
    """

    def __init__(self, text_size: int, size: int, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(text_size, size)
        self.forwards, self.backwards = (nn.GRU(size, size, batch_first=True) for _ in range(2))
        self.keys, self.values = nn.Linear(3 * size, size), nn.Linear(3 * size, size)
        self.whole = nn.Linear(3 * size, size)
        self.term = nn.Linear(text_size, 5 * hidden, bias=False)
        self.operator, self.variant, self.operand = (
            nn.Embedding(count, hidden) for count in (len(OPERATORS) + 1, len(VARIANTS), len(OPERANDS))
        )
        for table in (self.operator, self.variant, self.operand):
            nn.init.normal_(table.weight, std=0.4)
        self.remember = nn.GRU(hidden, size, batch_first=True)
        self.begin = nn.Linear(size, size)
        self.glance = nn.Linear(2 * size, _GLANCES * size)
        self.nth_glance = nn.Embedding(MAX_STEPS + 1, _GLANCES * size)
        self.avoid = nn.Parameter(torch.linspace(-6, 0, _GLANCES))
        self.think = nn.Linear((_GLANCES + 2) * size, 2 * size)
        self.expect = nn.Linear((_GLANCES + 2) * size, 2 * hidden)
        self.expect_more = nn.Linear(2 * size, 3 * hidden)
        self.nearby = nn.Linear(size, hidden)
        self.cosines = nn.Linear(2 * (_GLANCES + 1), hidden)
        self._scale = text_size**0.5

    def read(self, texts: Texts, noise: float) -> Reading:
        tokens = texts.tokens
        if noise:
            # Losing whole words and single dimensions keeps the match from resting on exact wordings.
            tokens = tokens * (torch.rand_like(tokens[..., :1]) > noise / 5)
        words = dropout(self.project(tokens * self._scale), noise)
        # Turning each text round within its own length keeps the padding last for both directions.
        steps = torch.arange(words.shape[1], device=words.device)
        turned = ((texts.lengths[:, None] - 1 - steps) % words.shape[1])[..., None].expand_as(words)
        backward = self.backwards(words.gather(1, turned))[0].gather(1, turned)
        states = (
            torch.cat([words, self.forwards(words)[0], backward], dim=2) * (steps < texts.lengths[:, None])[..., None]
        )
        vectors = torch.cat([texts.terms, texts.terms.new_zeros(1, texts.terms.shape[1])])
        either_way, ahead, back, kinds, sources = self.term(vectors * self._scale).chunk(5, dim=1)
        kinds, sources = (part * dropout(torch.ones_like(part[:, :1]), noise / 2) for part in (kinds, sources))
        directed = torch.stack([either_way + ahead / 2, either_way + back / 2], dim=1).flatten(0, 1)[:-1]
        likeness = (tokens @ vectors.T).transpose(1, 2).flatten(0, 1)
        whole = self.whole(states.sum(dim=1) / texts.lengths[:, None])
        return Reading(
            self.keys(states), self.values(states), whole, texts.lengths, directed, kinds / 2, sources / 2, likeness
        )

    def forward(self, reading: Reading, turns: TurnTensors, noise: float = 0.0) -> Match:
        wording, stage, history = turns.wording, turns.stage, turns.history
        whole, values = reading.whole[wording], reading.values.index_select(0, wording)
        done = sum(self._embed(reading, history))
        start = self.begin(whole).tanh()
        states = torch.cat([start[:, None], self.remember(done, start[None])[0]], dim=1)
        count = (history[..., 0] < len(OPERATORS)).sum(dim=1)
        state = states[torch.arange(len(count), device=count.device), count]

        # The words that the steps so far account for draw fewer glances.
        covered = relu(self._likeness(reading, wording[:, None, None], history[..., 3:])).amax(dim=(1, 2))
        positions = torch.arange(values.shape[1], device=values.device)
        padding = positions >= reading.lengths[wording, None]
        queries = (self.glance(torch.cat([state, whole], dim=1)) + self.nth_glance(count)).unflatten(1, (_GLANCES, -1))
        logits = (
            queries @ reading.keys.index_select(0, wording).transpose(1, 2) / 4 + self.avoid[:, None] * covered[:, None]
        )
        glances = logits.masked_fill(padding[:, None], NEVER).softmax(dim=2)
        seen = dropout(torch.cat([(glances @ values).flatten(1), state, whole], dim=1), noise / 2)
        thought = self.expect_more(relu(self.think(seen)))
        wanted = thought + nn.functional.pad(self.expect(seen), (0, thought.shape[1] // 3))
        wanted_operator, wanted_term, general = wanted.index_select(0, stage).chunk(3, dim=1)

        operator, term = self._embed(reading, turns.steps)
        likeness = self._likeness(reading, wording[stage, None], turns.steps[:, 3:5])
        glanced = likeness @ glances.transpose(1, 2).index_select(0, stage)
        fresh = (likeness - covered.index_select(0, stage)[:, None]).amax(dim=2, keepdim=True)
        cosines = self.cosines(3 * torch.cat([glanced, fresh], dim=2).flatten(1))

        fit = wanted_operator * operator + wanted_term * term
        rows = (turns.places >= 0).nonzero()[:, 0]
        offsets = positions + 0.5 - (turns.places[rows] * reading.lengths[wording[stage[rows]]])[:, None]
        local = (-((offsets / _PLACE_WIDTH) ** 2)).softmax(dim=1)[:, None] @ values.index_select(0, stage[rows])
        fit = fit.index_add(0, rows, self.nearby(local[:, 0]) * (operator + term).index_select(0, rows))
        source = embedding((turns.steps[:, 5] >> 1) % len(reading.sources), reading.sources)
        return Match(fit + general + cosines + operator + (term + source) / 2, fit.sum(dim=1) / 8)

    def _embed(self, reading: Reading, steps: Tensor) -> tuple[Tensor, Tensor]:
        """What each step does, and to which terms. `embedding` is several times as fast as indexing."""
        operator = self.operator(steps[..., 0]) + self.variant(steps[..., 1]) + self.operand(steps[..., 2])
        relation = embedding(steps[..., 3] % len(reading.terms), reading.terms)
        return operator, relation + embedding((steps[..., 4] >> 1) % len(reading.kinds), reading.kinds)

    def _likeness(self, reading: Reading, wording: Tensor, terms: Tensor) -> Tensor:
        count = len(reading.kinds)
        return embedding(wording * count + (terms >> 1) % count, reading.likeness)
