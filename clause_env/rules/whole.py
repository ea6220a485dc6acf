"""What a list of answers would hold if nothing had been cut."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from clause_env.graph.store import Graph
from clause_env.rules.paths import Shape, Trail

MAX_COUNTED_EDGES = 100_000


class WholeList(NamedTuple):
    ends: frozenset[int] | None  # None if there are too many edges to read.
    total: float  # The number of ends; infinite if it is not known.
    edges: float  # Those on the way to them.
    inspected: int = 0


def whole_list(graph: Graph, trail: Trail) -> WholeList:
    """The trail's hops again, each with all its edges. None of these enters the subgraph or the context."""
    if trail.parent is None or trail.fan is None:
        return WholeList(frozenset(trail.ends), len(trail.ends), 0)
    before, offer = whole_list(graph, trail.parent), trail.fan.offer
    if trail.share == 1:
        return WholeList(frozenset(trail.ends), len(trail.ends), before.edges + offer.size)
    unknown = WholeList(None, math.inf, math.inf, before.inspected)
    if before.ends is None:
        return unknown
    if offer.other:
        joined = frozenset(graph.neighbours_among(offer.other.node, offer.relation ^ 1, before.ends))
        return WholeList(joined, len(joined), before.edges + len(joined), before.inspected + len(before.ends))
    fans = [graph.neighbours(node, offer.relation) for node in before.ends]
    size = sum(map(len, fans))
    if size > MAX_COUNTED_EDGES:
        # The edges of one node have distinct targets, so their number is enough.
        one_source = len(before.ends) == 1 and trail.parent.share == 1
        return unknown._replace(total=offer.size, edges=before.edges + offer.size) if one_source else unknown
    ends = frozenset().union(*fans)
    if offer.shape is Shape.ONWARD:
        ends -= {trail.anchor.node}
    return WholeList(ends, len(ends), before.edges + size, before.inspected + size)


def merged(lists: Sequence[WholeList]) -> WholeList:
    if len(lists) == 1:
        return lists[0]
    if any(one.ends is None for one in lists):
        return WholeList(None, math.inf, math.inf)
    ends = frozenset().union(*(one.ends or () for one in lists))
    return WholeList(ends, len(ends), sum(one.edges for one in lists))
