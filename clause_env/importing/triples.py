"""Tables of triples, and Neo4j-style pairs of node and relationship tables."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource
from clause_env.importing.properties import Node, property_graph
from clause_env.importing.tables import Table

log = logging.getLogger(__name__)

# Usual column names, in order of preference, without case or punctuation.
_ROLES = {
    "head": "startid head subject source src from start subj sub s h node1 entity1 e1",
    "relation": ":type relation predicate relationship rel pred property edge type label p r relationtype edgetype",
    "tail": "endid tail object target dst to end dest destination obj value o t node2 entity2 e2",
}
_SUFFIXES = ("", "name", "label", "entity", "node", "id")
_SAMPLED_CELLS = 200


def triple_graph(table: Table, columns: Sequence[str] | None = None) -> GraphSource:
    """`columns` names the head, relation and tail columns, or numbers them from 1."""
    return GraphSource.from_batches([triple_columns(*locate(table, columns))])


def triple_columns(table: Table, found: Iterable[int]) -> list[pa.Array]:
    return [table.filled(column, role) for column, role in zip(found, _ROLES, strict=True)]


def neo4j_graph(nodes: Table, relationships: Table, columns: Sequence[str] | None = None) -> GraphSource:
    nodes, (relationships, found) = nodes.with_header(), locate(relationships, columns)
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
    heads, kinds, tails = (column.to_pylist() for column in triple_columns(relationships, found))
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


def locate(table: Table, columns: Sequence[str] | None) -> tuple[Table, list[int]]:
    """The table without its header, and the positions of the head, relation and tail."""
    header = table.first_row() if table.names is None else table.names
    found = _recognise(table, header)
    has_header = table.names is not None or found is not None
    if columns is not None:
        found, has_header = (
            [_position(table, header, c) for c in columns],
            has_header or not all(map(str.isdecimal, columns)),
        )
        if len(found) != len(_ROLES) or len(set(found)) != len(_ROLES):
            raise ClauseError(
                f"--columns needs three different columns: head, relation, tail; got {', '.join(columns)}"
            )
    elif not has_header:
        found = _by_order(table, header)
    if found is None:
        raise _unclear(table, header)
    if has_header:
        log.info(
            "%s: the head, relation and tail are the columns %s.", table.origin, ", ".join(header[c] for c in found)
        )
        return table.with_header(), found
    if table.title_line:
        raise ClauseError(f"{table.origin}, line {table.title_line}: not a triple, and not a title above a header")
    log.info("%s has no header; its first triple is %s.", table.origin, " | ".join(header[c] for c in found))
    return table, found


def _recognise(table: Table, header: list[str]) -> list[int] | None:
    """The three columns, if `header` has usual names for them."""
    # Gephi's "Type" only says whether an edge is directed.
    usable = [
        name if not _only_holds(table, c, "(?i)^(un)?directed$") or _plain(name) != "type" else ""
        for c, name in enumerate(header)
    ]
    head, relation, tail = known = [_find(usable, names) for names in _ROLES.values()]
    if head is not None and relation is not None and tail is not None:
        return [head, relation, tail]
    if len(header) == len(_ROLES) and known.count(None) == 1:
        (other,) = {0, 1, 2} - set(known)
        if relation is None and _only_holds(table, other, r"^[-+.,\d]*$"):
            raise _unclear(table, header)
        if relation is None or head == 0 or tail == 2:
            return [other if position is None else position for position in known]
    if None not in (head, tail):
        raise _unclear(table, header)
    return None


def _only_holds(table: Table, column: int, pattern: str) -> bool:
    cells = table.columns[column][1:_SAMPLED_CELLS]
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _by_order(table: Table, first: list[str]) -> list[int]:
    used = [c for c, column in enumerate(table.columns) if pc.any(pc.not_equal(column, "")).as_py()]
    if len(used) != len(_ROLES):
        raise _unclear(table, first)
    distinct = [pc.count_distinct(table.columns[c]).as_py() for c in used]
    if distinct[1] > 20 and distinct[1] > 2 * min(distinct):
        raise ClauseError(
            f"{table.origin} has no header, and its middle column has too many values ({distinct[1]:,}) to be the "
            "relation; give the order with --columns, such as --columns 1,3,2"
        )
    return used


def _unclear(table: Table, header: list[str]) -> ClauseError:
    return ClauseError(
        f"{table.origin}: cannot tell the head, relation and tail among the columns {', '.join(map(repr, header))}; "
        "name them with --columns HEAD,RELATION,TAIL"
    )


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold()) if name.upper() != ":TYPE" else ":type"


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
