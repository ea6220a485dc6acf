"""Making given steps in their order, as an episode could."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from clause_env.data.questions import Gold
from clause_env.linking.query import Query
from clause_env.rules.episode import Rules
from clause_env.rules.frontier import Frontier
from clause_env.rules.trails import Offer, Trail
from clause_rllib.learning.fitting import Fit, Plan

Wanted = Callable[[Offer], bool]


def plans_along(rules: Rules, query: Query, gold: Gold, steps: Sequence[Wanted]) -> list[Plan]:
    """The programs with these steps whose answers come close to the question's, the best first."""
    if query.unknown:
        return []
    frontier = rules.frontier(rules.graph, query)
    fit = Fit(frontier, gold)
    ends = (end for end in walks(frontier, steps) if end[0].found.exact)
    plans = (fit.of_report(trail, offer, 0) if offer else fit.of_list(trail, 0) for trail, offer in ends)
    return sorted((plan for plan in plans if plan and len(plan.sizes) == len(steps)), key=lambda plan: plan.cost)


def walks(
    frontier: Frontier, steps: Sequence[Wanted], here: Trail | None = None
) -> Iterator[tuple[Trail, Offer | None]]:
    """Each set that the steps lead to, with the report on it if that is the last of them."""
    if not steps:
        yield from [(here, None)] if here else ()
        return
    offers = next(filter(None, (list(filter(steps[0], part)) for part in _offers(frontier, here))), [])
    for offer in offers:
        yield from walks(frontier, steps[1:], frontier.follow(offer, frontier.run(offer), here))
    if here and len(steps) == 1 and not offers:
        yield from ((here, offer) for offer in filter(steps[0], frontier.reports(here)))


def _offers(frontier: Frontier, here: Trail | None) -> Iterator[Iterable[Offer]]:
    """The Architect's, then the Navigator's, which are dearer to list."""
    yield chain(*map(frontier.additions, [here, *frontier.starts] if here else frontier.starts), frontier.beginnings())
    yield chain(*map(frontier.refinements, [here] if here else frontier.starts))
