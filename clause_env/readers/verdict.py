"""A small trained reader for claims, quick enough to be the reward. It sees only the claim and the context's facts."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from clause_env.data.questions import REFUTED, SUPPORTED
from clause_env.errors import ClauseError
from clause_env.files import atomic_path
from clause_env.graph.connectivity import connected_groups
from clause_env.graph.names import relation_words, split_words, without_qualifier, word_keys
from clause_env.linking.rarity import rarity
from clause_env.readers.base import Reader
from clause_env.rules.context import Context, Triple

_NEGATIONS = {"not", "t", "no", "never", "nor", "neither", "without", "none"}
_NEGATION_REACH, _STEM, _NAMED_SHARE = 6, 5, 0.6
_BUCKETS, _SIZE, _COUNTS = 1 << 13, 24, 22


class Case(NamedTuple):
    """A claim beside its evidence."""

    counts: list[float]
    words: list[int]  # Hashed words of the claim, apart from names.
    held: list[int]  # Hashed relations of the facts that hold.
    absent: list[int]  # And of those found absent.


def describe(claim: str, context: Context) -> Case:
    facts = {triple for piece in context.evidence() for triple in piece.triples}
    words = split_words(claim)
    keys, written = [word.key for word in words], [claim[word.start : word.end] for word in words]
    places = {name: _place(name, keys) for fact in facts for name in (fact.head, fact.tail)}
    named = {name for name, place in places.items() if place}
    held, absent = [fact for fact in facts if fact.holds], [fact for fact in facts if not fact.holds]
    groups = connected_groups([(fact.head, fact.tail) for fact in held], named)
    joined = {name for name in named if len(groups[name] & named) > 1}
    apart = {name for fact in absent for name in (fact.head, fact.tail) if name in named} - joined
    negations = [at for at, key in enumerate(keys) if key in _NEGATIONS]
    proper = {at for at, word in enumerate(written) if not word.islower() and rarity(word) > 2.5}
    in_names = {at for name in named for at in places[name]}
    unexplained = proper - {at for name in joined for at in places[name]}
    plain = [key[:_STEM] for at, key in enumerate(keys) if at not in in_names and at not in proper]

    letters = "".join(key for at, key in enumerate(keys) if at not in in_names)

    def negated(names: set[str]) -> int:
        return sum(any(0 < min(places[name]) - at <= _NEGATION_REACH for at in negations) for name in names)

    def echo(some: Iterable[Triple]) -> list[float]:
        """How much of each fact's relation the claim spells out."""
        names = (word_keys(relation_words(fact.relation)) or [""] for fact in some)
        return [("".join(name) in letters) + sum(key[:_STEM] in plain for key in name) / len(name) for name in names]

    direct = [fact for fact in held if {fact.head, fact.tail} <= named]
    counts = [
        len(negations), len(negations) == 1, len(named), len(joined), len(apart), len(direct), len(held) - len(direct),
        len(absent), sum({fact.head, fact.tail} <= named for fact in absent), negated(joined), negated(apart),
        len({groups[name] for name in named}), len(unexplained) / 2, len(proper - in_names) / 2,
        sum(written[at].isdigit() for at in proper - in_names), max(echo(held), default=0),
        max(echo(absent), default=0), min(echo(direct), default=0), not facts, len(keys) / 10,
        sum("(" in name for name in named), len(re.findall(r",| and ", claim)) / 2,
    ]  # fmt: skip
    pairs = [f"{a} {b}" for a, b in pairwise(plain)]
    relations = (_hashed(fact.relation.lower() for fact in sorted(some)) for some in (held, absent))
    return Case([min(float(count), 5) for count in counts], _hashed([*plain, *pairs]), *relations)


def _place(name: str, keys: list[str]) -> list[int]:
    """The positions of the name's words in the claim, if it has most of them."""
    own = word_keys(without_qualifier(name))
    for start in range(len(keys) - len(own) + 1):
        if keys[start : start + len(own)] == own:
            return list(range(start, start + len(own)))
    found = [keys.index(key) for key in own if key in keys]
    return found if len(found) > _NAMED_SHARE * len(own) else []


def _hashed(texts: Iterable[str]) -> list[int]:
    return [zlib.crc32(text.encode()) % _BUCKETS for text in texts]


class VerdictModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.relations = (nn.EmbeddingBag(_BUCKETS, _SIZE, mode="sum") for _ in range(2))
        for bag in (self.words, self.relations):
            nn.init.normal_(bag.weight, std=0.05)
        self.drop = nn.Dropout(0.4)
        self.judge = nn.Sequential(
            nn.Linear(_COUNTS + 5 * _SIZE, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, cases: Sequence[Case]) -> Tensor:
        """The log-odds that each claim is supported."""
        counts, words, held, absent = zip(*cases, strict=True)
        said, found, lacking = _bag(self.words, words), _bag(self.relations, held), _bag(self.relations, absent)
        learned = self.drop(torch.cat([said, found, lacking, said * found, said * lacking], dim=1))
        return self.judge(torch.cat([torch.tensor(counts), learned], dim=1))[:, 0]

    def save(self, path: Path) -> None:
        with atomic_path(path) as draft:
            draft.write_bytes(save(self.state_dict()))


def _bag(table: nn.EmbeddingBag, rows: Sequence[list[int]]) -> Tensor:
    offsets = torch.tensor([0, *accumulate(map(len, rows[:-1]))])
    return table(torch.tensor([index for row in rows for index in row], dtype=torch.long), offsets)


class VerdictReader(Reader):
    free_text = False

    def __init__(self, path: Path) -> None:
        self._model = VerdictModel().eval()
        try:
            self._model.load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ClauseError(f"{path} is missing or damaged; only a run on claims has a verdict reader") from error

    @torch.inference_mode()
    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        odds = self._model(list(map(describe, questions, contexts))).tolist() if questions else []
        return [[SUPPORTED if value > 0 else REFUTED] for value in odds]
