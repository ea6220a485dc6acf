"""Which words of a question look like names, whether or not the graph has them."""

from __future__ import annotations

import re

from clause_env.graph.names import Word, word_keys
from clause_env.linking.rarity import FUNCTION_WORD_RARITY, rarity
from clause_env.linking.terms import Terms

_UNUSUAL_RARITY = 5.0
_SENTENCE_END = re.compile(r"(?:[?!]|\w{3}\.|['\"]\.)\s+$")
# Words that go with a name without making it another.
_HONORIFICS = set(
    word_keys("the mr mrs ms dr prof professor sir president inc llc ltd plc corp corporation company gmbh")
)
_WITHIN_A_NAME = (" ", "-", ": ", "'", " of ", " of the ", " and the ")


def name_words(text: str, words: list[Word], terms: Terms) -> list[Word]:
    """The words that look like parts of names: numbers, and capitals unless the whole question has them."""
    headline = _is_headline(text, words)
    return [
        word
        for word in words[1:]
        if word.key.isdecimal() or (text[word.start].isupper() and not headline and word.key != "i")
        if word.key.removesuffix("s") not in terms.words and word.key not in terms.words
        if word.key not in _HONORIFICS and not _opens_a_sentence(text, word)
    ]


def _is_headline(text: str, words: list[Word]) -> bool:
    """True for "Who Is the Founder of Google?", but not for "Is Smith in Oslo?"."""
    capitals = [text[word.start].isupper() for word in words]
    if len(words) < 2 or not all(own for at, own in enumerate(capitals) if at < 2 or len(words[at].key) > 4):
        return False
    return all(capitals[:3]) or rarity(words[1].key) <= FUNCTION_WORD_RARITY or sum(capitals) > 4


def _opens_a_sentence(text: str, word: Word) -> bool:
    """Then its capital says nothing, unless the word is too rare to be an ordinary one."""
    return bool(_SENTENCE_END.search(text[: word.start])) and rarity(text[word.start : word.end]) < _UNUSUAL_RARITY


def as_names(text: str, words: list[Word]) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in name_spans(text, words))


def name_spans(text: str, words: list[Word]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for word in words:
        joined = bool(spans) and text[spans[-1][1] : word.start] in _WITHIN_A_NAME
        spans.append((spans.pop()[0] if joined else word.start, word.end))
    return [(start, end) for start, end in spans if not text[start:end].isdecimal()]


def inside_unknown_name(text: str, start: int, end: int, unknown: list[Word]) -> bool:
    """True for "Mexico" in "New Mexico", "Apollo" in "Apollo 13" and "Rings" in "Lord of the Rings"."""
    for word in unknown:
        before = word.end <= start
        between = text[word.end : start] if before else text[end : word.start]
        if word.key.isdecimal():
            if between == " " and not before:
                return True
        elif between in (" ", "-", ": ") or (between in (" of the ", " and the ") and text[word.start].isupper()):
            return True
    return False
