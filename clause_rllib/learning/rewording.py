"""Careless copies of training questions, so that a policy does not rest on their exact words."""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wordfreq import top_n_list

from clause_env.generation.synonyms import near_synonyms
from clause_env.linking.constants import is_negated
from clause_env.linking.entities import MASK
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.linking.rarity import FUNCTION_WORD_RARITY, rarity
from clause_env.spreading import Spread

_COPIES_PER_WORDING, _MAX_WORDINGS = 20, 8000
_WORDS_WITH_SYNONYMS = 1000
_QUESTION_WORDS = ("who", "which", "what", "that", "whom")
_SMALL_WORDS = (
    "the",
    "a",
    "of",
    "in",
    "by",
    "for",
    "to",
    "on",
    "with",
    "is",
    "are",
    "was",
    "were",
    "has",
    "have",
    "do",
)
# These decide an operator, and the encoder takes "above" for a synonym of "below".
_DECISIVE = re.compile(
    r"(\w{3,}est|most|least|more|less|(few|great|larg|bigg|small|high|low|long|short|old|young|earli|lat)er|over|under|"
    r"above|below|before|after|since|exactly|first|last|(max|min)imum|total|average|mean|many|and|or)\W*",
    re.IGNORECASE,
)


def reworded(queries: Sequence[Query], linker: Linker, count: int, spread: Spread) -> list[tuple[int, Query]]:
    """Up to `count` of the queries, by position, each with a few slips in its wording."""
    chance, stray_words = random.Random(0), top_n_list("en", 1500)[100:]
    used = Counter(word for query in queries for word in query.wording.text.split() if word.isalpha() and word != MASK)
    synonyms = near_synonyms(dict(used.most_common(_WORDS_WITH_SYNONYMS)), linker.terms.named_vectors, linker.encoder)
    copies: defaultdict[str, list[str]] = defaultdict(list)
    chosen, written = [], 0
    for index in chance.choices(range(len(queries)), k=count):
        known = copies[queries[index].wording.text]
        if len(known) < _COPIES_PER_WORDING and written < _MAX_WORDINGS:
            known.append(_with_slips(queries[index].wording.text, synonyms, stray_words, chance))
            written += 1
            chosen.append((index, known[-1]))
        elif known:
            chosen.append((index, chance.choice(known)))
    encoded = linker.wordings([text for _, text in chosen], keep=True, spread=spread)
    # A copy keeps its source's text, by which questions vote together on their relation path.
    wordings = {
        text: replace(encoded[text], text=source, negated=is_negated(source))
        for source, texts in copies.items()
        for text in texts
    }
    return [(index, replace(queries[index], wording=wordings[text])) for index, text in chosen]


def _with_slips(text: str, synonyms: Mapping[str, list[str]], stray_words: Sequence[str], chance: random.Random) -> str:
    words: list[str] = []
    for word in text.split():
        draw = chance.random()
        if MASK in word or word.isdecimal() or is_negated(word) or _DECISIVE.fullmatch(word):
            words.append(word)
        elif word.lower() in _QUESTION_WORDS:
            words.append(chance.choice(_QUESTION_WORDS) if draw < 0.5 else word)
        elif rarity(word) < FUNCTION_WORD_RARITY:
            words += [] if draw < 0.12 else [chance.choice(_SMALL_WORDS) if draw < 0.24 else word]
        elif draw < 0.35:
            words.append(chance.choice(synonyms.get(word) or [word]))
        else:
            words.append(chance.choice(stray_words) if draw > 0.96 else word)
        if chance.random() < 0.1:
            words.append(chance.choice(_SMALL_WORDS if chance.random() < 0.7 else stray_words))
    if len(words) > 2 and chance.random() < 0.4:
        at = chance.randrange(len(words) - 1)
        words[at : at + 2] = words[at + 1], words[at]
    return " ".join(words) or text
