"""Which of a few things are connected."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeVar

Member = TypeVar("Member", bound=Hashable)


def connected_groups(
    links: Iterable[tuple[Member, Member]], members: Iterable[Member] = ()
) -> dict[Member, frozenset[Member]]:
    """The group of each of `members`, and of each end of a link."""
    groups = {member: frozenset([member]) for member in members}
    for link in links:
        merged = frozenset(link).union(*(groups.get(end, ()) for end in link))
        groups.update(dict.fromkeys(merged, merged))
    return groups
