"""Finding the names in a question."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clause_env.graph.names import Word, split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.graph.values import Kind
from clause_env.linking.capitals import as_names, inside_unknown_name, name_spans, name_words
from clause_env.linking.constants import Found
from clause_env.linking.fallback import NameFallback
from clause_env.linking.rarity import FUNCTION_WORD_RARITY, NAME_RARITY, rarity
from clause_env.linking.terms import Terms
from clause_env.text.encoder import Encoder

BRACKETED = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]")
# Scores are in units of rarity: one point is a word ten times as rare.
_CAPITAL_BONUS, _EXACT_BONUS, _PROPER_NAME_BONUS = 4.0, 1.0, 1.0
_INFLECTION_PENALTY, _TYPO_PENALTY, _RELATION_WORD_PENALTY = 1.5, 2.0, 3.0
_TOPIC_SCORE, _TYPED_TOPIC_SCORE, _SECOND_TOPIC_SCORE, _STRONG_SCORE = 1.5, 2.7, 4.0, 7.0
_EMPTY_WORD_RARITY, _MISSPELLED_RARITY = 1.6, 5.7
_LONGEST_PHRASE, _MAX_PHRASES = 4, 64


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    nodes: list[int]
    score: float

    @property
    def strong(self) -> bool:
        return self.score >= _STRONG_SCORE

    def overlaps(self, other: Mention | Found) -> bool:
        return self.start < other.end and other.start < self.end


class MentionFinder:
    def __init__(self, graph: Graph, encoder: Encoder, terms: Terms) -> None:
        self._graph, self._terms = graph, terms
        self.fallback = NameFallback(graph, encoder)

    def find(self, text: str, constants: list[Found]) -> tuple[list[Mention], tuple[str, ...]]:
        """The mentions, best first, and the names that the graph lacks."""
        marks = list(BRACKETED.finditer(text))
        if not all(self._graph.names.find(mark[1]) for mark in marks):
            # Brackets around something else may be a footnote, or part of a name such as "Pump [v2]".
            words = split_words(text)
            names = list(self._scan(text, words, [word.key for word in words]))
            marks = [
                mark
                for mark in marks
                if self._graph.names.find(mark[1])
                or not (mark[1].isdecimal() or any(n.start < mark.start() and mark.end() == n.end for n in names))
            ]
        if not marks:
            return self._unmarked(text, constants)
        mentions = list(map(self._marked, marks))
        return mentions, tuple(mark[1].strip() for mark, m in zip(marks, mentions, strict=True) if not m.nodes)

    def _marked(self, match: re.Match[str]) -> Mention:
        name = match[1].strip()
        words = split_words(name)
        nodes = self._graph.names.find(name)
        for position in range(len(words)) if not nodes else ():
            nodes += [
                node
                for keys in self._respelled(name, words, position)
                for node in self._graph.names.find(" ".join(keys))
            ]
        nodes, _ = self._best_spelled(nodes or self.fallback.nearest([name])[1], name)
        return Mention(*match.span(), nodes, _STRONG_SCORE)

    def _unmarked(self, text: str, constants: list[Found]) -> tuple[list[Mention], tuple[str, ...]]:
        words = split_words(text)
        found = list(self._scan(text, words, [word.key for word in words]))
        for position, word in enumerate(words):
            if not _covered(word, [*found, *constants]):
                for keys in self._respelled(text, words, position):
                    found += [m for m in self._scan(text, words, keys) if m.start <= word.start < m.end]
        chosen: list[Mention] = []
        for mention in sorted(found, key=lambda mention: -mention.score):
            # "germany" is too common to pass for a name, but a node with a type is a thing to ask about.
            if mention.score >= _TYPED_TOPIC_SCORE and any(map(self._graph.types_of, mention.nodes)):
                mention = replace(mention, score=max(mention.score, _STRONG_SCORE))
            needed = _SECOND_TOPIC_SCORE if chosen else _TOPIC_SCORE
            if (
                mention.score >= needed
                and self._is_topic(mention, constants)
                and not any(map(mention.overlaps, chosen))
            ):
                chosen.append(mention)
        named = [w for w in name_words(text, words, self._terms) if w.key.isdecimal() or not _covered(w, constants)]
        shortened, doubtful_names = self._shortened(text, words, named, [*chosen, *constants])
        if doubtful_names:
            return [], doubtful_names
        chosen = [m for m in chosen if m.strong] + shortened + [m for m in chosen if not m.strong]
        unknown = [word for word in named if not _covered(word, chosen)]
        if any(text[word.start].isupper() for word in unknown):
            chosen = [mention for mention in chosen if mention.strong]
        swallowed = [mention for mention in chosen if inside_unknown_name(text, mention.start, mention.end, unknown)]
        chosen = [mention for mention in chosen if mention not in swallowed]
        missing = [w for w in unknown if text[w.start].isupper() and rarity(text[w.start : w.end]) >= NAME_RARITY]
        if chosen and not missing and not swallowed:
            return chosen, ()
        free = [word for word in words if not _covered(word, [*chosen, *constants])]
        meant = [mention for mention in self._by_meaning(text, free) if not any(map(mention.overlaps, chosen))]
        meant = [
            m
            for m in meant
            if not inside_unknown_name(text, m.start, m.end, [w for w in unknown if not _covered(w, [m])])
        ]
        lacked = [word for word in named if not _covered(word, chosen + meant)]
        doubtful = not all(_covered(w, meant) for w in missing) or not all(_covered(m, meant) for m in swallowed)
        if doubtful or (not chosen + meant and any(text[word.start].isupper() for word in lacked)):
            lacked += [word for word in words if _covered(word, swallowed) and word not in lacked]
            return [], as_names(text, sorted(lacked, key=lambda word: word.start))
        return chosen + meant, ()

    def _shortened(
        self, text: str, words: list[Word], named: list[Word], taken: list[Mention | Found]
    ) -> tuple[list[Mention], tuple[str, ...]]:
        """The short forms of one name each, and those of several."""
        has_topic = any(isinstance(span, Mention) and span.strong for span in taken)
        rare = [w for w in words if rarity(text[w.start : w.end]) >= NAME_RARITY and not self._terms.knows(w.key)]
        # A small letter, or the capital of the first word, leaves only rarity to go by.
        capitalised = (w for w in words if w in named or (w in rare and (not has_topic or text[w.start].isupper())))
        spans = name_spans(text, [word for word in capitalised if not _covered(word, taken)])
        # Beside a known name it is part of a longer one: "Alice" in "Alice Nguyen" is not Alice Silva.
        spans = [(a, b) for a, b in spans if not any(span.end + 1 == a or b + 1 == span.start for span in taken)]
        found = [Mention(a, b, self.fallback.short_names.find(text[a:b]), _STRONG_SCORE) for a, b in spans]
        several = (m for m in found if len(set(map(self._graph.name, m.nodes))) > 1)
        return [m for m in found if m.nodes], tuple(text[m.start : m.end] for m in several)

    def _is_topic(self, mention: Mention, constants: list[Found]) -> bool:
        """Not a type, a yes or no, or part of a constant; and a number only if the graph says more of it."""
        graph = self._graph
        if all(node in self._terms.type_rows for node in mention.nodes):
            return False
        if all(graph.is_value(node, Kind.TRUTH) for node in mention.nodes):
            return False
        for found in constants:
            if found.start <= mention.start and mention.end <= found.end:
                described = any(not relation & 1 for node in mention.nodes for relation in graph.relations_at(node))
                return (mention.start, mention.end) == found[:2] and (described or found.is_text)
        return True

    def _respelled(self, text: str, words: list[Word], position: int) -> Iterator[list[str]]:
        keys, written = [word.key for word in words], text[words[position].start : words[position].end]
        # A word that English uses is meant as written: "Prussia" is no slip for "Russia".
        for respelling in self.fallback.respellings(written) if rarity(written) >= _MISSPELLED_RARITY else ():
            yield [*keys[:position], respelling, *keys[position + 1 :]]

    def _scan(self, text: str, words: list[Word], keys: list[str]) -> Iterator[Mention]:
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
            if content <= self._terms.words:
                score -= _RELATION_WORD_PENALTY
            yield Mention(start, end, nodes, score)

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
        """Of the namesakes, those spelled most like `written`, then those that it is short for; and if any is exact."""
        name, keys = self._graph.name, word_keys(written)
        nodes = sorted(set(nodes), key=lambda node: (name(node) != written, -self._graph.degree(node), node))
        exact = [node for node in nodes if written in (name(node), without_qualifier(name(node)))]
        best = exact or [node for node in nodes if name(node).lower() == written.lower()] or nodes
        longer = [
            node for node in nodes if node not in best and len(word_keys(without_qualifier(name(node)))) > len(keys)
        ]
        return best + longer, bool(exact)

    def _by_meaning(self, text: str, words: list[Word]) -> list[Mention]:
        content = [word for word in words if rarity(text[word.start : word.end]) > FUNCTION_WORD_RARITY]
        odd = [
            w for w in content if (w.start and text[w.start].isupper()) or rarity(text[w.start : w.end]) >= NAME_RARITY
        ]
        odd = [word for word in odd if not self._terms.knows(word.key)]
        spans = [(a.start, b.end) for i, a in enumerate(content) for b in content[i : i + _LONGEST_PHRASE]]
        spans = [(a, b) for a, b in spans if any(a <= word.start < b for word in odd)]
        # A phrase that is itself a name has already been judged too ordinary to be the topic.
        spans = [(a, b) for a, b in spans if not self._graph.names.find(text[a:b])][:_MAX_PHRASES]
        if not spans:
            return []
        best, nodes = self.fallback.nearest([text[start:end] for start, end in spans])
        nodes = [node for node in nodes if node not in self._terms.type_rows]
        return [Mention(*spans[best], nodes, _STRONG_SCORE)] if nodes else []


def _covered(word: Word | Mention, spans: Sequence[Mention | Found]) -> bool:
    return any(span.start <= word.start < span.end for span in spans)
