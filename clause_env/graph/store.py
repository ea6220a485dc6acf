"""The read-only, memory-mapped graph that every data set is stored as.

Each triple is stored in both directions. Relation `2 * r` follows relation r from head to tail and `2 * r + 1`
goes back, so `relation ^ 1` is always the opposite direction. A node's edges lie in one *group* per relation,
sorted by target: the degree by relation costs nothing to read, however large the node.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from clause_env.errors import ClauseError
from clause_env.files import read_manifest
from clause_env.graph.names import NameIndex

STORE_FORMAT = 1
MANIFEST = "graph.json"
ANYTHING = -1  # In place of a node, in the finding that a node has no edge of some relation.
_CHECKED_BYTES = 32 << 20


def fingerprint(path: Path) -> str:
    """The size of a file and a hash of it. Only both ends of a large file are hashed, so that opening stays quick."""
    with pa.memory_map(str(path)) as file:
        content = memoryview(file.read_buffer())
    ends = [content] if len(content) <= 2 * _CHECKED_BYTES else [content[:_CHECKED_BYTES], content[-_CHECKED_BYTES:]]
    return "-".join([str(len(content)), *map(xxh3_64_hexdigest, ends)])


class Graph:
    """An opened graph store. It pickles as its path."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self._manifest = read_manifest(self.path / MANIFEST, "graph store", STORE_FORMAT)
        try:
            self.relations: list[str] = self._manifest["relations"]
            self.has_documents: bool = self._manifest["documents"]
            self.edge_count: int = self._manifest["edges"]
            self.duplicate_count: int = self._manifest["duplicates"]
            nodes, groups, edges, index = (self._open(name) for name in ("nodes", "groups", "edges", "names"))
        except KeyError as error:
            raise ClauseError(f"{self.path / MANIFEST} is damaged: it lacks {error}") from error
        self.node_names: pa.Array = nodes["name"]
        self.node_count = len(self.node_names)
        self._first_group = _view(nodes["groups"].offsets)
        self._group_relation = _view(nodes["groups"].values)
        self._first_edge = _view(groups["first_edge"])
        self._target = _view(edges["target"])
        self._position = _view(nodes["position"])
        self.names = NameIndex(_view(index["hash"]), _view(index["node"]))
        self.groups = lru_cache(maxsize=1 << 17)(self._read_groups)
        self.name = lru_cache(maxsize=1 << 17)(self._read_name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.path,)

    def _open(self, name: str) -> pa.RecordBatch:
        path = self.path / f"{name}.arrow"
        if not path.is_file() or fingerprint(path) != self._manifest["files"][path.name]:
            raise ClauseError(f"{path} is missing or damaged; delete {self.path} and build the graph again")
        return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)

    def _read_name(self, node: int) -> str:
        return "anything" if node == ANYTHING else self.node_names[node].as_py()

    def _read_groups(self, node: int) -> dict[int, range]:
        """The node's edges by relation, as positions in the edge list. A range's length is the degree."""
        first_edge = self._first_edge
        return {
            self._group_relation[group]: range(first_edge[group], first_edge[group + 1])
            for group in range(self._first_group[node], self._first_group[node + 1])
        }

    def degree(self, node: int) -> int:
        return self._first_edge[self._first_group[node + 1]] - self._first_edge[self._first_group[node]]

    def degrees(self) -> np.ndarray:
        return np.diff(np.asarray(self._first_edge)[np.asarray(self._first_group)])

    def neighbours(self, node: int, relation: int) -> Sequence[int]:
        """The sorted targets of one relation. Nothing is copied."""
        edges = self.groups(node).get(relation)
        return self._target[edges.start : edges.stop] if edges else ()

    def neighbours_among(self, node: int, relation: int, others: Collection[int]) -> list[int]:
        """The members of `others` that `node` reaches by `relation`, in time that follows the smaller side."""
        targets = self.neighbours(node, relation)
        if len(targets) <= 8 * len(others):
            return [target for target in targets if target in others]
        last = len(targets) - 1
        return sorted(other for other in others if targets[bisect_left(targets, other, 0, last)] == other)

    def adjacency(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(sources, relations, targets) of all edges, in both directions. This reads the whole graph."""
        relations = np.repeat(np.asarray(self._group_relation), np.diff(np.asarray(self._first_edge)))
        return np.repeat(np.arange(self.node_count), self.degrees()), relations, np.asarray(self._target)

    def position(self, node: int) -> int:
        """A sentence's number in its passage; -1 for an entity or a passage."""
        return self._position[node]

    def positions(self) -> np.ndarray:
        return np.asarray(self._position)

    def passage(self, node: int) -> int:
        """The passage that holds a sentence, or the node itself. Sentences follow their passage in node order."""
        return node - self._position[node] - 1

    def relation_name(self, relation: int) -> str:
        return self.relations[relation >> 1]

    def summary(self) -> str:
        if self.has_documents:
            passages = int((self.positions() < 0).sum())
            return f"{passages:,} passages, {self.node_count - passages:,} sentences, {self.edge_count:,} edges"
        return (
            f"{self.node_count:,} entities, {len(self.relations):,} relations, {self.edge_count:,} triples, "
            f"{self.duplicate_count:,} duplicates merged"
        )


def _view(column: pa.Array) -> Sequence[int]:
    # A memoryview yields Python integers several times faster than NumPy does, and shares the mapped pages.
    return memoryview(column.to_numpy())
