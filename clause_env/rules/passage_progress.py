"""How each passage and sentence stands to what an episode has opened and chosen so far."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from clause_env.graph.store import Graph
from clause_env.linking.text_scores import TIES, TextScores
from clause_env.rules.trails import Trail

_OF_WALKS = (
    "opened", "others_opened", "words_only_here", "scarce_words", *(f"{tie}_to_opened" for tie in TIES),
)  # fmt: skip
_OF_PICKS = (
    "picks_here", "picks_elsewhere", "words_not_yet_chosen",
    "mentions_a_pick", "has_title_of_a_pick", "mentioned_by_a_pick", "title_in_a_pick",
)  # fmt: skip
PROGRESS_FEATURES = (*_OF_WALKS, *_OF_PICKS)
_ROW_BYTES = 4 * len(PROGRESS_FEATURES)


class TextProgress:
    """Each half of the features is worked out again only after a walk or a pick has changed it."""

    def __init__(self, graph: Graph, scores: TextScores) -> None:
        self._graph, self._scores = graph, scores
        self._table = np.zeros((len(PROGRESS_FEATURES), len(scores.home)), np.float32)
        self._packed = b""
        self._walks = self._sentences = -1

    def rows(self, nodes: Iterable[int | None], pool: list[Trail], chosen: Collection[int]) -> list[bytes]:
        """The packed features of each node, and zeros for None."""
        if (self._walks, self._sentences) != (len(pool), len(chosen)):
            self._update(pool, chosen)
        rows, packed, blank = self._scores.rows, self._packed, bytes(_ROW_BYTES)
        return [blank if n is None else packed[(at := _ROW_BYTES * rows[n]) : at + _ROW_BYTES] for n in nodes]

    def _update(self, pool: list[Trail], chosen: Collection[int]) -> None:
        rows, position = self._scores.rows, self._graph.position
        if self._walks != len(pool):
            reached = {rows[end] for trail in pool for end in trail.ends if position(end) >= 0}
            self._table[: len(_OF_WALKS)] = _opened(self._scores, list(reached))
        if self._sentences != len(chosen):
            self._table[len(_OF_WALKS) :] = _picked(self._scores, [rows[node] for node in chosen])
        self._walks, self._sentences, self._packed = len(pool), len(chosen), self._table.T.tobytes()


def _opened(scores: TextScores, reached: list[int]) -> np.ndarray:
    home, matches = scores.home, scores.matches
    passages = np.array(list(set(home.take(reached).tolist())), int)
    elsewhere = home[:, None] != passages
    others = elsewhere.sum(axis=1)
    unmatched_elsewhere = matches * ~(elsewhere @ (matches.take(passages, axis=0) > 0))
    scarce = (matches.take(reached, axis=0) > 0).sum(axis=0) <= 1
    columns = [
        others < len(passages),  # Its passage has been walked into.
        others / 2,
        3 * unmatched_elsewhere.sum(axis=1),  # Its words of the question that no other open passage has.
        3 * (matches @ scarce),  # Those that at most one reached sentence has.
    ]
    strongest_ties = scores.ties.take(passages, axis=0).max(axis=0, initial=0)
    return np.concatenate([columns, strongest_ties])


def _picked(scores: TextScores, picked: list[int]) -> np.ndarray:
    home, matches = scores.home, scores.matches
    homes, links = home.take(picked), scores.ties[:, :2]
    picks = np.bincount(homes, minlength=len(links)).take(home) / 2
    columns = [
        picks,  # From its passage.
        len(picked) / 2 - picks,
        3 * (matches @ ~matches.take(picked, axis=0).any(axis=0)),  # Its words of the question that the context lacks.
    ]
    cites_a_pick = links[homes].max(axis=0, initial=0)
    cited_by_a_pick = links[:, :, picked].max(axis=2, initial=0).take(home, axis=0).T
    return np.concatenate([columns, cites_a_pick, cited_by_a_pick])
