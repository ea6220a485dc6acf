"""A key-value store on disk that several threads and processes can share."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from clause_env.errors import ClauseError
from clause_env.files import cache_dir, digest

_KEYS_PER_QUERY = 500


class DiskCache:
    """Bytes by text. Only a hash of each text is stored."""

    def __init__(self, kind: str, *identity: str) -> None:
        self._path = cache_dir() / kind / f"{digest(identity)}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        """The values of the texts that have one."""
        by_key = {digest([text]): text for text in texts}
        keys, found = list(by_key), {}
        with self._connect() as database:
            for first in range(0, len(keys), _KEYS_PER_QUERY):
                chunk = keys[first : first + _KEYS_PER_QUERY]
                rows = database.execute(f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(chunk))})", chunk)
                found.update({by_key[key]: value for key, value in rows})
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = [(digest([text]), value) for text, value in values.items()]
        with self._connect() as database:
            database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=120)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")
                yield database
        except sqlite3.DatabaseError as error:
            raise ClauseError(f"cannot use the cache {self._path} ({error}); it is safe to delete") from error
