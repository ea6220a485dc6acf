"""Graphs whose nodes have ids and properties: Neo4j exports, GraphML and igraph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource

if TYPE_CHECKING:
    import igraph

Node = dict[str, list[str]]
"""A node's properties, each with its values."""

_NAME_KEYS = ("name", "title", "label", "id")
_ALIAS_KEYS = ("alias", "aliases", "synonyms")
_RELATION_KEYS = ("relation", "predicate", "relationship", "type", "label", "name", "keywords")
_UNNAMED_RELATION = "related to"


def property_graph(nodes: Mapping[Any, Node], edges: Iterable[tuple[Hashable, str, Hashable]]) -> GraphSource:
    """Nodes stay apart even if they share a name. Every other property becomes an edge to its value."""
    position = {key: index for index, key in enumerate(nodes)}
    triples = [(position[head], relation, position[tail]) for head, relation, tail in edges]
    names, aliases = [], []
    values: dict[str, int] = {}
    for index, (key, properties) in enumerate(nodes.items()):
        keys = {name.lower(): name for name, found in properties.items() if found}
        name_key = next((keys[name] for name in _NAME_KEYS if name in keys), None)
        names.append(properties[name_key][0] if name_key else str(key))
        for name, found in properties.items():
            if name == name_key or name.lower() in _ALIAS_KEYS:
                aliases += [(alias, index) for alias in found if alias != names[-1]]
            elif name.lower() != "id":
                triples += [(index, name, values.setdefault(value, len(nodes) + len(values))) for value in found]
    relations = {name: index for index, name in enumerate(dict.fromkeys(relation for _, relation, _ in triples))}
    columns = np.array([(head, relations[r], tail) for head, r, tail in triples], np.int64).reshape(-1, 3).T
    return GraphSource([*names, *values], list(relations), columns[0], columns[1], columns[2], aliases)


def from_igraph(graph: igraph.Graph) -> GraphSource:
    attributes = {name.lower(): name for name in graph.edge_attributes()}
    key = next((attributes[name] for name in _RELATION_KEYS if name in attributes), None)
    relations = [
        next(iter(_texts(value)), _UNNAMED_RELATION) for value in (graph.es[key] if key else [None] * graph.ecount())
    ]
    edges = [(head, relation, tail) for (head, tail), relation in zip(graph.get_edgelist(), relations, strict=True)]
    if not graph.is_directed():
        edges += [(tail, relation, head) for head, relation, tail in edges]
    nodes = {v.index: {name: _texts(value) for name, value in v.attributes().items()} for v in graph.vs}
    return property_graph(nodes, edges)


def read_graphml(path: Path) -> GraphSource:
    import igraph

    try:
        return from_igraph(igraph.Graph.Read_GraphML(str(path)))
    except igraph.InternalError as error:
        raise ClauseError(f"cannot read {path} as GraphML: {str(error).split(': ', 1)[-1]}") from error


def _texts(value: object) -> list[str]:
    if isinstance(value, list | tuple | set):
        return [text for part in value for text in _texts(part)]
    if isinstance(value, float):
        # igraph reads every number as a float, and a missing one as NaN.
        value = None if np.isnan(value) else int(value) if value.is_integer() else value
    return [] if value is None or not str(value).strip() else [str(value).strip()]
