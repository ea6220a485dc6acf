"""Leaving out what people write around a question: a greeting, thanks, and how they want the answer."""

from __future__ import annotations

import re

from clause_env.graph.names import NameIndex, word_keys

_GREETING = re.compile(
    r"\W*(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))\b(?: [\w.]+){0,2}? ?[,!:.–—-]\s*", re.I
)
_ASIDE = re.compile(
    r"(?:many )?thanks?\b[\w ,]{0,30}$|cheers\b[\w ,]{0,20}$|(?:kind |best )?regards\b[\w ,]{0,20}$|"
    r"(?:please )?(?:(?:answer|reply|respond|output)(?: only)? (?:in|as|with|using|briefly)\b|format\b|"
    r"(?:be|keep it) (?:brief|concise|short)\b)",
    re.I,
)
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+|\s*\n\s*")


def without_framing(text: str, names: NameIndex) -> str:
    """Nothing is left out that begins a name, as "Hello Kitty" does, or that is all there is."""

    def begins_a_name(part: str) -> bool:
        return any(first == 0 and stop > 1 for first, stop, _ in names.scan(word_keys(part)))

    greeting = _GREETING.match(text)
    rest = text[greeting.end() :] if greeting and not begins_a_name(text) else text
    sentences = _SENTENCE_BREAK.split(rest)
    kept = [part for part in sentences if not _ASIDE.match(part.rstrip(".! ")) or begins_a_name(part)]
    return (rest if len(kept) == len(sentences) else " ".join(kept)).strip() or text
