"""Numbering hundreds of millions of texts, of which some millions are distinct."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SHARDS = 64
# Each round hashes the known names again; waiting for several times as many keeps the total time linear.
_ROUND_GROWTH = 10


def _no_texts() -> pa.Array:
    return pa.array([], pa.large_string())


@dataclass
class _Shard:
    names: pa.Array = field(default_factory=_no_texts)
    numbers: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # Of those names.
    waiting: list[pa.Array] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)  # Where the waiting texts stand in the round.


class Numbering:
    """Numbers texts in the order of their first appearance, keeping only the distinct ones.

    They are looked up shard by shard, because one table of millions would miss the processor's cache at every text.
    """

    def __init__(self) -> None:
        self.names = _no_texts()
        self._shards = [_Shard() for _ in range(_SHARDS)]
        self._waiting = 0
        self._numbers = [np.zeros(0, np.int32)]

    def add(self, *columns: pa.Array) -> None:
        for column in columns:
            keys = _shard_keys(column)
            order = keys.argsort(kind="stable")
            texts, rows, start = column.take(order), (order + self._waiting).astype(np.uint32), 0
            for shard, stop in zip(self._shards, np.bincount(keys, minlength=_SHARDS).cumsum().tolist(), strict=True):
                shard.waiting.append(texts[start:stop])
                shard.rows.append(rows[start:stop])
                start = stop
            self._waiting += len(column)
        if self._waiting > _ROUND_GROWTH * len(self.names):
            self._number_waiting()

    def numbers(self) -> np.ndarray:
        if self._waiting:
            self._number_waiting()
        self._numbers = [np.concatenate(self._numbers)]
        return self._numbers[0]

    def _number_waiting(self) -> None:
        looked_up, new_names, first_rows = [], [], []
        for shard in self._shards:
            known, rows = len(shard.names), np.concatenate(shard.rows)
            encoded = pc.dictionary_encode(pa.chunked_array([shard.names, *shard.waiting])).combine_chunks()
            entries = encoded.indices.to_numpy()[known:]
            shard.names, shard.waiting, shard.rows = encoded.dictionary, [], []
            looked_up.append((rows, entries))
            new_names.append(shard.names[known:])
            # Entries are given out in turn, so each first appears where the highest so far reaches it.
            first_rows.append(rows[np.maximum.accumulate(entries).searchsorted(np.arange(known, len(shard.names)))])

        order = np.concatenate(first_rows).argsort()
        new_numbers, numbers = np.empty(len(order), np.int32), np.empty(self._waiting, np.int32)
        new_numbers[order] = len(self.names) + np.arange(len(order))
        by_shard = np.split(new_numbers, np.cumsum([len(rows) for rows in first_rows])[:-1])
        for shard, added, (rows, entries) in zip(self._shards, by_shard, looked_up, strict=True):
            shard.numbers = np.concatenate([shard.numbers, added])
            numbers[rows] = shard.numbers[entries]
        self.names = pa.concat_arrays([self.names, pa.concat_arrays(new_names).take(order)])
        self._numbers.append(numbers)
        self._waiting = 0


def _shard_keys(texts: pa.Array) -> np.ndarray:
    """From a few of each text's bytes, most near its end, since names often share their start."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    starts, stops, data = bounds[:-1], bounds[1:], np.frombuffer(content or b"\0", np.uint8)
    keys = np.zeros(len(texts), np.uint8)
    for at in (starts, (starts + stops) >> 1, np.maximum(stops - 2, starts), stops - 1):
        keys = keys * 11 + data.take(at, mode="clip")
    return keys * (stops > starts) % _SHARDS
