"""Parquet files of triples, read a batch at a time so that their text is never all in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource, require_within_limits
from clause_env.importing.tables import Table, from_arrow
from clause_env.importing.triples import locate, triple_columns
from clause_env.progress import progress_bar

SUFFIXES = (".parquet", ".pq")
_BATCH_ROWS, _SAMPLED_ROWS = 1 << 20, 1000


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ClauseError(f"cannot read {path} as Parquet: {error}") from error


def read_whole(path: Path) -> Table:
    with _opened(path) as file:
        return from_arrow(file.read(), str(path))


def chosen_columns(path: Path, columns: Sequence[str] | None) -> list[str]:
    """The names of the head, relation and tail columns. A file with too many rows is refused here, unread."""
    with _opened(path) as file:
        require_within_limits(edges=file.metadata.num_rows)
        sample = next(file.iter_batches(_SAMPLED_ROWS), None) or file.schema_arrow.empty_table()
        table, found = locate(from_arrow(pa.table(sample), str(path)), columns)
    return [(table.names or [])[column] for column in found]


def read_triples(path: Path, names: list[str]) -> GraphSource:
    return GraphSource.from_batches(_read_ahead(_batches(path, names)))


def _read_ahead(batches: Iterator[list[pa.Array]]) -> Iterator[list[pa.Array]]:
    """Each batch is read on a second thread while the one before is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming: Future[list[pa.Array]] = thread.submit(next, batches, [])
        while batch := coming.result():
            coming = thread.submit(next, batches, [])
            yield batch


def _batches(path: Path, names: list[str]) -> Iterator[list[pa.Array]]:
    with _opened(path) as file:
        skipped = 0
        with progress_bar("reading", total=file.metadata.num_rows, unit="row", unit_scale=True) as bar:
            for batch in file.iter_batches(_BATCH_ROWS, columns=names):
                table = replace(from_arrow(pa.table(batch).select(names), str(path)), rows_before=skipped)
                yield triple_columns(table, range(len(names)))
                skipped += len(batch)
                bar.update(len(batch))
