"""A graph's terms, which are its relations, its types and its unnamed classes, and finding them in a question."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np

from clause_env.graph.likeness import likeness_of
from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.ends import Ends
from clause_env.linking.rarity import FUNCTION_WORD_RARITY, rarity
from clause_env.program.steps import NOTHING, Step
from clause_env.text.encoder import Encoder

_ENDING = re.compile("(?<=...)(ing|ed|er|or|e)$")
_STEM_LETTERS = 5
AGAIN = "+"  # After a stem, for its second use.


def stems(text: str) -> list[str]:
    """What "populous" and "population" share, for each word of the text."""
    return [_ENDING.sub("", key)[:_STEM_LETTERS] for key in word_keys(text)]


class Terms:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        names = [relation_words(name) for name in (*graph.relations, *map(graph.name, graph.types))]
        self.type_rows = {kind: row for row, kind in enumerate(graph.types, len(graph.relations))}
        ends, end_kinds, classes = Ends(graph), likeness_of(graph).end_kinds, dict[str, int]()

        def end_row(relation: int) -> int:
            if graph.typing and (row := self.type_rows.get(next(iter(end_kinds(relation)), NOTHING))) is not None:
                return row
            text = ends.texts.get(relation)
            return NOTHING if text is None else classes.setdefault(text, len(names) + len(classes))

        self.end_rows = list(map(end_row, range(2 * len(graph.relations))))  # What each relation leads to.
        self.holder_shares = ends.holder_shares
        # For each class, the relation that most of its nodes have.
        by_share = sorted(range(len(self.end_rows)), key=lambda r: (ends.holder_shares[r], ~r & 1))
        rows = ((self.end_rows[r ^ 1], r) for r in by_share if r ^ 1 not in graph.kinds)
        self.class_relations = {row: relation for row, relation in rows if row >= len(names)}
        self.texts = [*names, *classes]
        self.vectors = encoder.embed(self.texts).astype(np.float32)
        self.named_vectors = self.vectors[: len(names)]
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
        uses = Counter(stems(text))
        found = Counter(row for stem in uses for row in self._rows.get(stem, ()))
        shares = {row: count / len(self.stems[row]) for row, count in found.items()}
        named = {stem for row, share in shares.items() if share == 1 for stem in self.stems[row]}
        return shares, frozenset([*named, *(stem + AGAIN for stem in named if uses[stem] > 1)])


def _content_words(name: str) -> str:
    return " ".join(key for key in word_keys(name) if rarity(key) > FUNCTION_WORD_RARITY) or name
