"""Finding names in text, whatever their letter case, accents, punctuation or plural."""

from __future__ import annotations

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex
from xxhash import xxh3_64_intdigest

MAX_NAME_WORDS = 24
_PREFIX_ONLY = -1

# These scripts put no spaces between words, so each of their characters counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]\p{{M}}*|(?:[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]\p{{M}}*)+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")  # The same for ASCII, and several times as fast.
_STROKED = str.maketrans("łŁøØđĐħĦı", "lLoOdDhHi") | str.maketrans({"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"})
_SEAM = re.compile("(?<=[a-z]{3})(?=[A-Z][a-z])|(?<=[A-Za-z])(?=[0-9])")
_CODE_GAP = re.compile("(?<=[A-Z])[-_ ](?=[0-9])")
_ACCENT = re.compile("[\u0300-\u036f]")
_QUALIFIER = re.compile(r"[\s_]*\([^()]*\)$")


class Word(NamedTuple):
    key: str
    start: int
    end: int


@lru_cache(maxsize=1 << 18)
def word_key(word: str) -> str:
    """What the spellings of a word have in common: "Cafés" and "cafe" share a key."""
    key = word.casefold()
    if not key.isascii():
        key = _ACCENT.sub("", unicodedata.normalize("NFKD", key))
    if len(key) > 3 and key.isalpha():
        key = re.sub(r"(?<=ss|sh|ch|.x)es?$|(?<!s)s$", "", key)
        key = re.sub(r"(?<=..)ie$", "y", key)
    return key


def word_keys(text: str) -> list[str]:
    return [word_key(word) for word in (_ASCII_WORD if text.isascii() else _WORD).findall(text)]


def split_words(text: str) -> list[Word]:
    return [Word(word_key(match[0]), *match.span()) for match in _WORD.finditer(text)]


def without_qualifier(name: str) -> str:
    """ "Peter Best" for "Peter Best (composer)"."""
    return _QUALIFIER.sub("", name) or name


def relation_words(name: str) -> str:
    """ "directed by" for "directed_by", "directedBy" or "DIRECTED_BY"."""
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name).split())
    return words.lower() or name


def _hash(key: str) -> int:
    return xxh3_64_intdigest(key.encode())


def _name_keys(name: str) -> list[str]:
    # A name of punctuation alone, such as "$", can still be looked up whole.
    return word_keys(name) or [name.strip()]


def _forms(name: str) -> set[str]:
    """The ways to write a name that word keys alone do not bring together."""
    short = without_qualifier(name)
    forms = {name, short, _SEAM.sub(" ", short), _CODE_GAP.sub("", short)}  # "Solar Panel", "AB100"
    if not short.isascii():
        forms.add(short.translate(_STROKED))
    if short.endswith(("o", "oes")):
        forms.add(short + "es" if short.endswith("o") else short[:-2])
    if len(short) == 2 and short.isalpha() and short.isupper():
        forms.add(short + "s")
    return forms


class NameIndex:
    """Sorted hashes of every name and of its leading words, so that a scan gives up as soon as no name can match."""

    def __init__(self, hashes: Sequence[int], nodes: Sequence[int]) -> None:
        self._hashes = hashes
        self._nodes = nodes

    @staticmethod
    def table(named_nodes: Iterable[tuple[str, int]], earlier: pa.RecordBatch | None = None) -> pa.Table:
        hashes, nodes, prefixes = array("Q"), array("i"), set[int]()
        for name, node in named_nodes:
            for form in _forms(name):
                keys = _name_keys(form)
                hashes.append(_hash(" ".join(keys)))
                nodes.append(node)
                prefixes.update([_hash(" ".join(keys[:n])) for n in range(1, min(len(keys), MAX_NAME_WORDS))])
        hashes.extend(prefixes)
        nodes.extend([_PREFIX_ONLY] * len(prefixes))
        hash_column, node_column = np.array(hashes, np.uint64), np.array(nodes, np.int32)
        if earlier is not None:
            hash_column, node_column = np.append(hash_column, earlier["hash"]), np.append(node_column, earlier["node"])
        order = np.lexsort((node_column, hash_column))
        hash_column, node_column = hash_column[order], node_column[order]
        distinct = np.ones(len(order), bool)
        distinct[1:] = (hash_column[1:] != hash_column[:-1]) | (node_column[1:] != node_column[:-1])
        return pa.table({"hash": hash_column[distinct], "node": node_column[distinct]})

    def find(self, name: str) -> list[int]:
        """The nodes that go by this name."""
        return self._lookup(" ".join(_name_keys(name))) or []

    def scan(self, keys: Sequence[str]) -> Iterator[tuple[int, int, list[int]]]:
        """(first word, one past the last, nodes) for every run of words that is a name."""
        for first in range(len(keys)):
            for stop in range(first + 1, min(len(keys), first + MAX_NAME_WORDS) + 1):
                nodes = self._lookup(" ".join(keys[first:stop]))
                if nodes is None:
                    break
                if nodes:
                    yield first, stop, nodes

    def _lookup(self, key: str) -> list[int] | None:
        """None if no name even starts with this key."""
        wanted = _hash(key)
        first = bisect_left(self._hashes, wanted)
        if first == len(self._hashes) or self._hashes[first] != wanted:
            return None
        stop = bisect_left(self._hashes, wanted + 1, first)
        return [node for node in self._nodes[first:stop] if node != _PREFIX_ONLY]
