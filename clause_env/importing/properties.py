"""Graphs whose nodes have ids and properties: Neo4j exports, GraphML and igraph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource
from clause_env.graph.details import NodeDetails

if TYPE_CHECKING:
    import igraph

Node = dict[str, list[str]]
"""A node's properties, each with its values."""

_NAME_KEYS = ("name", "title", "label", "id")
_ALIAS_KEYS = ("alias", "aliases", "synonyms")
_RELATION_KEYS = ("relation", "predicate", "relationship", "rel", "type", "label", "name", "keywords")
_UNNAMED_RELATION = "related to"


def property_graph(nodes: Mapping[Any, Node], edges: Iterable[tuple[Hashable, str, Hashable]]) -> GraphSource:
    """Nodes stay apart even if they share a name. Every other property becomes an edge to its value."""
    position = {key: index for index, key in enumerate(nodes)}
    triples = [(position[head], relation, position[tail]) for head, relation, tail in edges]
    names: list[str] = []
    details: dict[int, NodeDetails] = {}
    values: dict[str, int] = {}
    name_keys = [key for key in _NAME_KEYS if key != "label" or not _labels_are_types(nodes)]
    for index, (key, properties) in enumerate(nodes.items()):
        keys = {name.lower(): name for name, found in properties.items() if found}
        name_key = next((keys[name] for name in name_keys if name in keys), None)
        names.append(properties[name_key][0] if name_key else str(key))
        own_key = key if isinstance(key, str) and key != names[-1] else None
        aliases = [own_key] if own_key and any(map(str.isalpha, own_key)) else []
        for name, found in properties.items():
            if name == name_key or name.lower() in _ALIAS_KEYS:
                aliases += [alias for alias in found if alias != names[-1]]
            elif name.lower() != "id":
                triples += [(index, name, values.setdefault(value, len(nodes) + len(values))) for value in found]
        if own_key or aliases:
            details[index] = NodeDetails(own_key, aliases)
    relations = {name: index for index, name in enumerate(dict.fromkeys(relation for _, relation, _ in triples))}
    columns = np.array([(head, relations[r], tail) for head, r, tail in triples], np.int64).reshape(-1, 3).T
    return GraphSource([*names, *values], list(relations), columns[0], columns[1], columns[2], details)


def _labels_are_types(nodes: Mapping[Any, Node]) -> bool:
    """Some tools keep a node's name in "label", and others its type: then it repeats, or the ids are the names."""
    labels = [found[0] for node in nodes.values() for name, found in node.items() if name.lower() == "label" and found]
    ids_are_names = all(isinstance(key, str) and not any(map(str.isdigit, key)) and len(key) > 1 for key in nodes)
    return ids_are_names or len(set(labels)) <= 0.7 * len(labels)


def _relation(properties: Node) -> str:
    """By a usual key, or else the edge's only property that is text."""
    found = {name.lower(): values[0] for name, values in properties.items() if values}
    texts = [value for name, value in found.items() if name != "id" and any(map(str.isalpha, value))]
    return next(
        (found[key] for key in _RELATION_KEYS if key in found), texts[0] if len(texts) == 1 else _UNNAMED_RELATION
    )


def from_igraph(graph: igraph.Graph) -> GraphSource:
    """igraph does not keep the direction of an undirected edge, so it is taken to hold both ways."""
    edges = [
        (e.source, _relation({name: _texts(value) for name, value in e.attributes().items()}), e.target)
        for e in graph.es
    ]
    if not graph.is_directed():
        edges += [(tail, relation, head) for head, relation, tail in edges]
    nodes = {v.index: {name: _texts(value) for name, value in v.attributes().items()} for v in graph.vs}
    return property_graph(nodes, edges)


def read_graphml(path: Path) -> GraphSource:
    """Values are read as the text that they are, and each edge as it is written."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ClauseError(f"cannot read {path} as GraphML: {error}") from error
    keys = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in root.iterfind(".//{*}key")}

    def properties(element: ElementTree.Element) -> Node:
        return {keys.get(d.get("key"), d.get("key", "")): _texts(d.text) for d in element.iterfind("{*}data")}

    nodes = {node.get("id"): properties(node) for node in root.iterfind(".//{*}node")}
    edges = [(e.get("source"), _relation(properties(e)), e.get("target")) for e in root.iterfind(".//{*}edge")]
    if unknown := [end for head, _, tail in edges for end in (head, tail) if end not in nodes]:
        raise ClauseError(f"{path}: an edge ends at {unknown[0]!r}, which is not a node")
    return property_graph(nodes, edges)


def _texts(value: object) -> list[str]:
    if isinstance(value, list | tuple | set):
        return [text for part in value for text in _texts(part)]
    if isinstance(value, float):
        # igraph holds numbers as floats, and a missing one as NaN.
        value = None if np.isnan(value) else int(value) if value.is_integer() else value
    return [] if value is None or not str(value).strip() else [str(value).strip()]
