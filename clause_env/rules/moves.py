"""Agents and their moves. An action is a move's position among the choices, and a cut: `choice * CUTS + cut`."""

from __future__ import annotations

from enum import IntEnum
from typing import ClassVar

from clause_env.program.steps import Step
from clause_env.rules.cuts import CUT_WIDTHS, cut_widths, uncut
from clause_env.rules.trails import Fan, Offer, Trail

# An agent's number is also the number of the cost that it pays.
AGENTS = ("architect", "navigator", "curator")
ARCHITECT, NAVIGATOR, CURATOR = range(3)
STOP_ACTION = 0
_NO_STEP = Step("")


class Verb(IntEnum):
    STOP = 0
    ADD = 1
    DELETE = 2
    CONTINUE = 3
    BACKTRACK = 4
    REFINE = 5
    SELECT = 6
    REPORT = 7


class Move:
    """It never changes, so an episode offers the same one turn after turn for as long as it holds."""

    verb: ClassVar[Verb]
    exceeds = False  # It, or the hop that it stands in for, needs more edges than are left.

    def __init__(
        self, trail: Trail | None, quotes: tuple[int, ...], offer: Offer | None = None, widest: int = 1
    ) -> None:
        self.trail = trail  # The set that it starts from, goes back to or selects from.
        self.quotes = quotes  # The cost of each cut, or ILLEGAL.
        self.offer = offer  # The operator that it is about.
        self.widest = widest
        self.subject = offer.subject if offer else None  # The passage or sentence that it is about.
        # A move without an operator of its own is known by the one that made its set.
        self.step = offer.step if offer else trail.offer.step if trail and trail.offer else _NO_STEP

    def width(self, cut: int) -> int:
        return CUT_WIDTHS[cut - 1] if cut else self.widest


class Stop(Move):
    verb = Verb.STOP


class Add(Move):
    verb = Verb.ADD
    offer: Offer

    def __init__(self, offer: Offer, room: int, can_be_cut: bool) -> None:
        """Only a hop's edges can be counted beforehand. Any other operator may take all the room.

        A set without a topic is free, but is quoted the one edge that any proof from it will need.
        """
        expected = min(offer.size, room)
        quotes = cut_widths(expected) if can_be_cut else uncut(expected or int(offer.trail is None))
        super().__init__(offer.trail, quotes, offer, expected if can_be_cut or not offer.size else room)
        self.exceeds = offer.size + offer.spares > room


class Delete(Move):
    verb = Verb.DELETE
    offer: Offer

    def __init__(self, fan: Fan) -> None:
        super().__init__(fan.offer.trail, uncut(len(fan.edges)), fan.offer, len(fan.edges))
        self.fan = fan


class Continue(Move):
    verb = Verb.CONTINUE
    offer: Offer

    def __init__(self, fan: Fan) -> None:
        super().__init__(fan.offer.trail, uncut(1), fan.offer, len(fan.edges))
        self.fan = fan


class Backtrack(Move):
    verb = Verb.BACKTRACK


class Refine(Move):
    """Filter, rank or combine."""

    verb = Verb.REFINE
    offer: Offer

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.trail, uncut(1), offer)


class Select(Move):
    """List a set's nodes, each with its proof."""

    verb = Verb.SELECT
    trail: Trail


class SelectSentence(Move):
    verb = Verb.SELECT
    trail: Trail
    subject: int

    def __init__(self, trail: Trail, sentence: int, cost: int) -> None:
        super().__init__(trail, uncut(cost))
        self.subject = sentence


class Report(Move):
    """Give a count, a statistic, or yes or no."""

    verb = Verb.REPORT
    trail: Trail
    offer: Offer

    def __init__(self, offer: Offer, cost: int) -> None:
        super().__init__(offer.trail, uncut(cost), offer)
