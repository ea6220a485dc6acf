"""The words that some passages and their sentences share with a question and with each other."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from clause_env.graph.names import split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.rarity import rarity
from clause_env.linking.words import Words
from clause_env.ragged import spans, starts_of

_FUNCTION_WORD_RARITY = 1.8
_BM25_SATURATION, _BM25_LENGTH_WEIGHT = 1.5, 0.75
_ALL = slice(None)
_YEAR = re.compile(r"\b(1\d|20)\d\d\b")


def _weight(key: str) -> float:
    return max(rarity(key) - _FUNCTION_WORD_RARITY, 0.01)


class Lexicon:
    """What is known of the texts of some sorted nodes before any question. Its arrays follow their order."""

    def __init__(self, graph: Graph, nodes: np.ndarray) -> None:
        texts = graph.node_names.take(nodes).to_pylist()
        self.nodes, self.words = nodes, Words.of(texts)
        self.characters = np.array([len(text) for text in texts])
        self.has_year = np.array([_YEAR.search(text) is not None for text in texts])
        passages = np.flatnonzero(graph.positions()[nodes] < 0).tolist()
        self.title_lengths = np.zeros(len(texts), int)  # In words, without a qualifier.
        self.title_lengths[passages] = [len(word_keys(without_qualifier(texts[at]))) for at in passages]
        self._keys = list(self.words.numbers)
        self._weights = np.zeros(len(self._keys), np.float32)

    def weights(self, ids: np.ndarray) -> np.ndarray:
        """Each word's rarity, which is looked up when it is first needed."""
        if unknown := ids[self._weights[ids] == 0].tolist():
            self._weights[unknown] = [_weight(self._keys[word]) for word in unknown]
        return self._weights[ids]


