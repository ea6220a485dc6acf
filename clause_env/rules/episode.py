"""One question, played by the three agents in turn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from clause_env.budget import Budget, Costs
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.rules.actions import AGENTS, ARCHITECT, CURATOR, CUTS, ILLEGAL, NAVIGATOR, Choice, Verb, uncut
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.context import Context
from clause_env.rules.frontier import MAX_FAN, Frontier
from clause_env.rules.menu import Menu
from clause_env.rules.paths import Edge, Fan, Offer, Shape, Trail, forward
from clause_env.rules.text_progress import TextProgress
from clause_env.rules.whole import WholeList, merged, whole_list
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

    @property
    def lists(self) -> bool:
        """Whether an answer is a list of entities, which is either whole or cut."""
        return not self.claims and not self.graph.has_documents

    @cached_property
    def max_choices(self) -> int:
        return 32 if len(self.graph.relations) <= 12 else MAX_POOL


@dataclass(slots=True)
class Move:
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
        self.subgraph: dict[Edge, int] = {}  # Each edge, with the number of fans that hold it.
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
        self.text_progress = TextProgress(rules.graph, query.text_scores) if query.text_scores else None
        self._menu = Menu(self.frontier)
        self._lists: dict[Trail, WholeList] = {}  # Of the trails that answers were selected from.
        self._find_actor()

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def costs(self) -> Costs:
        return Costs(*self.spent)

    @property
    def timed_out(self) -> bool:
        return self.truncated and len(self.moves) < self.rules.max_turns

    def whole_list(self) -> WholeList:
        """The answers of the selected trails, had nothing been cut."""
        return merged(list(self._lists.values()))

    def remaining(self, agent: int) -> float:
        return self.budget.caps[agent] - self.spent[agent]

    def step(self, action: int) -> int:
        """Play `action` for the agent whose turn it is, and return what it cost that agent."""
        if self.done:
            raise ClauseError("the episode is over; start another")
        agent, index, cut = self.agent, action // CUTS, action % CUTS
        if not 0 <= index < len(self.choices) or self.choices[index].quotes[cut] == ILLEGAL:
            raise ClauseError(f"action {action} is not legal for the {AGENTS[agent]} now; see the action mask")
        choice = self.choices[index]
        width = choice.width(cut)
        cost = self._apply(choice, width) if index else 0
        self.spent[agent] += cost
        self.moves.append(Move(agent, choice, width, cost))
        self.passes = 0 if index else self.passes + 1
        self.agent = (agent + 1) % len(AGENTS)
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
        room = self.remaining(agent)
        if agent == CURATOR:
            return self._menu.picks(self.pool, self.context, room) if self.picks < self.rules.max_picks else []
        if room < 1:
            return []
        # The frontier: where the Navigator stands, and the anchors, where a new path can always begin.
        trails = [self.position, *self.starts] if self.position else self.starts
        if agent == NAVIGATOR:
            return self._menu.hops(trails, self.position)
        return self._menu.edits(trails, self.unwalked, int(room) if room < MAX_FAN else MAX_FAN)

    def _with_stop(self, agent: int, found: list[Choice]) -> list[Choice]:
        if len(found) >= self.rules.max_choices:
            kept = sorted(range(len(found)), key=lambda i: -self._relevance(found[i]))[: self.rules.max_choices - 1]
            found = [found[i] for i in sorted(kept)]
        if agent == CURATOR and self.picks < self.rules.min_picks:
            return [Choice(Verb.STOP, self.position, uncut(ILLEGAL)), *found]
        return [self._menu.stop(self.position), *found]

    def _relevance(self, choice: Choice) -> float:
        scores = self.query.text_scores
        if scores and (node := choice.subject) is not None:
            return float(scores.relevance[scores.rows[node]])
        if choice.verb is Verb.ADD and choice.offer:
            return self.query.wording.relation_scores[choice.offer.relation >> 1] + (choice.trail is self.position)
        return 3.0

    def _apply(self, choice: Choice, width: int) -> int:
        if choice.fan:
            return self._walk(choice.fan) if self.agent == NAVIGATOR else self._delete(choice.fan)
        if choice.offer:
            return self._add(choice.offer, width)
        if self.agent == CURATOR:
            return self._select(choice, width)
        self.position = choice.trail if choice.trail and choice.trail.parent else None
        return 1

    def _add(self, offer: Offer, width: int) -> int:
        fan, subgraph = Fan(offer, self.frontier.edges(offer, width)), self.subgraph
        offer.bought = True
        offer.trail.fans.append(fan)
        self.unwalked.append(fan)
        before = len(subgraph)
        for edge in map(forward, fan.edges):
            subgraph[edge] = subgraph.get(edge, 0) + 1
        return len(subgraph) - before

    def _delete(self, fan: Fan) -> int:
        fan.offer.bought, subgraph = False, self.subgraph
        fan.offer.trail.fans.remove(fan)
        self.unwalked.remove(fan)
        before = len(subgraph)
        for edge in map(forward, fan.edges):
            subgraph[edge] -= 1
            if not subgraph[edge]:
                del subgraph[edge]
        return before - len(subgraph)

    def _walk(self, fan: Fan) -> int:
        if fan.walked is None:
            fan.walked = Trail.along(fan)
            self.unwalked.remove(fan)
            self.pool.append(fan.walked)
            self._menu.note_walked(fan)
        self.position = fan.walked
        return 1

    def _select(self, pick: Choice, width: int) -> int:
        trail, before = pick.trail, self.context.tokens
        if self.rules.lists and trail and trail.shape is not Shape.ABSENT and trail not in self._lists:
            self._lists[trail] = whole_list(self.rules.graph, trail)
            self.frontier.inspected += self._lists[trail].inspected
        items, total = self._menu.items_of(pick, self.context, width), self.whole_list().total
        self.context = self.context.fitted(items, self.budget.caps.tokens, total)
        self.picks += 1
        self._menu.note_pick()
        return self.context.tokens - before
