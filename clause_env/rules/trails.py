"""What an episode is made of: offers, the fans that the Architect buys, and the trails that the Navigator walks."""

from __future__ import annotations

from dataclasses import dataclass, field

from clause_env.linking.query import NOWHERE, Anchor
from clause_env.program.execution import Edge, Members, NodeSet
from clause_env.program.operators import Program
from clause_env.program.steps import Step, step_of
from clause_env.rules.usage import Usage

MAX_HOPS, MAX_STEPS = 4, 8  # In a row, and in one program.
# A scan is offered in place of a dear hop, and of one that is not cheap if the cap would cut it.
CHEAP_HOP, DEAR_HOP = 3, 24


def forward(edge: Edge) -> Edge:
    """The edge as the graph's own triple, whichever way it was walked."""
    source, relation, target = edge
    return (target, relation ^ 1, source) if relation & 1 else edge


@dataclass(slots=True, eq=False)
class Offer:
    """An operator that could come next. It has not been run: only its summary is known."""

    program: Program
    inputs: tuple[Trail, ...]  # The sets that it would work on.
    size: int = 0  # The edges that it would follow.
    sources: int = 0  # The nodes that it applies to.
    mention: int | None = None  # The constant that it uses.
    place: float = NOWHERE  # Of that constant, or of the topic that it brings in.
    subject: int | None = None  # The passage or sentence that it is about.
    toward: Anchor | None = None  # For a bridge between a claim's topics, the one that is a hop further.
    spares: int = 0  # For a scan, the edges of the hop from a topic that it can stand in for.
    skips_topic: bool = False
    bought: bool = False
    step: Step = field(init=False)

    def __post_init__(self) -> None:
        self.step = step_of(self.program)

    @property
    def trail(self) -> Trail | None:
        return self.inputs[0] if self.inputs else None


@dataclass(slots=True, eq=False)
class Fan:
    """An offer's set, or the best of it, with its edges in the working subgraph."""

    offer: Offer
    found: NodeSet
    edges: list[Edge]
    walked: Trail | None = None


@dataclass(slots=True, eq=False)
class Trail:
    """A set that the Navigator can stand on, with what its program has used of the question."""

    found: NodeSet
    anchor: Anchor | None  # The topic that it starts from.
    kind: int  # The type of its first node, or NOTHING.
    usage: Usage
    offer: Offer | None = None  # None for a topic.
    earlier: Trail | None = None  # The branch that was left to begin this one, and that it may be combined with.
    steps: tuple[Step, ...] = ()  # Those of `earlier` too.
    hops: int = 0
    share: float = 1.0  # The fraction of the edges on the way that was bought.
    ends: Members = field(init=False)
    program: Program = field(init=False)
    mentions: frozenset[int] = field(init=False)

    def __post_init__(self) -> None:
        self.ends, self.program, self.mentions = self.found.members, self.found.program, self.usage.mentions

    @property
    def before(self) -> Trail | None:
        """Where BACKTRACK leads. None is the topics."""
        made = [source for source in self.offer.inputs if source.offer] if self.offer else []
        return made[-1] if made else self.earlier
