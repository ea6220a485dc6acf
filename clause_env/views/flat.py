"""Self-contained observations of a fixed size, for policies from outside."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from clause_env.rules.actions import AGENTS, ILLEGAL, Choice, uncut
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.observation import STATE_FEATURES, choice_rows, feature_count, floats, state_row
from clause_env.rules.paths import MAX_HOPS, padded_path
from clause_env.rules.turns import as_table
from clause_env.views.layout import Layout

RELATION_SKETCH = 16
_ONE_HOTS = [floats(*(agent == other for other in AGENTS)) for agent in AGENTS]
_PRESENT = floats(1)


class Flattener:
    def __init__(self, rules: Rules, relation_vectors: np.ndarray) -> None:
        self._sketches = [sketch.tobytes() for sketch in _relation_sketches(relation_vectors)]
        self._question_scale = np.float32(relation_vectors.shape[1] ** 0.5 / 2)
        self.layout = Layout(
            head_size=len(AGENTS) + len(STATE_FEATURES) + relation_vectors.shape[1] + MAX_HOPS * RELATION_SKETCH,
            rows=rules.max_choices,
            row_size=1 + feature_count(rules) + RELATION_SKETCH,
        )

    def observation(self, episode: Episode, agent: int) -> dict[str, np.ndarray]:
        """An agent sees its choices only when it is to act."""
        acting = agent == episode.agent
        parts = self._head(episode, agent)
        if acting and not episode.done:
            parts += self._rows(episode, episode.choices, agent)
        mask = self.action_mask(episode) if acting or episode.done else np.zeros(self.layout.action_count, np.int8)
        return {"observation": _padded(parts, self.layout.observation_size, np.float32), "action_mask": mask}

    def action_mask(self, episode: Episode) -> np.ndarray:
        """The acting agent's legal actions. Once the episode is over, only STOP is unmasked."""
        legal = [_legal_cuts(choice.quotes) for choice in episode.choices] or [_legal_cuts(uncut(0))]
        return _padded(legal, self.layout.action_count, np.int8)

    def state(self, episode: Episode) -> np.ndarray:
        """What the agents see in common, then the mean of each agent's choices."""
        rows = (self._rows(episode, episode.choices_of(agent), agent) for agent in range(len(AGENTS)))
        head = np.frombuffer(b"".join(self._head(episode, episode.agent)), np.float32)
        return np.concatenate([head, *(as_table(own).mean(axis=0) for own in rows)])

    def _head(self, episode: Episode, agent: int) -> list[bytes]:
        path = episode.position.relations if episode.position else ()
        sketches = [self._sketches[relation] for relation in padded_path(path)]
        question = episode.query.wording.pooled * self._question_scale
        return [_ONE_HOTS[agent], state_row(episode), question.tobytes(), *sketches]

    def _rows(self, episode: Episode, choices: list[Choice], agent: int) -> list[bytes]:
        rows, sketches = choice_rows(episode, choices, agent), self._sketches
        return [_PRESENT + row + sketches[choice.last_relation] for row, choice in zip(rows, choices)]  # noqa: B905


def _padded(parts: list[bytes], size: int, dtype: type[np.number]) -> np.ndarray:
    values, content = np.zeros(size, dtype), b"".join(parts)
    values.data.cast("B")[: len(content)] = content
    return values


@lru_cache(maxsize=1 << 14)
def _legal_cuts(quotes: tuple[int, ...]) -> bytes:
    return bytes([quote != ILLEGAL for quote in quotes])


def _relation_sketches(vectors: np.ndarray) -> np.ndarray:
    """A short fixed projection of each relation's name, one per direction. The last row, of zeros, is NO_RELATION."""
    projection = np.random.default_rng(0).standard_normal((vectors.shape[1], 2 * RELATION_SKETCH), np.float32)
    return np.concatenate(
        [(vectors @ projection).reshape(-1, RELATION_SKETCH), np.zeros((1, RELATION_SKETCH), np.float32)]
    )
