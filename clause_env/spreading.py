"""Work in parts that other processes could share. Who runs a part never changes what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Shared = TypeVar("Shared")
Part = TypeVar("Part")
Result = TypeVar("Result")


class Spread(Protocol):
    def __call__(
        self, job: Callable[[Shared, Part], Result], shared: Shared, parts: Sequence[Part]
    ) -> Iterator[Result]:
        """`job(shared, part)` for each part, in order. Only `shared` may hold a graph, an encoder or a tokenizer."""


def in_turn(job: Callable[[Shared, Part], Result], shared: Shared, parts: Sequence[Part]) -> Iterator[Result]:
    return (job(shared, part) for part in parts)


def in_parts(items: Sequence[Part], size: int) -> list[Sequence[Part]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
