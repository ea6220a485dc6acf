"""The read-only, memory-mapped graph that every data set is stored as.

Each triple is stored in both directions. Relation `2 * r` follows relation r from head to tail and `2 * r + 1`
goes back, so `relation ^ 1` is always the opposite direction. A node's edges lie in one *group* per relation,
sorted by target: the degree by relation costs nothing to read, however large the node.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from clause_env.errors import ClauseError
from clause_env.files import digest, read_manifest
from clause_env.graph.details import Details
from clause_env.graph.names import NameIndex
from clause_env.graph.values import Kind
from clause_env.ragged import spans

STORE_FORMAT = 2
MANIFEST = "graph.json"
ANYTHING = -1  # In place of a node, in the finding that a node has no edge of some relation.
_MANIFEST_TYPES = {"relations": list, "documents": bool, "edges": int, "duplicates": int, "files": dict}
_SCHEMA_TYPES = {"typing": list, "kinds": dict, "notes": list}
_TABLES = ("nodes", "groups", "edges", "names", "relations", "node_details", "edge_details", "keys")
MAX_TYPES = 2000
_REMEMBERED_RELATIONS, _REMEMBERED_NODES = 64, 20_000
_REMEDY = "if it is in the cache, delete its folder; if it is in a run, restore it or ask with --graph or --documents"
_CHECKED_BYTES = 32 << 20
_FEW = 24  # Up to this many items, a Python loop beats a call of NumPy.


def fingerprint(path: Path) -> str:
    """The size of a file and a hash of it. Only both ends of a large file are hashed, so that opening stays quick."""
    with pa.memory_map(str(path)) as file:
        content = memoryview(file.read_buffer())
    ends = [content] if len(content) <= 2 * _CHECKED_BYTES else [content[:_CHECKED_BYTES], content[-_CHECKED_BYTES:]]
    return "-".join([str(len(content)), *map(xxh3_64_hexdigest, ends)])


def open_table(folder: Path, manifest: dict[str, Any], name: str) -> pa.RecordBatch:
    path = folder / f"{name}.arrow"
    if not path.is_file() or fingerprint(path) != manifest["files"].get(path.name):
        raise ClauseError(f"{path} is missing or damaged; {_REMEDY}")
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder / MANIFEST, "graph store", STORE_FORMAT)
    for key, kind in (_MANIFEST_TYPES | (_SCHEMA_TYPES if manifest["format"] > 1 else {})).items():
        if not isinstance(manifest.get(key), kind):
            raise ClauseError(f"{folder / MANIFEST} is damaged: {key!r} is {manifest.get(key)!r}")
    names, used = manifest["relations"], [*manifest.get("typing", ()), *manifest.get("kinds", ())]
    if not all(isinstance(name, str) for name in (*names, *used)) or not set(names).issuperset(used):
        raise ClauseError(f"{folder / MANIFEST} is damaged: a relation has no name")
    return manifest


class _Memo(dict[int, Sequence[int]]):
    def __init__(self, read: Callable[[int], Sequence[int]]) -> None:
        self._read = read

    def __missing__(self, node: int) -> Sequence[int]:
        if len(self) >= _REMEMBERED_NODES:
            self.clear()
        found = self[node] = self._read(node)
        return found


class Groups(NamedTuple):
    """The groups of several nodes, laid end to end."""

    owners: np.ndarray  # Positions among the nodes.
    relations: np.ndarray
    degrees: np.ndarray


class Values(NamedTuple):
    """The values of several nodes, laid end to end."""

    owners: np.ndarray  # Positions among the nodes.
    values: np.ndarray
    tails: np.ndarray  # The nodes that spell them.


class Graph:
    """An opened graph store. It pickles as its path."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self._manifest = _read_manifest(self.path)
        if self._manifest["format"] < STORE_FORMAT:
            from clause_env.graph.upgrade import upgraded_store

            self.path = upgraded_store(self.path, self._manifest)
            self._manifest = _read_manifest(self.path)
        self.relations: list[str] = self._manifest["relations"]
        self.has_documents: bool = self._manifest["documents"]
        self.edge_count: int = self._manifest["edges"]
        self.duplicate_count: int = self._manifest["duplicates"]
        self.notes: list[str] = self._manifest["notes"]  # On what could not be read as values.
        self.day_first: bool | None = self._manifest.get("day_first")
        numbers = {name: 2 * number for number, name in enumerate(self.relations)}
        self.typing = tuple(numbers[name] for name in self._manifest["typing"])  # These lead from a node to its type.
        self.kinds = {numbers[name]: Kind(kind) for name, kind in self._manifest["kinds"].items()}
        nodes, groups, edges, index, relations, *details = (open_table(self.path, self._manifest, n) for n in _TABLES)
        self.details = Details(*details)
        self._holders, self._values = relations["holders"], relations["values"]
        self.node_names: pa.Array = nodes["name"]
        self.node_count = len(self.node_names)
        self._first_group = _view(nodes["groups"].offsets)
        self._group_relation = _view(nodes["groups"].values)
        self._first_edge = _view(groups["first_edge"])
        self._target = _view(edges["target"])
        self._position = _view(nodes["position"])
        self.names = NameIndex(_view(index["hash"]), _view(index["node"]))
        # The same pages again, for work on many nodes at once.
        self._arrays = [np.asarray(view) for view in (self._first_group, self._group_relation, self._first_edge)]
        self.name = lru_cache(maxsize=1 << 17)(self._read_name)
        self.holders = lru_cache(maxsize=1 << 12)(self._read_holders)
        self.fans = lru_cache(maxsize=_REMEMBERED_RELATIONS)(self._fans)
        self._column = lru_cache(maxsize=1 << 12)(self._read_column)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.path,)

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        return self

    @property
    def files(self) -> list[Path]:
        return [self.path / name for name in (MANIFEST, *self._manifest["files"])]

    @property
    def identity(self) -> str:
        """The same for stores of the same content, wherever they lie."""
        return digest([*self.relations, *self._manifest["files"].values()])

    def _read_name(self, node: int) -> str:
        return "anything" if node == ANYTHING else self.node_names[node].as_py()

    def key(self, node: int) -> str:
        """What identifies the node from one import to the next."""
        return self.details.of_node(node).key or self.name(node)

    def node_with_key(self, key: str) -> int | None:
        if (node := self.details.node_with_key(key)) is not None:
            return node
        return next((node for node in self.names.find(key) if self.key(node) == key), None)

    def _read_holders(self, relation: int) -> Sequence[int]:
        """The sorted nodes that have this relation."""
        return _view(self._holders[relation].values)

    def _fans(self, relation: int) -> Mapping[int, Sequence[int]]:
        """`neighbours` by node, several times as quick for a node that was read before."""
        return _Memo(lambda node: tuple(found) if len(found := self.neighbours(node, relation)) <= _FEW else found)

    def _read_column(self, relation: int) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.holders(relation ^ 1)), self._values[relation ^ 1].values.to_numpy()

    def values(self, nodes: np.ndarray, relation: int) -> Values:
        """Of a relation in `kinds`. Blanks are left out."""
        (owners, tails), (all_tails, column) = self.edges_from(nodes, relation), self._column(relation)
        values = column[all_tails.searchsorted(tails)]
        filled = values == values
        return Values(owners[filled], values[filled], tails[filled])

    def is_value(self, node: int, kind: Kind | None = None) -> bool:
        """Whether it is nothing but a value, or one of this kind."""
        kinds = [self.kinds.get(relation ^ 1) for relation in self.relations_at(node)]
        return bool(kinds) and all(own and kind in (None, own) for own in kinds)

    def types_of(self, node: int) -> list[int]:
        return [kind for relation in self.typing for kind in self.fans(relation)[node]]

    @cached_property
    def types(self) -> list[int]:
        """The nodes that are types, those with most members first."""
        found = {kind for relation in self.typing for kind in self.holders(relation ^ 1)[:MAX_TYPES]}
        return sorted(found, key=lambda kind: (-self.degree(kind), kind))[:MAX_TYPES]

    def relations_at(self, node: int) -> Sequence[int]:
        """The sorted relations by which edges leave the node. Nothing is copied."""
        return self._group_relation[self._first_group[node] : self._first_group[node + 1]]

    def groups(self, nodes: Collection[int]) -> Groups:
        _, relations, first_edge = self._arrays
        owners, found = self._groups_of(np.fromiter(nodes, np.int64, len(nodes)))
        return Groups(owners, relations[found], first_edge[1:][found] - first_edge[found])

    def edges_from(self, nodes: np.ndarray, relation: int) -> tuple[np.ndarray, np.ndarray]:
        """For each edge of one relation, its source's position among `nodes`, and its target."""
        owners, first, stop = self._fans_of(nodes, relation)
        return owners.repeat(stop - first), np.asarray(self._target)[spans(first, stop - first)]

    def fan_sizes(self, nodes: np.ndarray, relation: int) -> np.ndarray:
        owners, first, stop = self._fans_of(nodes, relation)
        return np.bincount(owners, stop - first, len(nodes))

    def _fans_of(self, nodes: np.ndarray, relation: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions of those that have the relation, and where their edges begin and end."""
        _, relations, first_edge = self._arrays
        owners, found = self._groups_of(nodes)
        wanted = (relations[found] == relation).nonzero()[0]
        return owners[wanted], first_edge[found[wanted]], first_edge[1:][found[wanted]]

    def _groups_of(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first_group = self._arrays[0]
        first = first_group[nodes]
        counts = first_group[1:][nodes] - first
        return np.arange(len(nodes)).repeat(counts), spans(first, counts)

    def degree(self, node: int) -> int:
        return self._first_edge[self._first_group[node + 1]] - self._first_edge[self._first_group[node]]

    def degrees(self) -> np.ndarray:
        first_group, _, first_edge = self._arrays
        return np.diff(first_edge[first_group])

    def relation_degrees(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """`relations_at`, and the number of edges of each."""
        (_, relations, first_edge), first, stop = self._arrays, self._first_group[node], self._first_group[node + 1]
        return relations[first:stop], first_edge[first + 1 : stop + 1] - first_edge[first:stop]

    def neighbours(self, node: int, relation: int) -> Sequence[int]:
        """The sorted targets of one relation. Nothing is copied."""
        stop = self._first_group[node + 1]
        group = bisect_left(self._group_relation, relation, self._first_group[node], stop)
        if group == stop or self._group_relation[group] != relation:
            return ()
        return self._target[self._first_edge[group] : self._first_edge[group + 1]]

    def neighbours_among(self, node: int, relation: int, others: Collection[int]) -> list[int]:
        """The members of `others` that `node` reaches by `relation`, in time that follows the smaller side."""
        targets = self.neighbours(node, relation)
        if len(targets) <= min(8 * len(others), 8 * _FEW):
            return [target for target in targets if target in others]
        if len(others) > _FEW:
            return common_nodes(np.asarray(targets), np.sort(np.fromiter(others, np.int32, len(others)))).tolist()
        last = len(targets) - 1
        return sorted([other for other in others if targets[bisect_left(targets, other, 0, last)] == other])

    def triples(self) -> np.ndarray:
        """[triple, 3] The head, forward relation and tail of every triple. This reads the whole graph."""
        _, group_relations, first_edge = self._arrays
        heads = np.arange(self.node_count).repeat(self.degrees())
        relations = group_relations.repeat(np.diff(first_edge))
        return np.stack([heads, relations, np.asarray(self._target)], axis=1)[relations % 2 == 0]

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


def common_nodes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """What two sorted arrays share, in time that follows the shorter."""
    short, long = sorted((first, second), key=len)
    return short[long[np.searchsorted(long[:-1], short)] == short]


def _view(column: pa.Array) -> Sequence[int]:
    # A memoryview yields Python integers several times faster than NumPy does, and shares the mapped pages.
    return memoryview(column.to_numpy())
