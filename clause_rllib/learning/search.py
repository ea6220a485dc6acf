"""Searching for the programs that give a question's answers, the likeliest first."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from clause_env.data.questions import Gold
from clause_env.linking.query import Query
from clause_env.linking.terms import stems
from clause_env.program import operators as op
from clause_env.program.execution import NO, YES
from clause_env.program.steps import Step, step_of
from clause_env.rules.episode import Rules
from clause_env.rules.frontier import Frontier
from clause_env.rules.operators import OperatorFrontier
from clause_env.rules.trails import Offer, Trail
from clause_rllib.learning.fitting import Fit, Plan

# A program's cost is the sum of its steps' costs, each less its term's likeness to the question.
_COSTS = {
    "Hop": 0.9, "OfType": 1.3, "Having": 1.5, "Closure": 2.0, "Overview": 3.0, "Connection": 3.0,
    "And": 1.5, "Or": 1.8, "ButNot": 1.6, "KeepType": 1.5, "KeepHaving": 1.9, "KeepLinked": 0.8, "KeepValue": 0.9,
    "KeepDegree": 1.1, "KeepText": 1.1, "BestValue": 0.9, "BestDegree": 1.3, "Count": 1.3,
    "Exists": 1.2, "Aggregate": 1.3,
}  # fmt: skip
_NAMED_GAIN, _UNCUED_COST, _RANKING_COST, _OPPOSITE_COST, _SCAN_COST = 0.5, 1.6, 0.9, 1.0, 0.7
_NEAR_BEST, _NEAR_BEST_PATH = 1.0, 2.0
_EDGES_PER_COST, _SAME_SETS, _PARTNERS, _PARTNER_STEPS = 600, 3, 4, 3
EFFORT = 1200  # Operators run for one question.

# The search is led by a few English words. A program without its cue is only found later.
_RANKING = r"\w{2}est\b|most|least|\btop\b|\bfirst|\blast|\bm(ax|in)|best|worst|recent"
_DOWNWARD = "small|low|least|few|short|min|earli|first|young|cheap|spars|light|worst"
_UPWARD_VARIANTS, _DOWNWARD_VARIANTS = ("highest", op.Statistic.MAXIMUM), ("lowest", op.Statistic.MINIMUM)
_CUES = {
    "BestValue": _RANKING,
    "BestDegree": _RANKING + "|common|popular|frequent",
    "Count": r"\bmany|number|count|total",
    "Aggregate": _RANKING + r"|total|sum|combined|average|mean|altogether|\ball\b",
    op.Statistic.MEAN: r"average|mean\b",
}


def search(rules: Rules, query: Query, gold: Gold, effort: int = EFFORT) -> list[Plan]:
    """The cheapest programs whose answers come close to the question's."""
    if _asks_for_a_path(query):
        # A search among hops alone is many times as quick. It looks further, because long paths tie with short ones.
        paths = _Search(replace(rules, frontier=Frontier), query, gold, _NEAR_BEST_PATH).run(effort)
        if any(plan.f1 == 1 for plan in paths):
            return paths
    return _Search(rules, query, gold, _NEAR_BEST).run(effort)


def _asks_for_a_path(query: Query) -> bool:
    cued = any(re.search(cue, query.wording.text, re.IGNORECASE) for cue in _CUES.values())
    return len(query.topics) == 1 and not (cued or query.constants or query.wording.negated)


