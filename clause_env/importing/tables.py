"""Delimited text, Arrow and JSON Lines as tables of text, each row with the line that it came from."""

from __future__ import annotations

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from clause_env.errors import ClauseError
from clause_env.files import read_json_lines, read_text

csv.field_size_limit(2**31 - 1)  # By default a quoted cell may have only 131,072 characters.

_SEPARATORS = "\t|;,"
_USUAL_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SAMPLED_ROWS = 200
_MAX_TITLE_ROWS, _MAX_ROW_LINES = 5, 200


@dataclass(frozen=True)
class Table:
    """All cells are text, trimmed, and "" where empty: `NA` and `007` stay as they are."""

    origin: str
    names: list[str] | None  # None for delimited text, whose first row may or may not be a header.
    columns: list[pa.Array]
    lines: Sequence[int] | None = None  # None where rows have no lines, as in Parquet.
    title_line: int | None = None  # The first line of any text above the table, apart from # comments.
    rows_before: int = 0  # If this is one batch of a longer table.

    def first_row(self) -> list[str]:
        return [column[0].as_py() for column in self.columns]

    def with_header(self) -> Table:
        """This table with its first row as the column names, unless it has names already."""
        if self.names is not None:
            return self
        return Table(
            self.origin, self.first_row(), [c[1:] for c in self.columns], self.lines and self.lines[1:], self.title_line
        )

    def where(self, row: int) -> str:
        return f"{self.origin}, " + (f"line {self.lines[row]}" if self.lines else f"row {self.rows_before + row + 1}")

    def filled(self, column: int, role: str) -> pa.Array:
        """A column in which no cell may be empty."""
        if (row := pc.index(self.columns[column], "").as_py()) >= 0:
            raise ClauseError(f"{self.where(row)}: the {role} is empty")
        return self.columns[column]


def read_text_table(path: Path, min_columns: int = 3) -> Table:
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    return _read_json_lines(path) if is_json else _read_delimited(path, min_columns)


def from_arrow(table: pa.Table, origin: str) -> Table:
    # Nested and binary columns cannot name a node, but may sit beside those that do.
    unusable = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    names = [
        field.name
        for field in table.schema
        if not any(is_kind(getattr(field.type, "storage_type", field.type)) for is_kind in unusable)
    ]
    columns = [table[name].cast(pa.large_string()).combine_chunks().fill_null("") for name in names]
    return Table(origin, names, list(map(_tidied, columns)))


def _read_json_lines(path: Path) -> Table:
    records = dict(read_json_lines(path))
    names = list(dict.fromkeys(name for record in records.values() for name in record))

    def cell(line: int, name: str) -> str:
        value = records[line].get(name)
        return (
            ""
            if value is None or isinstance(value, dict | list)
            else value
            if isinstance(value, str)
            else json.dumps(value)
        )

    return Table(str(path), names, [_column([cell(line, name) for line in records]) for name in names], list(records))


def _read_delimited(path: Path, min_columns: int) -> Table:
    text = read_text(path)
    separator, width = _layout(path, text, min_columns)
    rows: list[list[str]] = []
    lines: list[int] = []
    titles: list[int] = []
    for line, cells in _rows(text, separator):
        filled = sum(bool(cell.strip()) for cell in cells)
        if not rows and len(titles) < _MAX_TITLE_ROWS and (filled == 1 or len(cells) == 1) and width > 1:
            titles += [] if cells[0].startswith("#") else [line]
        elif len(cells) < min_columns or any(cell.strip() for cell in cells[width:]):
            raise ClauseError(
                f"{path}, line {line}: expected {width} fields separated by {separator!r}, found {len(cells)}"
            )
        else:
            rows.append(cells[:width] + [""] * (width - len(cells)))
            lines.append(line)
    if not rows:
        raise ClauseError(f"{path} has no rows of {min_columns} or more fields")
    return Table(
        str(path), None, [_column(cells) for cells in zip(*rows, strict=True)], lines, min(titles, default=None)
    )


def _layout(path: Path, text: str, min_columns: int) -> tuple[str, int]:
    """The separator under which the fewest rows differ in their number of fields, and that number."""
    candidates = []
    for separator in sorted(_SEPARATORS, key=lambda s: s != _USUAL_SEPARATORS.get(path.suffix.lower())):
        widths = Counter(len(cells) for _, cells in islice(_rows(text[: 1 << 20], separator), _SAMPLED_ROWS))
        candidates += [(count / widths.total(), separator, w) for w, count in widths.items() if w >= min_columns]
    if not candidates:
        raise ClauseError(f"{path}: found no rows of {min_columns} or more fields separated by tabs, |, ; or commas")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their line numbers. A row that is not validly quoted keeps its quotes."""
    lines, at = text.split("\n"), 0
    while at < len(lines):
        cells, used = lines[at].split(separator), 1
        if '"' in lines[at]:
            following = (line + "\n" for line in lines[at : at + _MAX_ROW_LINES])
            reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=True)
            with suppress(csv.Error):
                quoted = next(reader)
                # Graphs are often written with no quoting, so a stray quote must not swallow lines that are whole rows.
                spanned = lines[at : at + reader.line_num]
                if (
                    len(spanned) == 1
                    or any(line.count(separator) != len(cells) - 1 for line in spanned if line)
                    or len(cells) < 3
                ):
                    cells, used = quoted, len(spanned)
        if any(cell.strip() for cell in cells) and not (at == 0 and re.fullmatch("sep=.", lines[0])):
            yield at + 1, cells
        at += used


def _column(cells: Sequence[str]) -> pa.Array:
    return _tidied(pa.array(cells, pa.large_string()))


def _tidied(column: pa.Array) -> pa.Array:
    """Without the invisible differences that would split one name in two."""
    if pc.any(pc.invert(pc.ascii_is_printable(column))).as_py():  # Five times as quick as the search.
        column = pc.replace_substring_regex(column, r"[\x{a0}\x{202f}\x00]", " ")
    return pc.utf8_trim_whitespace(column)
