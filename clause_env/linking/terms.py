"""A graph's terms, which are its relations and then its types, and finding them in a question."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np

from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.rarity import FUNCTION_WORD_RARITY, rarity
from clause_env.program.steps import NOTHING, Step
from clause_env.text.encoder import Encoder

_ENDING = re.compile("(?<=...)(ing|ed|er|or|e)$")
_STEM_LETTERS = 5


def stems(text: str) -> list[str]:
    """What "populous" and "population" share, for each word of the text."""
    return [_ENDING.sub("", key)[:_STEM_LETTERS] for key in word_keys(text)]


class Terms:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        names = [relation_words(name) for name in (*graph.relations, *map(graph.name, graph.types))]
        self.vectors = encoder.embed(names).astype(np.float32)
        self.type_rows = {kind: row for row, kind in enumerate(graph.types, len(graph.relations))}
        self.words = {key for name in names for key in word_keys(name)}
        self.stems = [frozenset(stems(_content_words(name))) for name in names]
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, own in enumerate(self.stems):
            for stem in own:
                self._rows[stem].append(row)

    def row_of(self, step: Step) -> int | None:
        """That of the step's relation or else of its type, if it has either."""
        return step.relation >> 1 if step.relation != NOTHING else self.type_rows.get(step.kind)

    def knows(self, word: str) -> bool:
        return any(stem in self._rows for stem in stems(word))

    def named_in(self, text: str) -> tuple[dict[int, float], frozenset[str]]:
        """The share of each term's words that the text has, and the stems of the terms that it has in full."""
        found = Counter(row for stem in set(stems(text)) for row in self._rows.get(stem, ()))
        shares = {row: count / len(self.stems[row]) for row, count in found.items()}
        return shares, frozenset(stem for row, share in shares.items() if share == 1 for stem in self.stems[row])


def _content_words(name: str) -> str:
    return " ".join(key for key in word_keys(name) if rarity(key) > FUNCTION_WORD_RARITY) or name
