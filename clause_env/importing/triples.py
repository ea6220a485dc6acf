"""Tables of triples, and Neo4j-style pairs of node and relationship tables."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource
from clause_env.importing.properties import Node, property_graph
from clause_env.importing.tables import Table

log = logging.getLogger(__name__)

# Usual column names, in order of preference, without case or punctuation.
_ROLES = {
    "head": "head subject startid source src from start subj sub s h node1 entity1 e1",
    "relation": "relation predicate relationship rel pred property edge type label p r relationtype edgetype",
    "tail": "tail object endid target dst to end dest destination obj value o t node2 entity2 e2",
}
_SUFFIXES = ("", "name", "id", "entity", "node", "label")


def triple_graph(table: Table, columns: Sequence[str] | None = None) -> GraphSource:
    """`columns` names the head, relation and tail columns, or numbers them from 1."""
    table, found = _locate(table, columns)
    return GraphSource.from_columns(*(table.filled(c, role) for c, role in zip(found, _ROLES, strict=True)))


def neo4j_graph(nodes: Table, relationships: Table, columns: Sequence[str] | None = None) -> GraphSource:
    nodes, (relationships, found) = nodes.with_header(), _locate(relationships, columns)
    headers = nodes.names or []
    key = next((i for i, name in enumerate(headers) if re.search(r":ID\b", name, re.IGNORECASE)), None)
    key = _find(headers, "id nodeid identifier") if key is None else key
    if key is None:
        raise ClauseError(f"{nodes.origin} needs a column called :ID or id; it has {', '.join(headers)}")
    by_key: dict[str, Node] = {}
    for row, cells in enumerate(zip(*(column.to_pylist() for column in nodes.columns), strict=True)):
        if cells[key] in by_key or not cells[key]:
            raise ClauseError(f"{nodes.where(row)}: the id {cells[key]!r} is empty or used twice")
        by_key[cells[key]] = _node(headers, cells, key)
    heads, kinds, tails = (relationships.filled(c, role).to_pylist() for c, role in zip(found, _ROLES, strict=True))
    for row, ends in enumerate(zip(heads, tails, strict=True)):
        if unknown := [end for end in ends if end not in by_key]:
            raise ClauseError(f"{relationships.where(row)}: {nodes.origin} has no node with the id {unknown[0]!r}")
    return property_graph(by_key, zip(heads, kinds, tails, strict=True))


def _node(headers: list[str], cells: Sequence[str], key: int) -> Node:
    properties: Node = {}
    for index, (header, cell) in enumerate(zip(headers, cells, strict=True)):
        name, _, kind = header.partition(":")
        is_label = kind.upper() == "LABEL" or name.lower() in ("_labels", "labels")
        if cell and kind.upper() != "IGNORE" and (index != key or name.lower() in ("name", "title")):
            values = re.split("[;:]" if is_label else ";", cell) if is_label or kind.endswith("[]") else [cell]
            properties["type" if is_label else name] = [value.strip() for value in values if value.strip()]
    return properties


def _locate(table: Table, columns: Sequence[str] | None) -> tuple[Table, list[int]]:
    """The table without its header, and the positions of the head, relation and tail."""
    if table.skipped:
        log.warning("%s: took the text above the table for a title: %s", table.origin, " / ".join(table.skipped))
    header = table.first_row() if table.names is None else table.names
    known = [_find(header, names) for names in _ROLES.values()]
    has_header = sum(position is not None for position in known) >= 2
    if columns is not None:
        found = [_position(table, header, column) for column in columns]
        if len(set(found)) != len(_ROLES):
            raise ClauseError(
                f"--columns needs three different columns: head, relation, tail; got {', '.join(columns)}"
            )
        return table.with_header() if has_header or not all(map(str.isdecimal, columns)) else table, found
    if None not in known:
        return table.with_header(), [position for position in known if position is not None]
    if len(header) == len(_ROLES) and has_header:
        (other,) = {0, 1, 2} - set(known)
        return table.with_header(), [other if position is None else position for position in known]
    if len(header) == len(_ROLES) and table.names is None:
        _check_relation_in_middle(table)
        return table, [0, 1, 2]
    raise ClauseError(
        f"{table.origin}: cannot tell the head, relation and tail among the columns {', '.join(map(repr, header))}; "
        "name them with --columns HEAD,RELATION,TAIL"
    )


def _check_relation_in_middle(table: Table) -> None:
    distinct = [pc.count_distinct(column).as_py() for column in table.columns]
    if distinct[1] > 20 and distinct[1] > 2 * min(distinct):
        raise ClauseError(
            f"{table.origin} has no header, and its middle column has too many values ({distinct[1]:,}) to be the "
            "relation; give the order with --columns, such as --columns 1,3,2"
        )
    first = table.first_row()
    if all(pc.sum(pc.equal(pa.concat_arrays(table.columns), cell)).as_py() == 1 for cell in first):
        log.warning("%s: read the first row as a triple: %s. If it is a header, use --columns.", table.origin, first)


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def _find(header: Sequence[str], names: str) -> int | None:
    plain = [_plain(name) for name in header]
    spellings = (name + suffix for name in names.split() for suffix in _SUFFIXES if len(name) > 2 or not suffix)
    return next((plain.index(spelling) for spelling in spellings if spelling in plain), None)


def _position(table: Table, header: Sequence[str], column: str) -> int:
    names = [name.strip().casefold() for name in header]
    if column.isdecimal() and 1 <= int(column) <= len(header):
        return int(column) - 1
    if column.strip().casefold() not in names:
        raise ClauseError(f"{table.origin} has no column {column!r}; it has {', '.join(map(repr, header))}")
    return names.index(column.strip().casefold())