class _Search:
    def __init__(self, rules: Rules, query: Query, gold: Gold, slack: float) -> None:
        self._slack = slack  # Plans are kept that cost this much more than the best.
        self._query, self._frontier = query, rules.frontier(rules.graph, query)
        self._fit = Fit(self._frontier, gold)
        self._allows_empty = self._fit.wanted <= {NO, "0"}
        self._uncued = {name for name, cue in _CUES.items() if not re.search(cue, query.wording.text, re.IGNORECASE)}
        words = [word for word in query.wording.text.split() if not query.wording.named_stems.issuperset(stems(word))]
        ranking = [word for word in words if re.search(_RANKING, word, re.IGNORECASE)]
        self._rankings = len(ranking) - len(re.findall(r"\bat (?:least|most)", query.wording.text))
        downward = {bool(re.search(_DOWNWARD, word, re.IGNORECASE)) for word in ranking}
        self._opposite = () if len(downward) != 1 else _UPWARD_VARIANTS if True in downward else _DOWNWARD_VARIANTS
        self._costs: dict[Step, float] = {}
        self._waiting: list[tuple[float, int, float, Offer | Trail]] = []
        self._order, self._seen = count(), Counter[tuple]()
        self._branches: list[tuple[Trail, float]] = []
        self._plans: list[Plan] = []
        self._bar = math.inf

    def run(self, effort: int) -> list[Plan]:
        if self._query.unknown:
            return []
        for offer in self._frontier.beginnings():
            if not offer.spares:
                self._push(offer, 0)
        for start in self._frontier.starts:
            self._expand(start, 0)
        while self._waiting and effort > 0 and self._waiting[0][0] < self._bar:
            _, _, cost, item = heappop(self._waiting)
            if isinstance(item, Trail):
                self._expand(item, cost)
                effort -= 3
            else:
                self._try(item, cost)
                effort -= 1
        best = min((plan.cost for plan in self._plans), default=0)
        return sorted((plan for plan in self._plans if plan.cost <= best + self._slack), key=lambda plan: plan.cost)

    def _step_cost(self, step: Step) -> float:
        if (cost := self._costs.get(step)) is None:
            wording = self._query.wording
            row = wording.terms.row_of(step)
            named = wording.named_shares.get(row, 0) if row is not None else 0
            is_start = step.operator in ("OfType", "Having", "KeepType")
            cost = _COSTS[step.operator] - min(self._frontier.score(step), 0.7 if row is not None else 1)
            cost += _UNCUED_COST * (step.operator in self._uncued or step.operand in self._uncued)
            cost -= _NAMED_GAIN * named * is_start
            cost -= 0.8 * (step.operator == "KeepHaving" and step.variant == "negated")
            cost += _OPPOSITE_COST * (step.variant in self._opposite)
            cost = self._costs[step] = max(cost, 0.1)
        return cost

    def _push(self, offer: Offer, cost: float) -> None:
        step = offer.step
        finds_nothing = not offer.size and not offer.sources and step.operator in ("Hop", "KeepLinked", "KeepType")
        if finds_nothing and not self._allows_empty and step.variant != "negated":
            return
        cost += self._step_cost(step) + offer.size / (_EDGES_PER_COST + 4 * len(self._fit.wanted))
        if step[:2] == ("KeepLinked", "") and isinstance(offer.inputs[0].program, op.OfType | op.Having):
            cost += _SCAN_COST  # A hop from the topic gives the same, and is the usual way.
        # Counting half of what is unused leads the search to use it early, yet never overstates a program's cost.
        rank = cost + self._fit.unused(self._frontier.usage(offer)) / 2
        heappush(self._waiting, (rank, next(self._order), cost, offer))

    def _expand(self, trail: Trail, cost: float) -> None:
        for offer in (*self._frontier.additions(trail), *self._frontier.refinements(trail)):
            self._push(offer, cost)
        self._combine(trail, cost)

    def _combine(self, trail: Trail, cost: float) -> None:
        """With the cheapest branches so far that account for another part of the question."""
        frontier = self._frontier
        if not isinstance(frontier, OperatorFrontier) or not trail.offer or len(trail.steps) > _PARTNER_STEPS:
            return
        partners = [(other, price) for other, price in self._branches if self._complement(other, trail)]
        for other, price in partners[:_PARTNERS]:
            for first, second in ((other, trail), (trail, other)):
                for offer in frontier.combinations(first, second):
                    self._push(offer, cost + price)
        self._branches.append((trail, cost))

    def _complement(self, first: Trail, second: Trail) -> bool:
        wording = self._query.wording
        if first.mentions & second.mentions or not (first.mentions or second.mentions or wording.negated):
            return False
        # A branch without a topic must stand for words of its own.
        for own, other in ((first, second), (second, first)):
            if (
                not own.mentions
                and not wording.negated
                and not (own.usage.stems - other.usage.stems) & wording.named_stems
            ):
                return False
        held = {group.relation for group in self._frontier.groups(first)}
        return first.kind == second.kind and any(group.relation in held for group in self._frontier.groups(second))

    def _try(self, offer: Offer, cost: float) -> None:
        found, source = self._frontier.run(offer), offer.trail
        trail = self._frontier.follow(offer, found)
        if len(offer.inputs) == 2 and all(one.offer for one in offer.inputs) and offer.inputs[0] is not offer.inputs[1]:
            trail.steps = (*offer.inputs[0].steps, *trail.steps)
        if source and source.offer and not offer.size and _changes_nothing(source, trail):
            return
        if not found.exact or not (found.members or self._allows_empty):
            return
        self._judge(trail, cost)
        key = (hash(frozenset(found.members)), trail.mentions, trail.usage.negates)
        self._seen[key] += 1
        if found.members and self._seen[key] <= _SAME_SETS:
            heappush(self._waiting, (cost + self._fit.unused(trail.usage) / 2 + 0.1, next(self._order), cost, trail))

    def _judge(self, trail: Trail, cost: float) -> None:
        self._keep(self._fit.of_list(trail, cost))
        for offer in self._reports(trail):
            if (total := cost + self._step_cost(offer.step)) < self._bar:
                self._keep(self._fit.of_report(trail, offer, total))

    def _reports(self, trail: Trail) -> Iterator[Offer]:
        if len(self._fit.wanted) != 1:
            return
        (answer,) = self._fit.wanted
        if answer in (YES, NO):
            yield from (offer for offer in self._frontier.reports(trail) if isinstance(offer.program, op.Exists))
        elif any(map(str.isdigit, answer)):
            for offer in self._frontier.reports(trail):
                if isinstance(offer.program, op.Count) or len(trail.ends) > 1:
                    yield offer

    def _keep(self, plan: Plan | None) -> None:
        if plan:
            cost = plan.cost + _RANKING_COST * abs(self._rankings - sum(map(_ranks, plan.program.parts())))
            self._plans.append(plan._replace(cost=cost))
            self._bar = min(self._bar, cost + self._slack)


def _changes_nothing(before: Trail, after: Trail) -> bool:
    same_use = (before.mentions, before.usage.negates) == (after.mentions, after.usage.negates)
    return same_use and before.ends.keys() == after.ends.keys()


def _ranks(part: op.Program) -> bool:
    return step_of(part).variant in (*_UPWARD_VARIANTS, *_DOWNWARD_VARIANTS)
