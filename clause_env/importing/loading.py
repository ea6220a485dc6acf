"""A user's graph or documents, in any supported form, as a graph store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clause_env.errors import ClauseError
from clause_env.files import file_digest
from clause_env.graph.build import GraphSource, cached_graph, store_graph
from clause_env.graph.documents import Passage, document_graph
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.importing import parquet, rdf
from clause_env.importing.passages import read_passages
from clause_env.importing.properties import from_igraph, read_graphml
from clause_env.importing.tables import Table, from_arrow, read_text_table
from clause_env.importing.triples import neo4j_graph, triple_graph

MAX_TEXT_FILE_BYTES = 2 << 30


def load_graph(source: Any, *, nodes: str | PathLike | None = None, columns: Sequence[str] | None = None) -> Graph:
    """The store for a file, an igraph graph, an Arrow table or an iterable of (head, relation, tail).

    Args:
        nodes: The node file of a Neo4j-style pair, in which `source` is the relationship file.
        columns: The head, relation and tail columns of a table, by name or by number from 1.
    """
    if isinstance(source, str | PathLike):
        path = _existing(source)
        if _is_parquet(path) and not nodes:
            # The largest graphs come this way, so a file that has been imported before is not read again.
            names = parquet.chosen_columns(path, columns)
            return cached_graph([file_digest(path), *names], lambda: _merged(parquet.read_triples(path, names)))
        return _stored(_read_file(path, _existing(nodes) if nodes else None, columns))
    if isinstance(source, pa.Table):
        return _stored(triple_graph(from_arrow(source, "the table"), columns))
    if hasattr(source, "get_edgelist"):
        return _stored(from_igraph(source))
    return _stored(triple_graph(_table_of(source)))


def load_documents(source: str | PathLike | Iterable[Passage]) -> Graph:
    """The store for a JSON Lines file, a folder of text and Markdown files, or `Passage(title, sentences)` objects."""
    passages = read_passages(_existing(source)) if isinstance(source, str | PathLike) else list(source)
    if not all(isinstance(passage, Passage) and not isinstance(passage.sentences, str) for passage in passages):
        raise ClauseError("give each document as Passage(title, sentences), with a sequence of sentences")
    return document_graph(Passage(title, tuple(sentences)) for title, sentences in passages)[0]


def _stored(source: GraphSource) -> Graph:
    return store_graph(_merged(source))


def _merged(source: GraphSource) -> GraphSource:
    """Relations that differ only in letter case or underscores are one: the agents could not tell them apart."""
    first: dict[str, str] = {}
    names = [first.setdefault(relation_words(name), name) for name in source.relation_names]
    number = {name: index for index, name in enumerate(first.values())}
    merged = np.array([number[name] for name in names], np.int32)
    details = [((head, int(merged[kind]), tail), about) for (head, kind, tail), about in source.edge_details]
    return replace(source, relation_names=list(number), relations=merged[source.relations], edge_details=details)


def _existing(name: str | PathLike) -> Path:
    path = Path(name)
    if not path.exists():
        raise ClauseError(f"{path} does not exist")
    if not _is_parquet(path) and path.stat().st_size > MAX_TEXT_FILE_BYTES:
        raise ClauseError(f"{path} is larger than the limit of {MAX_TEXT_FILE_BYTES >> 30} GiB for text; use Parquet")
    return path


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in parquet.SUFFIXES


def _read_table(path: Path, min_columns: int = 3) -> Table:
    return parquet.read_whole(path) if _is_parquet(path) else read_text_table(path, min_columns)


def _read_file(path: Path, nodes: Path | None, columns: Sequence[str] | None) -> GraphSource:
    if nodes:
        return neo4j_graph(_read_table(nodes, min_columns=2), _read_table(path), columns)
    if columns and path.suffix.lower() in (*rdf.FORMATS, ".graphml"):
        raise ClauseError(f"--columns is for tables, and {path} is not one")
    if path.suffix.lower() in rdf.FORMATS:
        return rdf.read_rdf(path)
    if path.suffix.lower() == ".graphml":
        return read_graphml(path)
    return triple_graph(_read_table(path), columns)


def _table_of(triples: Iterable[Sequence[object]]) -> Table:
    columns: tuple[list[str], ...] = ([], [], [])
    for number, triple in enumerate(triples, 1):
        if isinstance(triple, str | dict) or len(triple) != 3:
            raise ClauseError(f"triple {number} must be (head, relation, tail); got {triple!r}")
        for column, part in zip(columns, triple, strict=True):
            column.append("" if part is None or part != part else str(part).strip())
    return Table("the triples", ["head", "relation", "tail"], [pa.array(c, pa.large_string()) for c in columns])
