"""Where things are cached, and writes that either finish or leave nothing behind."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from clause_env.errors import ClauseError

_DRAFT_DIGITS = 8


def cache_dir() -> Path:
    return Path(os.environ.get("CLAUSE_CACHE") or user_cache_path("clause"))


def data_dir(chosen: str | Path | None = None) -> Path:
    """The folder that holds one folder per data set."""
    return Path(chosen or os.environ.get("CLAUSE_DATA") or cache_dir() / "data")


def digest(parts: Iterable[str | bytes]) -> str:
    hasher = hashlib.blake2b(digest_size=12)
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def source_digest(*packages: str) -> str:
    """Changes with any code or data that these packages ship, so that what they worked out is not reused after."""
    parts: list[str | bytes] = []
    for package in packages:
        root = Path(str(resources.files(package)))
        for file in sorted(root.rglob("*")):
            if file.suffix in (".py", ".json", ".tsv"):
                parts += [file.relative_to(root).as_posix(), file.read_bytes()]
    return digest(parts)


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a path to write a file or a folder at; it becomes `destination` only if the block succeeds."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = destination.with_name(f".{uuid.uuid4().hex[:_DRAFT_DIGITS]}.{destination.name}")
    try:
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        draft.replace(destination)
    finally:
        _remove(draft)


def remove_drafts(folder: Path, name: str = "*") -> None:
    """Delete what a killed process left of its atomic writes. Hold the lock that keeps other writers out."""
    for draft in folder.glob(f".{'[0-9a-f]' * _DRAFT_DIGITS}.{name}"):
        _remove(draft)


@contextmanager
def sole_writer(entry: Path) -> Iterator[None]:
    """Lock one entry of a cache's folder. If it is yet to be written, clear what killed writers left there first."""
    folder = entry.parent
    folder.mkdir(parents=True, exist_ok=True)
    for name in () if entry.exists() else {draft.suffix[1:] for draft in folder.glob(".*.*")}:
        with suppress(Timeout), FileLock(folder / f"{name}.lock", timeout=0):
            remove_drafts(folder, name)
    with FileLock(entry.with_suffix(".lock")):
        yield


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ClauseError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    except OSError as error:
        raise ClauseError(f"cannot read {path}: {error.strerror}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ClauseError(f"{path}, line {error.lineno}: damaged JSON ({error.msg})") from error


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file with its line number. Keys are lower-cased and numbers keep their spelling."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        raise ClauseError(f"{path} is one JSON array; save it as JSON Lines, with one object on each line")
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
            if "\\ud" in line.lower():
                json.dumps(record, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise ClauseError(f"{path}, line {number}: holds half of a character, as when an emoji is cut") from error
        except json.JSONDecodeError as error:
            raise ClauseError(f"{path}, line {number}: not valid JSON ({error.msg})") from error
        if not isinstance(record, dict):
            raise ClauseError(f"{path}, line {number}: expected one JSON object on each line")
        yield number, {key.strip().lower(): value for key, value in record.items()}


def read_manifest(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The JSON file that describes a stored folder, once its format is known to be `version` or an earlier one."""
    if not path.is_file():
        raise ClauseError(f"{path.parent} is not a {kind}: it has no {path.name}")
    manifest = read_json(path)
    found = manifest.get("format") if isinstance(manifest, dict) else None
    if found not in range(1, version + 1):
        raise ClauseError(f"{path} has {kind} format {found!r}, but this release reads formats up to {version}")
    return manifest
