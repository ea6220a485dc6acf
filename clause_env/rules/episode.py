"""One question, played by the three agents in turn."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from clause_env.answers.forms import ENTITIES, Form
from clause_env.budget import Budget, Costs
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.execution import Edge, NodeSet, completed, report
from clause_env.program.plan import plan
from clause_env.program.proof import edges_of, proof, refutation
from clause_env.rules.context import Context, Item
from clause_env.rules.cuts import CUTS, ILLEGAL, uncut
from clause_env.rules.frontier import MAX_FAN, Frontier
from clause_env.rules.menu import Menu, provable
from clause_env.rules.moves import (
    AGENTS,
    ARCHITECT,
    CURATOR,
    NAVIGATOR,
    Add,
    Backtrack,
    Continue,
    Delete,
    Move,
    Refine,
    Report,
    Select,
    SelectSentence,
    Stop,
)
from clause_env.rules.operators import OperatorFrontier
from clause_env.rules.trails import Fan, Offer, Trail, forward
from clause_env.text.tokenizer import TokenCounter

_WITNESSES = 3  # The members whose proof goes with a count, a statistic or a yes.


@dataclass(frozen=True)
class Rules:
    """What all episodes over one graph share. `Task` chooses the frontier and the form that suit the data."""

    graph: Graph
    counter: TokenCounter
    frontier: type[Frontier] = OperatorFrontier
    form: Form = ENTITIES
    max_turns: int = 96
    max_picks: int = 15
    min_picks: int = 0  # The Curator may not stop before this many picks, while a pick fits the cap.

    def empty_context(self) -> Context:
        return Context(self.graph, self.counter, self.form)

    @cached_property
    def max_choices(self) -> int:
        if len(self.graph.relations) > 12:
            return 128
        return 64 if self.frontier is OperatorFrontier else 32


class Played(NamedTuple):
    agent: int
    choice: Move
    width: int
    costs: tuple[int, int, int]


class WholeList(NamedTuple):
    """What the selected set would hold if nothing had been cut."""

    ends: frozenset[int] | None  # None if there are too many edges to read.
    total: float  # The number of ends; infinite if it is not known.
    edges: float  # Those that the hops to them follow.


class Episode:
    """The state of one question. `choices` holds only what the caps allow, so no policy can exceed them."""

    def __init__(self, rules: Rules, query: Query, budget: Budget) -> None:
        self.rules, self.query, self.budget = rules, query, budget
        self.frontier = rules.frontier(rules.graph, query)
        self.position: Trail | None = None  # Where the Navigator stands, once it has left the topics.
        self.subgraph: dict[Edge, int] = {}  # Each edge, with the number of fans and picks that hold it.
        self.fans: list[Fan] = []
        self.unwalked: list[Fan] = []
        self.pool: list[Trail] = []
        self.context = rules.empty_context()
        self.selected: Trail | None = None  # The one set that the answers come from, where answers are lists.
        self.program: op.Program | None = None  # That of the set, or of the report on it.
        self._uncut: NodeSet | None = None
        self.spent = [0, 0, 0]
        self.moves: list[Played] = []
        self.picks = 0
        self.passes = 0
        self.terminated = self.truncated = False
        self.agent = ARCHITECT
        self.choices: list[Move] = []
        self._menu = Menu(self.frontier, rules.counter)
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

    def remaining(self, agent: int) -> float:
        return self.budget.caps[agent] - self.spent[agent]

    def whole_list(self) -> WholeList:
        trail, whole = self.selected, self._uncut
        if trail is None or whole is None:
            return WholeList(frozenset(), 0, 0)
        if whole.exact:
            return WholeList(frozenset(whole.members), len(whole.members), _followed(whole))
        # The edges of one node have distinct targets, so their number is enough.
        if trail.offer and len(trail.steps) == trail.hops == len(trail.offer.inputs[0].ends) == 1:
            return WholeList(None, trail.offer.size, trail.offer.size)
        return WholeList(None, math.inf, math.inf)

    def step(self, action: int) -> tuple[int, int, int]:
        """Play `action` for the agent whose turn it is, and return the edges, steps and tokens that it cost."""
        if self.done:
            raise ClauseError("the episode is over; start another")
        agent, index, cut = self.agent, action // CUTS, action % CUTS
        if not 0 <= index < len(self.choices) or self.choices[index].quotes[cut] == ILLEGAL:
            raise ClauseError(f"action {action} is not legal for the {AGENTS[agent]} now; see the action mask")
        choice, costs = self.choices[index], (0, 0, 0)
        width = choice.width(cut)
        if index:
            edges, tokens = len(self.subgraph), self.context.tokens
            self._apply(choice, width)
            costs = (abs(len(self.subgraph) - edges), int(agent == NAVIGATOR), self.context.tokens - tokens)
            self.spent = [self.spent[0] + costs[0], self.spent[1] + costs[1], self.spent[2] + costs[2]]
        self.moves.append(Played(agent, choice, width, costs))
        self.passes = 0 if index else self.passes + 1
        self.agent = (agent + 1) % len(AGENTS)
        self._find_actor()
        if not self.terminated and len(self.moves) >= self.rules.max_turns:
            self.truncate()
        return costs

    def truncate(self) -> None:
        self.truncated, self.choices = True, []

    def _find_actor(self) -> None:
        """Skip the agents that can only pass."""
        while self.passes < len(AGENTS):
            if found := self._menu.moves(self, self.agent):
                self.choices = self._with_stop(self.agent, found)
                return
            self.passes += 1
            self.agent = (self.agent + 1) % len(AGENTS)
        self.terminated, self.choices = True, []

    def choices_of(self, agent: int) -> list[Move]:
        """STOP, then what else the agent could do now."""
        return self._with_stop(agent, self._menu.moves(self, agent))

    def _with_stop(self, agent: int, found: list[Move]) -> list[Move]:
        if len(found) >= self.rules.max_choices:
            ranks = [-self.frontier.relevance(move) - (move.trail is self.position) for move in found]
            kept = sorted(range(len(found)), key=ranks.__getitem__)[: self.rules.max_choices - 1]
            found = [found[index] for index in sorted(kept)]
        if agent == CURATOR and self.picks < self.rules.min_picks:
            return [Stop(self.position, uncut(ILLEGAL)), *found]
        return [self._menu.stop(self.position), *found]

    def _apply(self, move: Move, width: int) -> None:
        match move:
            case Add():
                self._add(move.offer, width if isinstance(move.offer.program, op.Hop) else self.remaining(ARCHITECT))
            case Continue():
                self._walk(move.fan)
            case Refine():
                self.position = self.frontier.follow(move.offer, self.frontier.run(move.offer))
                self.pool.append(self.position)
            case Backtrack():
                self.position = move.trail
            case Delete():
                self._delete(move.fan)
            case SelectSentence():
                self._pick(self.context.fitted([Item(move.subject)], self.budget.caps.tokens))
            case Select():
                self._select(move.trail, width)
            case Report():
                self._report(move.trail, move.offer)

    def _hold(self, edges: Iterable[Edge]) -> None:
        subgraph = self.subgraph
        for edge in map(forward, edges):
            subgraph[edge] = subgraph.get(edge, 0) + 1

    def _add(self, offer: Offer, width: float) -> None:
        fan = self.frontier.buy(offer, int(min(width, MAX_FAN)))
        offer.bought = True
        self.fans.append(fan)
        self.unwalked.append(fan)
        self._hold(fan.edges)

    def _delete(self, fan: Fan) -> None:
        fan.offer.bought = False
        self.fans.remove(fan)
        self.unwalked.remove(fan)
        for edge in map(forward, fan.edges):
            self.subgraph[edge] -= 1
            if not self.subgraph[edge]:
                del self.subgraph[edge]

    def _walk(self, fan: Fan) -> None:
        if fan.walked is None:
            share = min(len(fan.edges) / fan.offer.size, 1) if fan.offer.size and fan.edges else 1
            fan.walked = self.frontier.follow(fan.offer, fan.found, self.position, share)
            self.unwalked.remove(fan)
            self.pool.append(fan.walked)
        self.position = fan.walked

    def _select(self, trail: Trail, width: int) -> None:
        items, total = list(islice(self._menu.unchosen(trail, self.context), width)), 0.0
        if self.rules.form.lists:
            self._settle_on(trail, trail.program)
            total = self.whole_list().total
        headed = self.context
        if heading := self._menu.heading(trail):
            headed = headed.headed(heading, exact=trail.found.sound if trail.ends else trail.found.exact)
        self._pick(headed.fitted(items, self.budget.caps.tokens, total), needs_items=bool(trail.ends))

    def _report(self, trail: Trail, offer: Offer) -> None:
        graph, program = self.rules.graph, offer.program
        assert isinstance(program, op.Report)
        result = report(graph, program, trail.found)
        self.frontier.inspected += len(trail.ends)
        self._settle_on(trail, program)

        def witness(node: int) -> Item:
            measured = edges_of(graph, node, program.relation) if isinstance(program, op.Aggregate) else []
            return Item(node, (*proof(graph, trail.found, node), *measured))

        items = list(map(witness, result.witnesses[:_WITNESSES]))
        items += [Item(edge[0], (edge,)) for edge in refutation(graph, trail.found)]
        heading, counted = plan(graph, program), len(result.witnesses)
        if isinstance(program, op.Aggregate) and program.statistic in (op.Statistic.SUM, op.Statistic.MEAN):
            # Only a few are shown, and those without a value do not count.
            heading += f", over {counted}" + f" of {len(trail.ends)}" * (counted < len(trail.ends))
        headed = self.context.headed(heading, result.exact, result.text or "")
        self._pick(headed.fitted(list(provable(iter(items), self)), self.budget.caps.tokens))

    def _settle_on(self, trail: Trail, program: op.Program) -> None:
        if trail is not self.selected:
            self._uncut = completed(self.rules.graph, trail.found)
            self.frontier.inspected += self._uncut.inspected * (self._uncut is not trail.found)
        self.selected, self.program = trail, program

    def _pick(self, context: Context, needs_items: bool = False) -> None:
        """A quote can be too low, and then nothing may fit after all."""
        self.picks += 1
        if context.tokens <= self.budget.caps.tokens and (context.items or not needs_items):
            self._hold(edge for item in context.items[len(self.context.items) :] for edge in item.path)
            self.context = context


def _followed(found: NodeSet) -> int:
    own = found.inspected or len(found.members) if isinstance(found.program, op.Hop | op.Closure | op.Overview) else 0
    return own + sum(map(_followed, dict.fromkeys(found.inputs)))
