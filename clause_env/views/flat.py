"""Self-contained observations of a fixed size, for policies from outside."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from clause_env.linking.query import Wording
from clause_env.linking.terms import Terms
from clause_env.program.steps import OPERANDS, OPERATORS, VARIANTS, Step
from clause_env.rules.cuts import ILLEGAL, uncut
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import AGENTS, Move
from clause_env.rules.observation import STATE_FEATURES
from clause_env.views.features import Observer, feature_names, floats, step_codes
from clause_env.views.layout import Layout
from clause_env.views.turns import as_table

TERM_SKETCH, STEPS_SHOWN = 16, 4
_SIZES = (len(OPERATORS), len(VARIANTS), len(OPERANDS))
_STEP_SIZE = sum(_SIZES) + TERM_SKETCH
_ONE_HOTS = [floats(*(agent == other for other in AGENTS)) for agent in AGENTS]
_PRESENT = floats(1)


class Flattener:
    def __init__(self, rules: Rules, terms: Terms) -> None:
        self._sketches = _term_sketches(terms.vectors)
        self._codes, self._steps = step_codes(terms), dict[Step, bytes]()
        self._question_scale = np.float32(terms.vectors.shape[1] ** 0.5 / 2)
        self._question: tuple[Wording | None, bytes] = None, b""  # The latest, packed.
        self.layout = Layout(
            head_size=len(AGENTS) + len(STATE_FEATURES) + terms.vectors.shape[1] + STEPS_SHOWN * _STEP_SIZE,
            rows=rules.max_choices,
            row_size=1 + len(feature_names(rules)) + _STEP_SIZE,
        )

    def observation(self, observer: Observer, agent: int) -> dict[str, np.ndarray]:
        """An agent sees its choices only when it is to act."""
        episode = observer.episode
        parts = self._head(observer, agent)
        if agent == episode.agent and not episode.done:
            parts += self._rows(observer, episode.choices)
        mask = self.action_mask(episode, agent)
        return {"observation": _padded(parts, self.layout.observation_size, np.float32), "action_mask": mask}

    def action_mask(self, episode: Episode, agent: int) -> np.ndarray:
        """Only the acting agent has legal actions. Once the episode is over, STOP is unmasked for all."""
        if agent != episode.agent and not episode.done:
            return np.zeros(self.layout.action_count, np.int8)
        legal = [_legal_cuts(choice.quotes) for choice in episode.choices] or [_legal_cuts(uncut(0))]
        return _padded(legal, self.layout.action_count, np.int8)

    def state(self, observer: Observer) -> np.ndarray:
        """What the agents see in common, then the mean of each agent's choices."""
        episode = observer.episode
        rows = (self._rows(observer, episode.choices_of(agent)) for agent in range(len(AGENTS)))
        head = np.frombuffer(b"".join(self._head(observer, episode.agent)), np.float32)
        return np.concatenate([head, *(as_table(own).mean(axis=0) for own in rows)])

    def _head(self, observer: Observer, agent: int) -> list[bytes]:
        here = observer.episode.position
        steps, wording = here.steps[-STEPS_SHOWN:] if here else (), observer.episode.query.wording
        if wording is not self._question[0]:
            self._question = wording, (wording.pooled * self._question_scale).tobytes()
        padding = bytes(4 * _STEP_SIZE * (STEPS_SHOWN - len(steps)))
        return [_ONE_HOTS[agent], observer.state(), self._question[1], *map(self._step, steps), padding]

    def _rows(self, observer: Observer, moves: list[Move]) -> list[bytes]:
        rows, known = observer.rows(moves), self._steps.get
        return [_PRESENT + row + (known(m.step) or self._step(m.step)) for row, m in zip(rows, moves)]  # noqa: B905

    def _step(self, step: Step) -> bytes:
        """Its operator, variant and operand, one-hot, then a sketch of its relation or else its type."""
        if (packed := self._steps.get(step)) is None:
            code = self._codes[step]
            flags = [number == index for number, size in zip(code[:3], _SIZES, strict=True) for index in range(size)]
            packed = floats(*flags, *self._sketches[code.relation if code.relation >= 0 else code.kind])
            self._steps[step] = packed
        return packed


def _padded(parts: list[bytes], size: int, dtype: type[np.number]) -> np.ndarray:
    values, content = np.zeros(size, dtype), b"".join(parts)
    values.data.cast("B")[: len(content)] = content
    return values


@lru_cache(maxsize=1 << 14)
def _legal_cuts(quotes: tuple[int, ...]) -> bytes:
    return bytes([quote != ILLEGAL for quote in quotes])


def _term_sketches(vectors: np.ndarray) -> np.ndarray:
    """A short fixed projection of each term's name, one per direction. The last row, of zeros, is for no term."""
    projection = np.random.default_rng(0).standard_normal((vectors.shape[1], 2 * TERM_SKETCH), np.float32)
    return np.concatenate([(vectors @ projection).reshape(-1, TERM_SKETCH), np.zeros((1, TERM_SKETCH), np.float32)])
