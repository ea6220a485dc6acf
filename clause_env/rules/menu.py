"""What each agent may do, with the cost of each cut."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Any, TypeVar

from clause_env.program import operators as op
from clause_env.program.execution import Edge
from clause_env.program.plan import plan
from clause_env.rules.context import Context, Item, evidence
from clause_env.rules.cuts import ILLEGAL, cut_widths, uncut
from clause_env.rules.frontier import MAX_FAN, Frontier
from clause_env.rules.moves import (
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
from clause_env.rules.trails import DEAR_HOP, Offer, Trail, forward
from clause_env.text.tokenizer import TokenCounter

if TYPE_CHECKING:
    from clause_env.rules.episode import Episode

_RESULT_TOKENS = 10  # For a report's own words and its value.
Kept = TypeVar("Kept")


class Menu:
    """The moves of one episode. Each is kept under all that it depends on, so none is made twice or goes stale."""

    def __init__(self, frontier: Frontier, counter: TokenCounter) -> None:
        self._frontier, self._graph, self._counter = frontier, frontier.graph, counter
        self._kept: dict[Hashable, Any] = {}
        self._items: dict[Trail, dict[int, Item]] = {}

    def _once(self, key: Hashable, make: Callable[..., Kept], *arguments: Any) -> Kept:
        if (made := self._kept.get(key)) is None:
            made = self._kept[key] = make(*arguments)
        return made

    def stop(self, position: Trail | None) -> Move:
        return self._once(("stop", position), Stop, position, uncut(0))

    def moves(self, episode: Episode, agent: int) -> list[Move]:
        if episode.query.unknown or episode.context.heading:
            return []
        if agent == CURATOR:
            return self._picks(episode) if episode.picks < episode.rules.max_picks else []
        if episode.remaining(agent) < 1:
            return []
        return self._hops(episode) if agent == NAVIGATOR else self._edits(episode)

    def _edits(self, episode: Episode) -> list[Move]:
        """At the Navigator's position, and at the topics, where a new branch can always begin."""
        room, here, frontier = int(min(episode.remaining(ARCHITECT), MAX_FAN)), episode.position, self._frontier
        found: list[Move] = []
        for trail in [here, *frontier.starts, None] if here else [*frontier.starts, None]:
            offers, largest = self._once(("offers", trail), self._offers, trail)
            additions = self._once(("add", trail, min(room, largest)), _additions, offers, room)
            if trail is None and here:
                additions = [move for move in additions if not move.offer.spares and self._is_unused(move.offer, here)]
            found += [move for move in additions if not move.offer.bought]
        return found + [self._once(("delete", f), Delete, f) for f in episode.unwalked if len(f.edges) <= room]

    def _offers(self, trail: Trail | None) -> tuple[list[Offer], int]:
        offers = self._frontier.additions(trail) if trail else self._frontier.beginnings()
        return offers, max([offer.size + offer.spares for offer in offers], default=0)

    def _is_unused(self, offer: Offer, here: Trail) -> bool:
        """A second branch without a topic must start from a term that the question names and the first does not."""
        wording = self._frontier.query.wording
        row = wording.terms.row_of(offer.step)
        is_named = row is not None and wording.named_shares.get(row) == 1
        return is_named and not wording.terms.stems[row or 0] <= here.usage.stems

    def _hops(self, episode: Episode) -> list[Move]:
        here, found = episode.position, list[Move]()
        for fan in episode.fans:
            source = fan.offer.trail
            if (source is None or source is here or source.offer is None) and (here is None or fan.walked is not here):
                found.append(self._once(("continue", fan, fan.walked), Continue, fan))
        for trail in [here] if here else self._frontier.starts:
            found += self._once(("refine", trail), self._refinements, trail)
        if here:
            found.append(self._once(("back", here), Backtrack, here.before, uncut(1)))
        return found

    def _refinements(self, trail: Trail) -> list[Move]:
        return list(map(Refine, self._frontier.refinements(trail)))

    def _picks(self, episode: Episode) -> list[Move]:
        context, here, found = episode.context, episode.position, list[Move]()
        for trail in [episode.selected] if episode.selected and context.text else episode.pool:
            # A pick's proof may need edges that the Architect has not bought.
            spare = episode.remaining(ARCHITECT) if self._needs_edges(trail) else None
            found += self._once(("select", trail, context, spare), self._selections, trail, episode)
        if here and not context.text:
            found += self._once(("report", here), self._reports, here, episode.remaining(CURATOR))
        return found

    def _needs_edges(self, trail: Trail) -> bool:
        return len(trail.steps) > trail.hops

    def _reports(self, trail: Trail, room: float) -> list[Move]:
        if not (offers := self._frontier.reports(trail)):
            return []
        cost = self._counter.count_piece(plan(self._graph, trail.program)) + _RESULT_TOKENS
        return [Report(offer, cost) for offer in offers] if cost <= room else []

    def _selections(self, trail: Trail, episode: Episode) -> list[Move]:
        context, room, position = episode.context, episode.remaining(CURATOR), self._graph.position
        if trail.ends and position(next(iter(trail.ends))) >= 0:
            return [
                SelectSentence(trail, end, cost)
                for end in trail.ends
                if end not in context.ends and (cost := context.quote_sentence(end)) <= room
            ]
        if not episode.rules.form.selects_paths or ((heading := self.heading(trail)) and context.text):
            return []
        items = self.unchosen(trail, context)
        if self._needs_edges(trail):
            items = provable(items, episode)
        quotes = context.quote(items, room, heading)
        if heading and not trail.ends:
            quotes = [cost] if (cost := context.quote_heading(heading)) <= room else []
        elif quotes and episode.rules.form.lists:
            whole = trail.found.exact and next(islice(self.unchosen(trail, context), len(quotes), None), None) is None
            quotes = _with_tally(quotes, context.quote_tally(), whole, room)
        if not quotes:
            return []
        costs = tuple([ILLEGAL if width == ILLEGAL else quotes[width - 1] for width in cut_widths(len(quotes))])
        return [Select(trail, costs, widest=len(quotes))]

    def heading(self, trail: Trail) -> str:
        return self._once(("heading", trail), self._frontier.heading, trail)

    def unchosen(self, trail: Trail, context: Context) -> Iterator[Item]:
        """The evidence of a set's nodes that the context lacks."""
        if not trail.ends and self.heading(trail):
            return iter(())
        items = evidence(self._graph, trail.found, self._items.setdefault(trail, {}))
        return filterfalse(context.item_set.__contains__, items) if context.items else items


def provable(items: Iterator[Item], episode: Episode) -> Iterator[Item]:
    """The leading items whose proofs the cap on edges allows."""
    unpaid, room = set[Edge](), episode.remaining(ARCHITECT)
    for item in items:
        unpaid.update(edge for edge in map(forward, item.path) if edge not in episode.subgraph)
        if len(unpaid) > room:
            return
        yield item


def _additions(offers: list[Offer], room: int) -> list[Add]:
    wanted = (offer for offer in offers if not offer.spares or offer.spares > min(room, DEAR_HOP))
    return [Add(offer, room, offer.size > 0 and isinstance(offer.program, op.Hop)) for offer in wanted]


def _with_tally(quotes: list[int], tally: int, last_is_whole: bool, room: float) -> list[int]:
    """A pick that leaves a list cut also pays for saying so."""
    if last_is_whole:
        return [quote + tally if quote + tally <= room else ILLEGAL for quote in quotes[:-1]] + quotes[-1:]
    return [quote + tally for quote in quotes if quote + tally <= room]
