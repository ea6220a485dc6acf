"""How much a word tells us."""

from __future__ import annotations

from functools import lru_cache

from wordfreq import zipf_frequency

FUNCTION_WORD_RARITY = 2.2  # A commoner word says little by itself.
NAME_RARITY = 4.0  # A word this rare may be a name.


@lru_cache(maxsize=1 << 18)
def rarity(word: str) -> float:
    """From 0.3 for "the" through 2.8 for "film" to 8 for a word that English text does not use."""
    return 8.0 - zipf_frequency(word, "en")
