"""What each agent may do, with the cost of each cut. Choices are made once and kept for as long as they hold."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from clause_env.rules.actions import ILLEGAL, Choice, Verb, cut_widths, uncut
from clause_env.rules.context import Context, Item
from clause_env.rules.frontier import Frontier
from clause_env.rules.paths import Fan, Shape, Trail


class Menu:
    """The choices of one episode. `room` is what is left of the agent's cap."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._additions: dict[Trail, list[Choice]] = {}
        self._widest = 0  # Of those additions.
        self._deletions: dict[Fan, Choice] = {}
        self._walks: dict[Fan, Choice] = {}
        self._backtracks: dict[Trail, Choice] = {}
        self._stops: dict[Trail | None, Choice] = {}
        self._selections: dict[Trail, list[Choice]] = {}
        self._items: dict[Trail, dict[int, Item]] = {}

    def note_walked(self, fan: Fan) -> None:
        self._walks.pop(fan, None)

    def note_pick(self) -> None:
        """Quotes change with the context, and so does each trail's overlap with it."""
        self._selections, self._stops, self._backtracks = {}, {}, {}

    def stop(self, position: Trail | None) -> Choice:
        if (choice := self._stops.get(position)) is None:
            choice = self._stops[position] = Choice(Verb.STOP, position, uncut(0))
        return choice

    def edits(self, trails: list[Trail], unwalked: list[Fan], room: int) -> list[Choice]:
        # The room only shrinks, so an addition holds until it no longer fits.
        if room < self._widest:
            self._additions, self._widest = {}, 0
        found = []
        for trail in trails:
            if (additions := self._additions.get(trail)) is None:
                additions = self._additions[trail] = self._additions_at(trail, room)
            found += [c for c in additions if c.offer and not c.offer.bought] if trail.fans else additions
        for fan in unwalked:
            if (size := len(fan.edges)) <= room:
                if (choice := self._deletions.get(fan)) is None:
                    offer = fan.offer
                    choice = self._deletions[fan] = Choice(Verb.DELETE, offer.trail, uncut(size), size, offer, fan)
                found.append(choice)
        return found

    def _additions_at(self, trail: Trail, room: int) -> list[Choice]:
        additions, add = [], Verb.ADD
        for offer in self._frontier.offers(trail):
            widest = offer.size if offer.size < room else room
            if widest > self._widest:
                self._widest = widest
            additions.append(Choice(add, trail, cut_widths(widest), widest, offer))
        return additions

    def hops(self, trails: list[Trail], position: Trail | None) -> list[Choice]:
        found = []
        for trail in trails:
            for fan in trail.fans:
                if position is None or fan.walked is not position:
                    if (choice := self._walks.get(fan)) is None:
                        choice = Choice(Verb.CONTINUE, trail, uncut(1), len(fan.edges), fan.offer, fan)
                        self._walks[fan] = choice
                    found.append(choice)
        if position:
            if (choice := self._backtracks.get(position)) is None:
                choice = self._backtracks[position] = Choice(Verb.BACKTRACK, position.parent, uncut(1))
            found.append(choice)
        return found

    def picks(self, pool: list[Trail], context: Context, room: float) -> list[Choice]:
        found = []
        for trail in pool:
            if (selections := self._selections.get(trail)) is None:
                selections = self._selections[trail] = self._selections_from(trail, context, room)
            found += selections
        return found

    def items_of(self, pick: Choice, context: Context, width: int) -> list[Item]:
        """The evidence that a pick adds."""
        if pick.sentence is not None:
            return [Item(pick.sentence)]
        assert pick.trail is not None
        return list(islice(self._unchosen(pick.trail, context), width))

    def _selections_from(self, trail: Trail, context: Context, room: float) -> list[Choice]:
        if context.graph.has_documents:
            position, select = context.graph.position, Verb.SELECT
            return [
                Choice(select, trail, uncut(cost), sentence=end)
                for end in trail.ends
                if end not in context.ends and position(end) >= 0 and (cost := context.quote_sentence(end)) <= room
            ]
        quotes = context.quote(self._unchosen(trail, context), room)
        if quotes and not context.claim and trail.shape is not Shape.ABSENT:
            whole = trail.share == 1 and next(islice(self._unchosen(trail, context), len(quotes), None), None) is None
            quotes = _with_tally(quotes, context.quote_tally(), whole, room)
        if not quotes:
            return []
        costs = tuple([ILLEGAL if width == ILLEGAL else quotes[width - 1] for width in cut_widths(len(quotes))])
        return [Choice(Verb.SELECT, trail, costs, len(quotes))]

    def _unchosen(self, trail: Trail, context: Context) -> Iterator[Item]:
        items, chosen = self._items.setdefault(trail, {}), context.item_set
        for end in trail.ends:
            if (item := items.get(end)) is None:
                item = items[end] = Item.of(trail, end)
            if item not in chosen:
                yield item


def _with_tally(quotes: list[int], tally: int, last_is_whole: bool, room: float) -> list[int]:
    """A pick that leaves a list cut also pays for saying so."""
    if last_is_whole:
        return [quote + tally if quote + tally <= room else ILLEGAL for quote in quotes[:-1]] + quotes[-1:]
    return [quote + tally for quote in quotes if quote + tally <= room]
