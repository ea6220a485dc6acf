"""What only some nodes and edges have: keys, aliases, texts with their sources, and properties."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest


class NodeDetails(NamedTuple):
    key: str | None = None  # What identifies it in the user's data, where its name does not.
    aliases: Sequence[str] = ()
    text: str | None = None
    file: str | None = None
    section: str | None = None
    page: int | None = None


class EdgeDetails(NamedTuple):
    text: str | None = None
    properties: Mapping[str, str] = {}


Triple = tuple[int, int, int]  # The head, the relation's number and the tail.

_TEXT = pa.large_string()
_NODE_FIELDS = {"key": _TEXT, "aliases": pa.list_(_TEXT), "text": _TEXT, "file": _TEXT, "section": _TEXT}
_NODES = pa.schema({"node": pa.int32(), **_NODE_FIELDS, "page": pa.int32()})
_ENDS = dict.fromkeys(("head", "relation", "tail"), pa.int32())
_EDGES = pa.schema({**_ENDS, "text": _TEXT, "properties": pa.map_(pa.string(), pa.string())})


def detail_tables(nodes: Mapping[int, NodeDetails], edges: Sequence[tuple[Triple, EdgeDetails]]) -> dict[str, pa.Table]:
    keys = sorted((_hash(details.key), node) for node, details in nodes.items() if details.key is not None)
    node_rows = [{"node": node, **nodes[node]._asdict()} for node in sorted(nodes)]
    edge_rows = [
        dict(zip(_ENDS, triple, strict=True), text=text, properties=list(properties.items()))
        for triple, (text, properties) in sorted(edges, key=lambda edge: edge[0])
    ]
    return {
        "node_details": pa.Table.from_pylist(node_rows, _NODES),
        "edge_details": pa.Table.from_pylist(edge_rows, _EDGES),
        "keys": pa.table(
            {"hash": pa.array([h for h, _ in keys], pa.uint64()), "node": pa.array([n for _, n in keys], pa.int32())}
        ),
    }


class Details:
    """Reads the tables of `detail_tables`."""

    def __init__(self, nodes: pa.RecordBatch, edges: pa.RecordBatch, keys: pa.RecordBatch) -> None:
        self._nodes, self._edges, self._keys = nodes, edges, keys

    def of_node(self, node: int) -> NodeDetails:
        for row in _rows(self._nodes, "node", node):
            return NodeDetails._make(map(row.get, NodeDetails._fields))._replace(aliases=tuple(row["aliases"]))
        return NodeDetails()

    def of_edge(self, head: int, relation: int, tail: int) -> list[EdgeDetails]:
        """One for each time that the user's data states the triple with a text or properties."""
        rows = (row for row in _rows(self._edges, "head", head) if (row["relation"], row["tail"]) == (relation, tail))
        return [EdgeDetails(row["text"], dict(row["properties"])) for row in rows]

    def node_with_key(self, key: str) -> int | None:
        candidates = (row["node"] for row in _rows(self._keys, "hash", np.uint64(_hash(key))))
        return next((node for node in candidates if self.of_node(node).key == key), None)


def _hash(key: str) -> int:
    return xxh3_64_intdigest(key.encode())


def _rows(table: pa.RecordBatch, column: str, value: int | np.integer) -> list[dict]:
    ordered = table[column].to_numpy()
    first, stop = (int(ordered.searchsorted(value, side)) for side in ("left", "right"))
    return table[first:stop].to_pylist()
