"""The shapes that an episode is made of: offers, the fans bought from them, and the trails walked along those."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

from clause_env.linking.query import Anchor

MAX_HOPS = 4
NO_RELATION = -1  # Pads a path to that length.

Edge = tuple[int, int, int]  # (source, relation, target)


def forward(edge: Edge) -> Edge:
    """The edge as the graph's own triple, whichever way it was walked."""
    source, relation, target = edge
    return (target, relation ^ 1, source) if relation & 1 else edge


def padded_path(relations: tuple[int, ...]) -> tuple[int, ...]:
    return relations + (NO_RELATION,) * (MAX_HOPS - len(relations))


class Shape(IntEnum):
    ONWARD = 0  # Every edge of the relation, except those back to the anchor.
    RETURNING = 1  # The same with those edges.
    JOIN = 2  # The edges to another anchor. The trail keeps the nodes that have one: an intersection.
    ABSENT = 3  # The finding that an anchor has no such edge, to another anchor or at all.


@dataclass(slots=True, eq=False)
class Offer:
    """Edges of one relation that leave a trail's ends, known only by their summary."""

    trail: Trail
    relation: int
    size: int
    sources: int
    shape: Shape = Shape.ONWARD
    other: Anchor | None = None  # For JOIN and ABSENT.
    target: int | None = None  # For a link between documents or a bridge between topics, the one node that it leads to.
    toward: Anchor | None = None  # For a bridge, the topic that is one hop further.
    skips_anchor: bool = False
    bought: bool = False

    @property
    def topics(self) -> tuple[int, int] | None:
        """The two mentions that it is about, if it is about two."""
        other = self.other or self.toward
        return (self.trail.anchor.mention, other.mention) if other else None


@dataclass(slots=True, eq=False)
class Fan:
    """An offer's edges, or the best of them, in the working subgraph."""

    offer: Offer
    edges: list[Edge]
    walked: Trail | None = None


@dataclass(slots=True, eq=False)
class Trail:
    """The paths that follow the same fans from one anchor."""

    anchor: Anchor
    ends: dict[int, Edge | None]  # Best first, each with one edge that led to it.
    parent: Trail | None = None
    fan: Fan | None = None
    relations: tuple[int, ...] = ()
    mentions: frozenset[int] = frozenset()  # The topics that it starts from or was joined with.
    share: float = 1.0  # The fraction of the offers on the way that was bought.
    returns: bool = False
    offers: list[Offer] | None = None
    fans: list[Fan] = field(default_factory=list)

    @classmethod
    def at(cls, anchor: Anchor) -> Trail:
        return cls(anchor, {anchor.node: None}, mentions=frozenset([anchor.mention]))

    @classmethod
    def along(cls, fan: Fan) -> Trail:
        offer, parent = fan.offer, fan.offer.trail
        side = 0 if offer.shape in (Shape.JOIN, Shape.ABSENT) else 2
        ends: dict[int, Edge | None] = {}
        for edge in fan.edges:
            ends.setdefault(edge[side], edge)
        mentions = parent.mentions | {offer.other.mention} if offer.other else parent.mentions
        share = parent.share * len(fan.edges) / offer.size
        returns = parent.returns or offer.shape is Shape.RETURNING
        return cls(parent.anchor, ends, parent, fan, (*parent.relations, offer.relation), mentions, share, returns)

    @property
    def shape(self) -> Shape:
        return self.fan.offer.shape if self.fan else Shape.ONWARD

    def path_to(self, end: int) -> list[Edge]:
        """One path from the anchor to this end."""
        path = []
        trail = self
        while trail.parent is not None and (edge := trail.ends[end]) is not None:
            path.append(edge)
            end, trail = edge[0], trail.parent
        return path[::-1]
