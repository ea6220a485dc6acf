"""Texts as numbered words."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clause_env.graph.names import word_keys


@dataclass(frozen=True)
class Words:
    numbers: dict[str, int]  # By word key.
    ids: np.ndarray  # The words of all texts, end to end.
    bounds: np.ndarray  # [text + 1] Where each text begins, then where the last one ends.

    @classmethod
    def of(cls, texts: Iterable[str]) -> Words:
        numbers, ids, bounds = dict[str, int](), array("i"), [0]
        for text in texts:
            ids.extend([numbers.setdefault(key, len(numbers)) for key in word_keys(text)])
            bounds.append(len(ids))
        return cls(numbers, np.asarray(ids), np.array(bounds))

    def joined(self, firsts: np.ndarray) -> Words:
        """With each run of texts as one. `firsts` are the texts that begin a run."""
        return Words(self.numbers, self.ids, np.append(self.bounds[firsts], len(self.ids)))
