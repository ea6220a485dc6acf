"""Titled passages from JSON Lines, or from a folder of text and Markdown files."""

from __future__ import annotations

import logging
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from sentencex import segment

from clause_env.errors import ClauseError
from clause_env.files import read_json_lines, read_text
from clause_env.graph.documents import Passage

log = logging.getLogger(__name__)

_SUFFIXES = (".txt", ".md", ".markdown")
_TEXT_KEYS = ("sentences", "text", "content", "body", "passage")
_MAX_SENTENCES, _MAX_CHARACTERS = 16, 800
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+?)[ \t#]*$")
_UNDERLINED = re.compile(r"^(\w.*)\n(?:={3,}|-{3,})[ \t]*$", re.MULTILINE)
_COMMENT = re.compile("<!--.*?-->", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_BLOCK_BREAK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+|]|\d+[.)])\s)")


def read_passages(path: Path) -> list[Passage]:
    if path.is_dir():
        files = sorted(
            f for f in path.rglob("*") if f.is_file() and not any(p[0] == "." for p in f.relative_to(path).parts)
        )
        if others := [file for file in files if file.suffix.lower() not in _SUFFIXES]:
            log.warning("Left out %d files that are not text or Markdown, such as %s.", len(others), others[0])
        read = {file: list(_read_file(file)) for file in files if file.suffix.lower() in _SUFFIXES}
        if empty := [file for file, found in read.items() if not found]:
            log.warning("Left out %d files that have no text, such as %s.", len(empty), empty[0])
        passages = [passage for found in read.values() for passage in found]
    else:
        passages = list(_read_file(path) if path.suffix.lower() in _SUFFIXES else _read_records(path))
    if not passages:
        raise ClauseError(f"{path} holds no passages")
    return passages


def _read_records(path: Path) -> Iterator[Passage]:
    for number, record in read_json_lines(path):
        title, text = record.get("title"), next((record[key] for key in _TEXT_KEYS if key in record), None)
        given = isinstance(text, list) and all(isinstance(sentence, str) for sentence in text)
        if not (
            isinstance(title, str)
            and title.strip()
            and (given or isinstance(text, str))
            and "".join(text or "").strip()
        ):
            raise ClauseError(f'{path}, line {number}: expected {{"title": "...", "text": "..."}}')
        # Sentences that are given keep their numbers, which supporting facts refer to.
        yield from [Passage(title.strip(), tuple(text or ()))] if given else _split(title.strip(), str(text))


def _read_file(path: Path) -> Iterator[Passage]:
    """One passage per section. Its title is the document's, followed by its own heading."""
    text, title = read_text(path), path.stem.replace("_", " ")
    if path.suffix.lower() == ".txt":
        yield from _split(title, text)
        return
    if front := _FRONT_MATTER.match(text):
        stated = re.search(r"^title:\s*(.+)$", front[1], re.MULTILINE)
        text, title = text[front.end() :], stated[1].strip("\"' ") if stated else title
    text = _UNDERLINED.sub(r"## \1", _COMMENT.sub("", text))
    sections: list[tuple[str, list[str]]] = [("", [])]
    in_code, at_start = False, True
    for line in text.split("\n"):
        in_code ^= line.startswith(("```", "~~~"))
        if in_code or not (match := _HEADING.match(line)):
            sections[-1][1].append(line)
        elif at_start:
            title = match[1]
        else:
            sections.append((match[1], []))
        at_start &= not line.strip()
    for heading, lines in sections:
        # A heading with nothing under it may be the fact itself.
        yield from _split(f"{title} ({heading})" if heading else title, "\n".join(lines).strip() or heading)


def _split(title: str, text: str) -> Iterator[Passage]:
    """Long texts become several passages of the same title, and endless sentences are wrapped."""
    sentences = [
        part
        for block in _BLOCK_BREAK.split(text)
        for sentence in segment("en", " ".join(block.split()))
        for part in textwrap.wrap(sentence, _MAX_CHARACTERS)
    ]
    for first in range(0, len(sentences), _MAX_SENTENCES):
        yield Passage(title, tuple(sentences[first : first + _MAX_SENTENCES]))