class Overlap:
    """The rows are `count` passages, then their sentences.

    A passage's text is its name and all its sentences. A sentence's text is its passage's title and its own words.
    """

    def __init__(self, lexicon: Lexicon, question: str, nodes: np.ndarray, home: np.ndarray, count: int) -> None:
        self._home, self._count = home, count
        entries = lexicon.nodes.searchsorted(nodes)
        self.characters, self.has_year = lexicon.characters[entries], lexicon.has_year[entries]
        # Each word of the rows in reading order, with its row and whether it is part of a title.
        order, bounds = home.argsort(kind="stable"), lexicon.words.bounds
        in_order = entries[order]
        lengths = bounds[in_order + 1] - bounds[in_order]
        vocabulary, self._words = np.unique(lexicon.words.ids[spans(bounds[in_order], lengths)], return_inverse=True)
        self._rows = order.repeat(lengths)
        self._first, self._length = np.empty((2, len(nodes)), int)
        self._first[order], self._length[order] = starts_of(lengths), lengths
        self._title_length = lexicon.title_lengths[entries[:count]]
        self._in_title = spans(self._first[:count], self._title_length)
        self._read_question(lexicon, question, vocabulary)
        self._tabulate_links(lexicon, vocabulary)

    def _read_question(self, lexicon: Lexicon, question: str, vocabulary: np.ndarray) -> None:
        words = split_words(question)
        columns = {key: column for column, key in enumerate(dict.fromkeys(word.key for word in words))}
        self._asked, size = [columns[word.key] for word in words], len(columns)
        self.capitalised = np.zeros(size, np.float32)
        self.capitalised[[columns[word.key] for word in words[1:] if not question[word.start].islower()]] = 1
        ids = np.array([lexicon.words.numbers.get(key, -1) for key in columns], int)
        _, here, asked = np.intersect1d(vocabulary, ids, return_indices=True)
        self._column = np.full(len(vocabulary), size)  # Of each word of the vocabulary; `size` if it is not asked.
        self._column[here] = asked

        self._word_columns = self._column[self._words]

        def counts(rows: np.ndarray, height: int, among: np.ndarray | slice = _ALL) -> np.ndarray:
            cells = rows[among] * (size + 1) + self._word_columns[among]
            return np.bincount(cells, minlength=height * (size + 1)).reshape(height, size + 1)[:, :size]

        own, whole = counts(self._rows, len(self._home)), counts(self._home[self._rows], self._count)
        titles = counts(self._rows, self._count, self._in_title)
        self._frequencies = np.concatenate([whole, (own + titles[self._home])[self._count :]])
        own[: self._count] = whole

        weights = np.array([_weight(key) for key in columns], np.float32)
        shares = weights / max(weights.sum(), 1e-6)
        self.own_matches, self.title_matches = (own > 0) * shares, (titles > 0) * shares
        self.matches = np.maximum(self.own_matches, self.title_matches[self._home])

    def _tabulate_links(self, lexicon: Lexicon, vocabulary: np.ndarray) -> None:
        """Which rows hold which words, for the only words that can tie two passages: those of titles, or of several."""
        count, rows, words = self._count, self._rows, self._words
        in_passage = np.zeros((count, len(vocabulary)), bool)
        in_passage[self._home[rows], words] = True
        holders = in_passage.sum(axis=0)
        linking = holders > 1
        linking[words[self._in_title]] = True
        columns, kept = linking.cumsum() - 1, linking[words]
        self._holders, self._weights = holders[linking], lexicon.weights(vocabulary[linking])
        self._is_asked = self._column[linking] < len(self.capitalised)
        self._held = np.zeros((len(self._home), len(self._weights)), np.float32)
        self._held[rows[kept], columns[words[kept]]] = 1
        self._held[:count] = in_passage[:, linking]
        titles = np.zeros((count, len(self._weights)), np.float32)
        titles[rows[self._in_title], columns[words[self._in_title]]] = 1
        titles *= self._weights
        self._title_shares = titles / np.maximum(titles.sum(axis=1, keepdims=True), 1e-6)

    def bm25(self, part: slice) -> np.ndarray:
        """Of these rows among themselves."""
        count, home = self._count, self._home
        lengths = np.concatenate([np.bincount(home, self._length), (self._length + self._title_length[home])[count:]])
        lengths, frequencies = np.maximum(lengths[part], 1), self._frequencies[part]
        idf = np.log((len(lengths) + 1) / np.maximum((frequencies > 0).sum(axis=0), 1))
        damping = _BM25_SATURATION * (1 - _BM25_LENGTH_WEIGHT + _BM25_LENGTH_WEIGHT * lengths / lengths.mean())
        gains = frequencies * (_BM25_SATURATION + 1) / (damping[:, None] + frequencies)
        # Not a matrix product, whose rounding differs from row to row and would break ties.
        return (gains * (idf * np.bincount(self._asked, minlength=len(idf)))).sum(axis=1)

    def word_pairs(self) -> np.ndarray:
        """[row] How many of the question's pairs of neighbouring words its text has."""
        count, home, rows, columns = self._count, self._home, self._rows, self._word_columns
        pairs = list(set(pairwise(self._asked)))
        numbers = np.full((len(self.capitalised) + 1,) * 2, len(pairs))  # The last number is for all other pairs.
        numbers[[first for first, _ in pairs], [second for _, second in pairs]] = range(len(pairs))
        met = numbers[columns[:-1], columns[1:]]
        at = np.flatnonzero(met < len(pairs))
        met, first, second = met[at], rows[at], rows[at + 1]

        found = np.zeros((len(home), len(pairs) + 1), bool)
        in_title = (first < count) & (at + 1 - self._first[first] < self._title_length[home[first]])
        found[first[in_title], met[in_title]] = True
        found = found[home]  # Every row's text begins with its title.
        for row, within in ((first, first == second), (home[first], home[first] == home[second])):
            found[row[within], met[within]] = True
        # The title's last word and a sentence's first are neighbours too.
        seams = count + np.flatnonzero((self._length * self._title_length[home])[count:])
        title_ends = (self._first[:count] + self._title_length - 1)[home[seams]]
        found[seams, numbers[columns[title_ends], columns[self._first[seams]]]] = True
        return found[:, :-1].sum(axis=1)

    def title_shares(self) -> np.ndarray:
        """[passage, row] The share of the passage's title that the row's own words hold."""
        in_a_title = np.flatnonzero(self._title_shares.any(axis=0))
        return np.square(self._title_shares.take(in_a_title, axis=1) @ self._held.take(in_a_title, axis=1).T)

    def titles_asked(self) -> np.ndarray:
        """[passage] The share of its title that the question holds."""
        return self._title_shares @ self._is_asked

    def shared_words(self) -> np.ndarray:
        """[passage, row] Rare words that few passages have and the question lacks: the likely bridge between two."""
        weights = ((self._weights / self._holders) ** 2 * ~self._is_asked).astype(np.float32)
        return np.log1p((self._held[: self._count] * weights) @ self._held.T) / 3
