"""Which graphs are visited in which order, and how their episodes are dealt into batches."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clause_rllib.policy.rollouts import Rollout
from pretraining.lessons import Labelled, Visit, labelled_graphs, visit
from pretraining.notation import WRITTEN, Domain, read_domains
from pretraining.public import public_domains

Source = Domain | Labelled

VISITS_A_ROUND = 12
_WEIGHTS = {"written": 0.62, "public": 0.26, "labelled": 0.12}
_HELD_OUT_EVERY = 12
# Every graph in a batch has its terms encoded, which costs as much as a dozen questions.
_EPISODES_A_HAND, _HANDS_A_BATCH = 16, 3


class Curriculum:
    """`data` is the folder of public sets. One in twelve of the written schemas is never trained on."""

    def __init__(self, data: Path | None, seed: int) -> None:
        written = [domain for path in sorted(WRITTEN.glob("*.txt")) for domain in read_domains(path)]
        self.held_out, self._seed = written[::_HELD_OUT_EVERY], seed
        self._sources: dict[str, Sequence[Source]] = {
            "written": [d for i, d in enumerate(written) if i % _HELD_OUT_EVERY]
        }
        if data:
            self._sources |= {"public": public_domains(data), "labelled": labelled_graphs(data / "spider")}

    def rounds(self, numbers: range) -> Iterator[list[Visit]]:
        """Ray's workers make the next round while the caller learns from this one."""
        import ray

        remote, begun = ray.remote(visit), deque[list[ray.ObjectRef]]()
        ahead = max(1, round(ray.cluster_resources()["CPU"] / VISITS_A_ROUND))
        for position in range(len(numbers) + ahead):
            if position < len(numbers):
                begun.append([remote.remote(*planned) for planned in self._planned(numbers[position])])
            if position >= ahead:
                yield list(filter(None, ray.get(begun.popleft())))

    def _planned(self, number: int) -> list[tuple[Source, int]]:
        chance = random.Random(f"{self._seed} {number}")
        kinds = chance.choices(list(self._sources), [_WEIGHTS[kind] for kind in self._sources], k=VISITS_A_ROUND)
        return [(chance.choice(self._sources[kind]), chance.getrandbits(32)) for kind in kinds]


def batches(visits: Sequence[Visit], seed: int) -> Iterator[Visit]:
    """Each has a few episodes from each of a few visits."""
    chance = np.random.default_rng(seed)
    hands = [(made, part) for made in visits for part in made.rollout.batches(_EPISODES_A_HAND, chance)]
    order = chance.permutation(len(hands))
    for chosen in np.array_split(order, max(1, len(hands) // _HANDS_A_BATCH)) if hands else ():
        dealt = [hands[index] for index in chosen]
        rollout = Rollout.joined([made.rollout.take(part) for made, part in dealt])
        texts = [made.texts[episode] for made, part in dealt for episode in part]
        yield Visit(replace(rollout, questions=np.arange(len(texts))), texts)
