"""One question, played by the three agents in turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from clause_env.budget import Budget, Costs
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.rules.actions import (
    AGENTS,
    ARCHITECT,
    CURATOR,
    CUTS,
    ILLEGAL,
    NAVIGATOR,
    Choice,
    Verb,
    cut_widths,
    uncut,
)
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.context import Context, Item
from clause_env.rules.frontier import MAX_FAN, Frontier
from clause_env.rules.paths import Edge, Fan, Offer, Trail, forward
from clause_env.text.tokenizer import TokenCounter

MAX_POOL = 128


@dataclass(frozen=True)
class Rules:
    """What all episodes over one graph share."""

    graph: Graph
    counter: TokenCounter
    max_turns: int = 96
    max_picks: int = 15
    min_picks: int = 0  # The Curator may not stop before this many picks, while a pick fits the cap.
    claims: bool = False

    def empty_context(self) -> Context:
        return Context(self.graph, self.counter, claim=self.claims)

    @cached_property
    def max_choices(self) -> int:
        return 32 if len(self.graph.relations) <= 12 else MAX_POOL


class Move(NamedTuple):
    agent: int
    choice: Choice
    width: int
    cost: int


class Episode:
    """The state of one question. `choices` holds only what the caps allow, so no policy can exceed them."""

    def __init__(self, rules: Rules, query: Query, budget: Budget) -> None:
        self.rules, self.query, self.budget = rules, query, budget
        self.frontier = (ClaimFrontier if rules.claims else Frontier)(rules.graph, query)
        self.starts = [Trail.at(anchor) for anchor in query.anchors]
        self.position: Trail | None = None  # Where the Navigator stands, once it has left the anchors.
        self.subgraph: Counter[Edge] = Counter()  # Each edge, with the number of fans that hold it.
        self.unwalked: list[Fan] = []
        self.pool: list[Trail] = []
        self.context = rules.empty_context()
        self.spent = [0, 0, 0]
        self.moves: list[Move] = []
        self.picks = 0
        self.passes = 0
        self.terminated = self.truncated = False
        self.agent = ARCHITECT
        self.choices: list[Choice] = []
        self.observed: dict[Any, Any] = {}  # Where `observe` keeps what it has worked out.
        self._items: dict[Trail, dict[int, Item]] = {}
        self._chosen: set[Item] = set()
        self._additions: dict[Offer, Choice] = {}
        self._selections: dict[Trail, list[Choice]] = {}
        self._find_actor()

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def costs(self) -> Costs:
        return Costs(*self.spent)

    def remaining(self, agent: int) -> float:
        return self.budget.caps[agent] - self.spent[agent]

    def step(self, action: int) -> int:
        """Play `action` for the agent whose turn it is, and return what it cost that agent."""
        if self.done:
            raise ClauseError("the episode is over; start another")
        index, cut = divmod(action, CUTS)
        if not 0 <= index < len(self.choices) or self.choices[index].quotes[cut] == ILLEGAL:
            raise ClauseError(f"action {action} is not legal for the {AGENTS[self.agent]} now; see the action mask")
        choice = self.choices[index]
        width = choice.width(cut)
        cost = self._apply(choice, width)
        self.spent[self.agent] += cost
        self.moves.append(Move(self.agent, choice, width, cost))
        self.passes = self.passes + 1 if choice.verb is Verb.STOP else 0
        self.agent = (self.agent + 1) % len(AGENTS)
        self._find_actor()
        if not self.terminated and len(self.moves) >= self.rules.max_turns:
            self.truncate()
        return cost

    def truncate(self) -> None:
        self.truncated, self.choices = True, []

    def _find_actor(self) -> None:
        """Skip the agents that can only pass."""
        while self.passes < len(AGENTS):
            if found := self._moves_of(self.agent):
                self.choices = self._with_stop(self.agent, found)
                return
            self.passes += 1
            self.agent = (self.agent + 1) % len(AGENTS)
        self.terminated, self.choices = True, []

    def choices_of(self, agent: int) -> list[Choice]:
        """STOP, then what else the agent could do now."""
        return self._with_stop(agent, self._moves_of(agent))

    def _moves_of(self, agent: int) -> list[Choice]:
        return self._edits() if agent == ARCHITECT else [*(self._hops() if agent == NAVIGATOR else self._picks())]

    def _with_stop(self, agent: int, found: list[Choice]) -> list[Choice]:
        if len(found) >= self.rules.max_choices:
            kept = sorted(range(len(found)), key=lambda i: -self._relevance(found[i]))[: self.rules.max_choices - 1]
            found = [found[i] for i in sorted(kept)]
        must_pick = agent == CURATOR and self.picks < self.rules.min_picks
        return [Choice(Verb.STOP, self.position, uncut(ILLEGAL if must_pick else 0)), *found]

    def _relevance(self, choice: Choice) -> float:
        scores, node = self.query.text_scores, subject_node(choice)
        if scores and node is not None:
            return float(scores.relevance[scores.rows[node]])
        if choice.verb is Verb.ADD and choice.offer:
            return self.query.wording.relation_scores[choice.offer.relation >> 1] + (choice.trail is self.position)
        return 3.0

    def _trails_at_hand(self) -> list[Trail]:
        """The frontier: where the Navigator stands, and the anchors, where a new path can always begin."""
        return [self.position, *self.starts] if self.position else self.starts

    def _edits(self) -> list[Choice]:
        room = int(min(self.remaining(ARCHITECT), MAX_FAN))
        if not room:
            return []
        edits, known = [], self._additions
        for trail in self._trails_at_hand():
            for offer in self.frontier.offers(trail):
                if not offer.bought:
                    # The room only shrinks, so a choice holds until it no longer fits.
                    if (choice := known.get(offer)) is None or choice.widest > room:
                        widest = min(offer.size, room)
                        choice = known[offer] = Choice(Verb.ADD, trail, cut_widths(widest), widest, offer)
                    edits.append(choice)
        return edits + [
            Choice(Verb.DELETE, fan.offer.trail, uncut(len(fan.edges)), len(fan.edges), fan.offer, fan)
            for fan in self.unwalked
            if len(fan.edges) <= room
        ]

    def _hops(self) -> Iterator[Choice]:
        if self.remaining(NAVIGATOR) < 1:
            return
        for trail in self._trails_at_hand():
            for fan in trail.fans:
                if fan.walked is None or fan.walked is not self.position:
                    yield Choice(Verb.CONTINUE, trail, uncut(1), len(fan.edges), fan.offer, fan)
        if self.position:
            yield Choice(Verb.BACKTRACK, self.position.parent, uncut(1))

    def _picks(self) -> Iterator[Choice]:
        if self.picks < self.rules.max_picks:
            for trail in self.pool:
                if trail not in self._selections:
                    self._selections[trail] = list(self._selections_from(trail))
                yield from self._selections[trail]

    def _selections_from(self, trail: Trail) -> Iterator[Choice]:
        graph, room = self.rules.graph, self.remaining(CURATOR)
        if graph.has_documents:
            for item in self._unchosen(trail):
                if graph.position(item.end) >= 0 and (quotes := self.context.quote([item], room)):
                    yield Choice(Verb.SELECT, trail, uncut(quotes[0]), sentence=item.end)
        elif quotes := self.context.quote(self._unchosen(trail), room):
            costs = tuple([ILLEGAL if width == ILLEGAL else quotes[width - 1] for width in cut_widths(len(quotes))])
            yield Choice(Verb.SELECT, trail, costs, len(quotes))

    def _unchosen(self, trail: Trail) -> Iterator[Item]:
        items = self._items.setdefault(trail, {})
        for end in trail.ends:
            if (item := items.get(end)) is None:
                item = items[end] = Item.of(self.rules.graph, trail, end)
            if item not in self._chosen:
                yield item

    def _apply(self, choice: Choice, width: int) -> int:
        verb, trail, _, _, offer, fan, sentence = choice
        if verb is Verb.STOP or trail is None:
            return 0
        if fan:
            return self._walk(fan) if verb is Verb.CONTINUE else self._delete(fan)
        if offer:
            return self._add(offer, width)
        if verb is Verb.SELECT:
            return self._select(trail, width, sentence)
        self.position = trail if trail.parent else None
        return 1

    def _add(self, offer: Offer, width: int) -> int:
        fan = Fan(offer, self.frontier.edges(offer, width))
        offer.bought = True
        offer.trail.fans.append(fan)
        self.unwalked.append(fan)
        before = len(self.subgraph)
        self.subgraph.update(map(forward, fan.edges))
        return len(self.subgraph) - before

    def _delete(self, fan: Fan) -> int:
        fan.offer.bought = False
        fan.offer.trail.fans.remove(fan)
        self.unwalked.remove(fan)
        before = len(self.subgraph)
        self.subgraph -= Counter(map(forward, fan.edges))
        return before - len(self.subgraph)

    def _walk(self, fan: Fan) -> int:
        if fan.walked is None:
            fan.walked = Trail.along(fan)
            self.unwalked.remove(fan)
            self.pool.append(fan.walked)
        self.position = fan.walked
        return 1

    def _select(self, trail: Trail, width: int, sentence: int | None) -> int:
        items = list(islice(self._unchosen(trail), width)) if sentence is None else [Item(sentence)]
        before = self.context.tokens
        self.context = self.context.fitted(items, self.budget.caps.tokens)
        self.picks += 1
        self._chosen = set(self.context.items)
        self._selections.clear()
        return self.context.tokens - before


def subject_node(choice: Choice) -> int | None:
    """In a graph of documents, the passage or sentence that a choice is about."""
    if choice.offer is None:
        return choice.sentence
    return next(iter(choice.offer.trail.ends)) if choice.offer.target is None else choice.offer.target
