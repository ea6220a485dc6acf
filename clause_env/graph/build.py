"""Writing a graph store."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, cache_dir, digest
from clause_env.graph.names import NameIndex
from clause_env.graph.store import MANIFEST, STORE_FORMAT, Graph, fingerprint


@dataclass
class GraphSource:
    """A graph in memory. `heads`, `relations` and `tails` index into `names` and `relation_names`."""

    names: Sequence[str]
    relation_names: Sequence[str]
    heads: np.ndarray
    relations: np.ndarray
    tails: np.ndarray
    aliases: Sequence[tuple[str, int]] = ()
    positions: np.ndarray | None = None  # Sentence numbers, in a graph of documents.

    @classmethod
    def from_columns(cls, heads: pa.Array, relations: pa.Array, tails: pa.Array) -> GraphSource:
        """From three string columns in which a name identifies its node."""
        nodes = pc.dictionary_encode(pa.concat_arrays([heads, tails]))
        kinds = pc.dictionary_encode(relations)
        head_ids, tail_ids = np.split(nodes.indices.to_numpy(), 2)
        return cls(
            nodes.dictionary.to_pylist(), kinds.dictionary.to_pylist(), head_ids, kinds.indices.to_numpy(), tail_ids
        )

    @classmethod
    def from_triples(cls, triples: Iterable[Sequence[str]]) -> GraphSource:
        rows = list(triples)
        return cls.from_columns(*(pa.array([row[part] for row in rows], pa.large_string()) for part in range(3)))


def write_graph(source: GraphSource, path: Path) -> Graph:
    """Store `source` in the new folder `path`."""
    if not len(source.heads):
        raise ClauseError("the graph has no edges")
    tables = _tables(source)
    edge_count = len(tables["edges"]) // 2
    with atomic_path(path) as draft:
        draft.mkdir()
        for name, table in tables.items():
            with pa.ipc.new_file(str(draft / f"{name}.arrow"), table.schema) as writer:
                writer.write_table(table.combine_chunks())
        manifest = {
            "format": STORE_FORMAT,
            "documents": source.positions is not None,
            "edges": edge_count,
            "duplicates": len(source.heads) - edge_count,
            "relations": list(source.relation_names),
            "files": {file.name: fingerprint(file) for file in sorted(draft.iterdir())},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return Graph(path)


def cached_graph(content: Iterable[str | bytes], read: Callable[[], GraphSource]) -> Graph:
    """The store for this content, built in the cache the first time that it is asked for."""
    path = cache_dir() / "graphs" / digest(chain([str(STORE_FORMAT)], content))
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        return Graph(path) if path.exists() else write_graph(read(), path)


def store_graph(source: GraphSource) -> Graph:
    """The cached store of a graph that is already in memory."""
    columns = [source.heads, source.relations, source.tails]
    texts = [json.dumps(list(part)) for part in (source.names, source.relation_names, source.aliases)]
    return cached_graph([*texts, *(column.tobytes() for column in columns)], lambda: source)


def _tables(source: GraphSource) -> dict[str, pa.Table]:
    node_count, directions = len(source.names), 2 * len(source.relation_names)
    if node_count * directions * node_count >= 1 << 63:
        raise ClauseError(f"{node_count:,} nodes with {directions // 2:,} relations are more than a store can hold")
    # One integer per edge, (source, relation, target), so that a single sort orders and groups them all.
    starts = np.concatenate([source.heads, source.tails]).astype(np.int64)
    relations = np.concatenate([2 * source.relations, 2 * source.relations + 1])
    keys = (starts * directions + relations) * node_count + np.concatenate([source.tails, source.heads])
    keys.sort()
    group_keys, targets = np.divmod(keys[_run_starts(keys)], node_count)
    first_edges = _run_starts(group_keys)
    group_nodes, group_relations = np.divmod(group_keys[first_edges], directions)
    groups = pa.LargeListArray.from_arrays(
        np.searchsorted(group_nodes, np.arange(node_count + 1)), group_relations.astype(np.int32)
    )
    positions = np.full(node_count, -1) if source.positions is None else source.positions
    named = ((source.names[node], node) for node in np.flatnonzero(positions < 0).tolist())
    names = pa.array(source.names, pa.large_string())
    return {
        "nodes": pa.table({"name": names, "position": positions.astype(np.int32), "groups": groups}),
        "groups": pa.table({"first_edge": np.append(first_edges, len(targets))}),
        "edges": pa.table({"target": targets.astype(np.int32)}),
        "names": NameIndex.table(chain(named, source.aliases)),
    }


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
