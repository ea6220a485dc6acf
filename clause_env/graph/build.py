"""Writing a graph store."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, cache_dir, digest, sole_writer
from clause_env.graph.details import EdgeDetails, NodeDetails, Triple, detail_tables
from clause_env.graph.names import NameIndex
from clause_env.graph.numbering import Numbering
from clause_env.graph.schema import Adjacency, derive_schema
from clause_env.graph.store import MANIFEST, STORE_FORMAT, Graph, fingerprint
from clause_env.progress import progress_bar

MAX_EDGES, MAX_RELATIONS = 1_000_000_000, 200_000
_SLICE = 1 << 22  # Edges worked on at a time, which bounds the size of temporary arrays.


@dataclass
class GraphSource:
    """A graph in memory. `heads`, `relations` and `tails` index into `names` and `relation_names`."""

    names: Sequence[str]
    relation_names: Sequence[str]
    heads: np.ndarray
    relations: np.ndarray
    tails: np.ndarray
    node_details: Mapping[int, NodeDetails] = field(default_factory=dict)
    edge_details: Sequence[tuple[Triple, EdgeDetails]] = ()
    positions: np.ndarray | None = None  # Sentence numbers, in a graph of documents.
    indexed: pa.RecordBatch | None = None  # Rows of an earlier name index.
    merged_before: int = 0  # Duplicates that an earlier store left out.

    @classmethod
    def from_batches(cls, batches: Iterable[Sequence[pa.Array]]) -> GraphSource:
        """From batches of three text columns (head, relation, tail), in which a name identifies its node."""
        nodes, kinds, sizes = Numbering(), Numbering(), []
        for heads, relations, tails in batches:
            nodes.add(heads, tails)
            kinds.add(relations)
            sizes += [len(heads), len(tails)]
            require_within_limits(len(nodes.names), len(kinds.names))
        if not sum(sizes):
            raise ClauseError("the graph has no edges")
        ends, relations = np.split(nodes.numbers(), np.cumsum(sizes)[:-1]), kinds.numbers()
        heads, tails = np.concatenate(ends[0::2]), np.concatenate(ends[1::2])
        return cls(nodes.names.to_pylist(), kinds.names.to_pylist(), heads, relations, tails)

    @classmethod
    def from_triples(cls, triples: Iterable[Sequence[str]]) -> GraphSource:
        rows = list(triples)
        return cls.from_batches([[pa.array([row[part] for row in rows], pa.large_string()) for part in range(3)]])


def require_within_limits(nodes: int = 0, relations: int = 0, edges: int = 0) -> None:
    for count, limit, kind in ((relations, MAX_RELATIONS, "relations"), (edges, MAX_EDGES, "edges")):
        if count > limit:
            raise ClauseError(f"the graph has {count:,} {kind} or more, and the limit is {limit:,}")
    if relations * nodes * nodes >= 1 << 62:
        raise ClauseError(f"{nodes:,} nodes with {relations:,} relations are more than a store can hold")


def write_graph(source: GraphSource, path: Path) -> Graph:
    """Store `source` in the new folder `path`."""
    if not len(source.heads):
        raise ClauseError("the graph has no edges")
    require_within_limits(len(source.names), len(source.relation_names), len(source.heads))
    tables, about = _tables(source)
    edge_count = len(tables["edges"]) // 2
    with atomic_path(path) as draft:
        draft.mkdir()
        for name, table in tables.items():
            with pa.ipc.new_file(str(draft / f"{name}.arrow"), table.schema) as writer:
                writer.write_batch(pa.record_batch([c.combine_chunks() for c in table.columns], schema=table.schema))
        manifest = {
            "format": STORE_FORMAT,
            "documents": source.positions is not None,
            "edges": edge_count,
            "duplicates": source.merged_before + len(source.heads) - edge_count,
            "relations": list(source.relation_names),
            **about,
            "files": {file.name: fingerprint(file) for file in sorted(draft.iterdir())},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return Graph(path)


def cached_graph(content: Iterable[str | bytes], read: Callable[[], GraphSource]) -> Graph:
    """The store for this content, built in the cache the first time that it is asked for."""
    path = cache_dir() / "graphs" / digest(chain([str(STORE_FORMAT)], content))
    with sole_writer(path):
        return Graph(path) if path.exists() else write_graph(read(), path)


def store_graph(source: GraphSource) -> Graph:
    """The cached store of a graph that is already in memory."""
    columns = [source.heads, source.relations, source.tails]
    texts = [json.dumps(list(part)) for part in (source.names, source.relation_names)]
    texts += [repr(source.node_details), repr(source.edge_details)]
    return cached_graph([*texts, *(column.tobytes() for column in columns)], lambda: source)


def _tables(source: GraphSource) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    """The store's tables, and what its manifest says of its relations."""
    node_count, directions = len(source.names), 2 * len(source.relation_names)
    keys = _edge_keys(source)
    targets, group_keys = np.empty(len(keys), np.int32), keys
    for part in _slices(len(keys), "grouping"):
        group_keys[part], targets[part] = np.divmod(keys[part], node_count)
    starts_group = np.concatenate([_starts_run(group_keys), [True]])
    group_keys = group_keys[starts_group[:-1]]
    del keys
    first_groups = np.searchsorted(group_keys, np.arange(node_count + 1) * directions)
    group_keys %= directions
    groups = pa.LargeListArray.from_arrays(first_groups, group_keys.astype(np.int32))
    del group_keys
    positions = np.full(node_count, -1) if source.positions is None else source.positions
    entities = progress_bar("indexing", np.flatnonzero(positions < 0).tolist(), unit="name", unit_scale=True)
    names = pa.array(source.names, pa.large_string())
    edges = Adjacency(first_groups, groups.values.to_numpy(), np.flatnonzero(starts_group), targets)
    schema = derive_schema(edges, names, source.relation_names)
    aliases = ((alias, node) for node, details in source.node_details.items() for alias in details.aliases)
    short_names = schema.short_names if source.positions is None else ()
    named = chain(((source.names[node], node) for node in entities), aliases, short_names)
    tables = {
        "nodes": pa.table({"name": names, "position": positions.astype(np.int32), "groups": groups}),
        "names": NameIndex.table(named, source.indexed),
        "groups": pa.table({"first_edge": edges.first_edge}),
        "edges": pa.table({"target": targets}),
        "relations": schema.table,
    }
    return tables | detail_tables(source.node_details, source.edge_details), schema.manifest


def _edge_keys(source: GraphSource) -> np.ndarray:
    """One integer per distinct edge and direction, (source, relation, target), so that one sort groups them all."""
    node_count, directions = len(source.names), 2 * len(source.relation_names)
    both_ways = np.empty((2, len(source.heads)), np.int64)
    for part in _slices(len(source.heads), "sorting"):
        heads, kinds, tails = (ids[part].astype(np.int64) for ids in (source.heads, source.relations, source.tails))
        both_ways[0, part] = (heads * directions + 2 * kinds) * node_count + tails
        both_ways[1, part] = (tails * directions + 2 * kinds + 1) * node_count + heads
    keys = both_ways.ravel()
    keys.sort()
    return keys[_starts_run(keys)]


def _slices(count: int, label: str) -> Iterable[slice]:
    return progress_bar(label, [slice(first, first + _SLICE) for first in range(0, count, _SLICE)])


def _starts_run(ordered: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], ordered[1:] != ordered[:-1]])
