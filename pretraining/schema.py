"""What a graph is about, with no facts in it yet: kinds of node and the relations between them."""

from __future__ import annotations

from typing import NamedTuple

NUMBER, DATE, FLAG, TEXT, ID = VALUE_KINDS = ("number", "date", "flag", "text", "id")
STYLES = ("title", "person", "company", "place", "code", "slug")


class Kind(NamedTuple):
    names: tuple[str, ...]  # What a graph might call the type. A category, such as a status, has none.
    members: tuple[str, ...] = ()
    style: str = "title"  # Of the names that are invented where no members are listed.


class Relation(NamedTuple):
    head: str
    tail: str  # A kind, or one of VALUE_KINDS.
    names: tuple[str, ...]  # What a graph might call it. A name that starts with ~ leads from the tail to the head.
    many: bool = False  # A head can have several tails.
    mutual: bool = False


class Schema(NamedTuple):
    title: str
    kinds: dict[str, Kind]
    relations: dict[str, Relation]
