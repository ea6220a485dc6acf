"""What a store works out about its relations: who holds each, which give types, and which hold values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clause_env.graph.names import relation_words
from clause_env.graph.values import might_hold_values, recognise
from clause_env.ragged import spans, starts_of

_TYPING_NAMES = {"type", "types", "rdf:type", "a", "is a", "isa", "instance of", "entity type", "node type", "labels"}
_SAMPLED_TAILS = 12
_SLICE = 1 << 22


class Adjacency(NamedTuple):
    """A store's edges as arrays; see `clause_env.graph.store`."""

    first_group: np.ndarray  # [node + 1]
    group_relation: np.ndarray  # [group]
    first_edge: np.ndarray  # [group + 1]
    targets: np.ndarray  # [edge]

    def neighbours(self, node: int, relation: int | None = None) -> np.ndarray:
        first, stop = self.first_group[node : node + 2]
        if relation is not None:
            first += self.group_relation[first:stop].searchsorted(relation)
            stop = first + 1
        return self.targets[self.first_edge[first] : self.first_edge[stop]]


class Schema(NamedTuple):
    table: pa.Table  # A row for each direction of each relation.
    manifest: dict[str, Any]
    short_names: list[tuple[str, int]]


def derive_schema(edges: Adjacency, names: pa.Array, relations: Sequence[str]) -> Schema:
    holders = _holders(edges, 2 * len(relations))

    def tails(number: int, limit: int | None = None) -> list[str]:
        return names.take(holders[2 * number + 1].values[:limit]).to_pylist()

    typing = [number for number, name in enumerate(relations) if relation_words(name) in _TYPING_NAMES]
    candidates = (n for n in range(len(relations)) if n not in typing and might_hold_values(tails(n, _SAMPLED_TAILS)))
    found = recognise({relations[number]: tails(number) for number in candidates})
    # A relation's values are in the order of its tails, which are the holders of its way back.
    values = [part for name in relations for part in ([], found.columns[name].values if name in found.columns else [])]
    manifest = {
        "typing": [relations[number] for number in typing],
        "kinds": {name: column.kind.value for name, column in found.columns.items()},
        "day_first": found.day_first,
        "notes": found.notes,
    }
    types = [(node, 2 * number + 1) for number in typing for node in holders[2 * number + 1].as_py()]
    return Schema(
        pa.table({"holders": holders, "values": pa.array(values, pa.large_list(pa.float64()))}),
        manifest,
        [*_without_place(edges, names), *_without_type(edges, names, types)],
    )


def _holders(edges: Adjacency, directions: int) -> pa.LargeListArray:
    """The sorted nodes that have each relation, by a counting sort of the groups."""
    slices = [slice(first, first + _SLICE) for first in range(0, len(edges.group_relation), _SLICE)]
    counts = [np.bincount(edges.group_relation[part], minlength=directions) for part in slices]
    totals = np.sum(counts, axis=0)
    holders, filled = np.empty(len(edges.group_relation), np.int32), starts_of(totals)
    owners = np.arange(len(edges.first_group) - 1, dtype=np.int32).repeat(np.diff(edges.first_group))
    for part, count in zip(slices, counts, strict=True):
        # NumPy sorts integers of 16 bits in linear time.
        order = edges.group_relation[part].astype(np.min_scalar_type(directions)).argsort(kind="stable")
        holders[spans(filled, count)] = owners[part][order]
        filled += count
    return pa.LargeListArray.from_arrays(np.concatenate([[0], totals.cumsum()]), holders)


def _without_place(edges: Adjacency, names: pa.Array) -> Iterator[tuple[str, int]]:
    """ "Portland" for "Portland, Maine", if Maine is next to it. "I, Robot" has no such short form."""
    for node in pc.indices_nonzero(pc.match_substring(names, ", ")).to_pylist():
        short, _, place = names[node].as_py().rpartition(", ")
        if place in names.take(edges.neighbours(node)[:64]).to_pylist():
            yield short, node


def _without_type(edges: Adjacency, names: pa.Array, types: list[tuple[int, int]]) -> Iterator[tuple[str, int]]:
    """ "Ohio" for "Ohio River", if that is a river."""
    for kind, relation in types:
        word, members = names[kind].as_py(), edges.neighbours(kind, relation)
        own = names.take(members)
        for test, part, rest in (
            (pc.ends_with, f" {word}", slice(-len(word) - 1)),
            (pc.starts_with, f"{word} ", slice(len(word) + 1, None)),
        ):
            for row in pc.indices_nonzero(test(own, part, ignore_case=True)).to_pylist():
                if any(map(str.isalpha, short := own[row].as_py()[rest])):
                    yield short, int(members[row])
