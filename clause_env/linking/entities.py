"""Finding the entities that a question is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clause_env.data.questions import Example, Question
from clause_env.graph.names import Word, relation_words, split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.fallback import NameFallback
from clause_env.linking.query import Anchor
from clause_env.linking.rarity import rarity
from clause_env.text.encoder import Encoder

MAX_ANCHORS = 8
MASK = "X"

_BRACKETED = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]")
# Scores are in units of rarity: one point is a word ten times as rare.
_CAPITAL_BONUS, _EXACT_BONUS, _PROPER_NAME_BONUS = 4.0, 1.0, 1.0
_INFLECTION_PENALTY, _TYPO_PENALTY, _RELATION_WORD_PENALTY = 1.5, 2.0, 3.0
_TOPIC_SCORE, _SECOND_TOPIC_SCORE, _STRONG_SCORE = 1.5, 4.0, 7.0
_EMPTY_WORD_RARITY, _FUNCTION_WORD_RARITY, _NAME_RARITY, _MISSPELLED_RARITY = 1.6, 2.2, 4.0, 5.7
# Words that go with a name without making it another.
_HONORIFICS = set(
    word_keys("the mr mrs ms dr prof professor sir president inc llc ltd plc corp corporation company gmbh")
)
_WITHIN_A_NAME = (" ", "-", ": ", "'", " of the ", " and the ")
_LONGEST_PHRASE, _MAX_PHRASES = 4, 64


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    nodes: list[int]
    exact: bool
    score: float

    def overlaps(self, other: _Mention) -> bool:
        return self.start < other.end and other.start < self.end


class Links(NamedTuple):
    masked: str  # The question with its topics masked.
    anchors: tuple[Anchor, ...]  # Best first.
    unknown: tuple[str, ...] = ()


def without_brackets(text: str) -> str:
    return _BRACKETED.sub(r"\1", text)


def unmarked(example: Example) -> Example:
    return example._replace(question=Question(without_brackets(example.question.text)))


class EntityLinker:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        self.fallback = NameFallback(graph, encoder)
        self._relation_words = {key for name in graph.relations for key in word_keys(relation_words(name))}

    def link(self, text: str, given: Sequence[int] = ()) -> Links:
        """`given` entities are the anchors."""
        if given:
            return self._link_given(text, list(dict.fromkeys(given))[:MAX_ANCHORS])
        mentions = self._mentions(text)
        if not mentions:
            return Links(text, (), self._unknown_names(text))
        unknown = tuple(without_brackets(text[m.start : m.end]).strip() for m in mentions if not m.nodes)
        strong = [index == 0 or mention.score >= _STRONG_SCORE for index, mention in enumerate(mentions)]
        anchors = [
            Anchor(node, index, mention.exact, strong[index])
            for index, mention in enumerate(mentions)
            for node in self._likeliest(mention, mentions)
        ]
        for mention in sorted((m for m, sure in zip(mentions, strong, strict=True) if sure), key=lambda m: -m.start):
            text = text[: mention.start] + MASK + text[mention.end :]
        # A marked topic that the graph lacks cannot be made up for by the other topics.
        return Links(text, () if unknown else tuple(anchors[:MAX_ANCHORS]), unknown)

    def _mentions(self, text: str) -> list[_Mention]:
        marks = list(_BRACKETED.finditer(text))
        if marks and all(self._graph.names.find(mark[1]) for mark in marks):
            return list(map(self._marked, marks))
        # Brackets around something else may be a footnote, or part of a name such as "Pump [v2]".
        words = split_words(text)
        names = list(self._scan(text, words, [word.key for word in words])) if marks else []
        marks = [
            mark
            for mark in marks
            if self._graph.names.find(mark[1])
            or not (mark[1].isdecimal() or any(n.start < mark.start() and mark.end() == n.end for n in names))
        ]
        return list(map(self._marked, marks)) or self._unmarked(text)

    def _likeliest(self, mention: _Mention, mentions: list[_Mention]) -> list[int]:
        """Its share of the anchors. Of too many namesakes, those next to another topic come first."""
        graph, share = self._graph, max(1, MAX_ANCHORS // len(mentions))
        if len(mention.nodes) <= share:
            return mention.nodes
        others = {node for other in mentions if other is not mention for node in other.nodes}
        return sorted(
            mention.nodes, key=lambda n: not any(graph.neighbours_among(n, r, others) for r in graph.relations_at(n))
        )[:share]

    def _link_given(self, text: str, nodes: list[int]) -> Links:
        words = split_words(text)
        runs = self._graph.names.scan([word.key for word in words])
        named = {at for first, stop, found in runs if not set(found).isdisjoint(nodes) for at in range(first, stop)}
        for at in sorted(named, reverse=True):
            begins_run = at - 1 not in named
            start = words[at].start if begins_run else words[at - 1].end
            text = text[:start] + MASK * begins_run + text[words[at].end :]
        return Links(text, tuple(Anchor(node, index) for index, node in enumerate(nodes)))

    def _marked(self, match: re.Match[str]) -> _Mention:
        name = match[1].strip()
        words = split_words(name)
        nodes = self._graph.names.find(name)
        for position in range(len(words)) if not nodes else ():
            nodes += [
                node
                for keys in self._respelled(name, words, position)
                for node in self._graph.names.find(" ".join(keys))
            ]
        nodes, exact = self._best_spelled(nodes or self.fallback.nearest([name])[1], name)
        return _Mention(*match.span(), nodes, exact, _STRONG_SCORE)

    def _unmarked(self, text: str) -> list[_Mention]:
        words = split_words(text)
        found = list(self._scan(text, words, [word.key for word in words]))
        for position, word in enumerate(words):
            covered = any(mention.start <= word.start < mention.end for mention in found)
            if not covered:
                for keys in self._respelled(text, words, position):
                    found += [m for m in self._scan(text, words, keys) if m.start <= word.start < m.end]
        chosen: list[_Mention] = []
        for mention in sorted(found, key=lambda mention: -mention.score):
            needed = _SECOND_TOPIC_SCORE if chosen else _TOPIC_SCORE
            if mention.score >= needed and not any(mention.overlaps(other) for other in chosen):
                chosen.append(mention)
        unknown = [w for w in self._name_words(text, words) if not any(m.start <= w.start < m.end for m in chosen)]
        if any(text[word.start].isupper() for word in unknown):
            chosen = [mention for mention in chosen if mention.score >= _STRONG_SCORE]
        chosen = [mention for mention in chosen if not _inside_unknown_name(text, mention, unknown)]
        missing = [w for w in unknown if text[w.start].isupper() and rarity(text[w.start : w.end]) >= _NAME_RARITY]
        if chosen and not missing:
            return chosen
        # A question that names something that the graph lacks cannot be answered from its other topics.
        free = [word for word in words if not any(m.start <= word.start < m.end for m in chosen)]
        meant = [mention for mention in self._by_meaning(text, free) if not any(map(mention.overlaps, chosen))]
        return chosen + meant if all(any(m.start <= w.start < m.end for m in meant) for w in missing) else []

    def _unknown_names(self, text: str) -> tuple[str, ...]:
        """The runs of words that look like names and are none in the graph. Without capitals, rare words count."""
        words = split_words(text)
        rare = [w for w in words if rarity(text[w.start : w.end]) >= _NAME_RARITY and w.key not in self._relation_words]
        capitals = self._name_words(text, words)
        spans: list[tuple[int, int]] = []
        for word in [*(w for w in words[:1] if w in rare), *capitals] if capitals else rare:
            joined = bool(spans) and text[spans[-1][1] : word.start] in _WITHIN_A_NAME
            spans.append((spans.pop()[0] if joined else word.start, word.end))
        return tuple(text[start:end] for start, end in spans if not self._graph.names.find(text[start:end]))

    def _name_words(self, text: str, words: list[Word]) -> list[Word]:
        """The words that look like parts of names: numbers, and capitals unless the whole question has them."""
        headline = len(words) > 1 and all(
            text[w.start].isupper() for w in (*words[:2], *(w for w in words if len(w.key) > 4))
        )
        return [
            word
            for word in words[1:]
            if word.key.isdecimal() or (text[word.start].isupper() and not headline and word.key != "i")
            if word.key not in self._relation_words and word.key not in _HONORIFICS
        ]

    def _respelled(self, text: str, words: list[Word], position: int) -> Iterator[list[str]]:
        keys, written = [word.key for word in words], text[words[position].start : words[position].end]
        # A word that English uses is meant as written: "Prussia" is no slip for "Russia".
        for respelling in self.fallback.respellings(written) if rarity(written) >= _MISSPELLED_RARITY else ():
            yield [*keys[:position], respelling, *keys[position + 1 :]]

    def _scan(self, text: str, words: list[Word], keys: list[str]) -> Iterator[_Mention]:
        for first, stop, nodes in self._graph.names.scan(keys):
            span = words[first:stop]
            start, end, nodes, exact = self._match_spelling(text, span[0].start, span[-1].end, nodes)
            written = [text[word.start : word.end] for word in span]
            name = self._graph.name(nodes[0])
            score = sum(map(rarity, written)) + _EXACT_BONUS * exact + _PROPER_NAME_BONUS * (not name.islower())
            # The first word of a question is capitalised whatever it is.
            if text != text.upper() and any(not word.islower() for word in written[first == 0 :]):
                score += _CAPITAL_BONUS
            if keys[first:stop] != [word.key for word in span]:
                score -= _TYPO_PENALTY
            elif written[-1][-1:].lower() != without_qualifier(name)[-1:].lower() and not exact:
                score -= _INFLECTION_PENALTY
            content = {word.key for word, w in zip(span, written, strict=True) if rarity(w) > _EMPTY_WORD_RARITY}
            if content <= self._relation_words:
                score -= _RELATION_WORD_PENALTY
            yield _Mention(start, end, nodes, exact, score)

    def _match_spelling(self, text: str, start: int, end: int, nodes: list[int]) -> tuple[int, int, list[int], bool]:
        """Widen a run of words to the punctuation of a name that is written out in full, such as "C++"."""
        for name in sorted(map(self._graph.name, nodes), key=len, reverse=True):
            places = range(max(0, end - len(name)), start + 1)
            if (
                at := next((at for at in places if text[at : at + len(name)].lower() == name.lower()), None)
            ) is not None:
                start, end = at, at + len(name)
                break
        return start, end, *self._best_spelled(nodes, text[start:end])

    def _best_spelled(self, nodes: list[int], written: str) -> tuple[list[int], bool]:
        """Of the namesakes, those spelled most like `written`, and whether that is exactly like it."""
        name = self._graph.name
        nodes = sorted(set(nodes), key=lambda node: (name(node) != written, -self._graph.degree(node), node))
        exact = [node for node in nodes if written in (name(node), without_qualifier(name(node)))]
        return exact or [node for node in nodes if name(node).lower() == written.lower()] or nodes, bool(exact)

    def _by_meaning(self, text: str, words: list[Word]) -> list[_Mention]:
        content = [word for word in words if rarity(text[word.start : word.end]) > _FUNCTION_WORD_RARITY]
        spans = [(a.start, b.end) for i, a in enumerate(content) for b in content[i : i + _LONGEST_PHRASE]]
        spans = [(a, b) for a, b in spans if not set(word_keys(text[a:b])) <= self._relation_words]
        # A phrase that is itself a name has already been judged too ordinary to be the topic.
        spans = [(a, b) for a, b in spans if not self._graph.names.find(text[a:b])][:_MAX_PHRASES]
        if not spans:
            return []
        best, nodes = self.fallback.nearest([text[start:end] for start, end in spans])
        return [_Mention(*spans[best], nodes, False, _STRONG_SCORE)] if nodes else []


def _inside_unknown_name(text: str, mention: _Mention, unknown: list[Word]) -> bool:
    """True for "Mexico" in "New Mexico", "Apollo" in "Apollo 13" and "Rings" in "Lord of the Rings"."""
    for word in unknown:
        before = word.end <= mention.start
        between = text[word.end : mention.start] if before else text[mention.end : word.start]
        if word.key.isdecimal():
            if between == " " and not before:
                return True
        elif between in (" ", "-", ": ") or (between in (" of the ", " and the ") and text[word.start].isupper()):
            return True
    return False
