"""Working out, from training questions' answers alone, which programs they ask for."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from clause_env.data.questions import Gold
from clause_env.linking.query import Query
from clause_env.linking.terms import stems
from clause_env.program.execution import NO, YES
from clause_env.program.steps import NOTHING, Step
from clause_env.progress import progress_bar
from clause_env.rules.episode import Rules
from clause_env.rules.trails import Offer
from clause_env.spreading import Spread, in_parts, in_turn
from clause_rllib.learning.fitting import Plan, either_way
from clause_rllib.learning.following import plans_along
from clause_rllib.learning.search import search
from clause_rllib.learning.workload import Workload

Route = tuple[Step, ...]

_SEARCHES_PER_WORDING, _MAX_CANDIDATES = 6, 24
_FOLLOWED_TOGETHER, _WORDINGS_TOGETHER = 512, 8
_NEARLY_ALL = 0.9
_SMALL_NUMBER = 20
_ROUNDS, _PRIOR_WEIGHT, _ALIGNMENT_WEIGHT, _VOTE_WEIGHT, _AS_GOOD = 6, 2.5, 0.6, 2.0, 0.05


def find_plans(workload: Workload, questions: Iterable[int], spread: Spread = in_turn) -> dict[int, list[Plan]]:
    """The programs that best explain each question's answers; none where no program comes close or can be trusted.

    A wrong program often fits one question by chance, but seldom all that share its wording or its words.
    """
    golds, questions, by_wording = workload.golds, list(questions), defaultdict(list)
    annotated = in_parts([q for q in questions if golds[q].steps or golds[q].relations], _FOLLOWED_TOGETHER)
    plans = _gathered("following programs", spread(_follow, workload, annotated), len(annotated))
    for question in questions:
        if question not in plans and not golds[question].steps:
            by_wording[workload.queries[question].wording.text].append(question)
    groups = in_parts(list(by_wording.values()), _WORDINGS_TOGETHER)
    candidates = _gathered("finding programs", spread(_search, workload, groups), len(groups))
    likeliest = {q: _whole_if_any(workload.queries[q], own)[:_MAX_CANDIDATES] for q, own in candidates.items() if own}
    found = _best_explanations(workload, likeliest)
    support = Counter(route for own in found.values() for route in {plan.route for plan in own})
    for question, own in found.items():
        query, gold = workload.queries[question], workload.golds[question]
        plans[question] = [plan for plan in own if _is_trusted(plan, query, gold, support[plan.route])]
    return plans


def _gathered(label: str, parts: Iterable[dict[int, list[Plan]]], count: int) -> dict[int, list[Plan]]:
    return {question: own for part in progress_bar(label, parts, total=count) for question, own in part.items()}


def _follow(workload: Workload, questions: Sequence[int]) -> dict[int, list[Plan]]:
    return {q: own for q in questions if (own := _known_plans(workload.rules, workload.queries[q], workload.golds[q]))}


def _search(workload: Workload, groups: Sequence[list[int]]) -> dict[int, list[Plan]]:
    return {question: own for group in groups for question, own in _search_together(workload, group).items()}


def _known_plans(rules: Rules, query: Query, gold: Gold) -> list[Plan]:
    """Those of a generated question, which comes with its steps or its relations."""
    graph = rules.graph

    def is_labelled(label: str, offer: Offer) -> bool:
        return label.startswith(offer.step.operator) and offer.step.label(graph) == label

    def is_on_the_way(offer: Offer) -> bool:
        operator, variant, _, relation, _ = either_way(offer.step)
        return operator in ("Hop", "KeepLinked") and not variant and graph.relation_name(relation) in gold.relations

    if gold.steps:
        plans = plans_along(rules, query, gold, [partial(is_labelled, label) for label in gold.steps])
        return [plan for plan in plans if plan.f1 == 1][:1]
    # A shorter path may give the same answers by chance, but would not be evidence for them.
    return [
        plan
        for plan in plans_along(rules, query, gold, [is_on_the_way] * len(gold.relations))
        if plan.f1 == 1 and sorted(graph.relation_name(s.relation) for s in plan.steps) == sorted(gold.relations)
    ]


def _search_together(workload: Workload, questions: list[int]) -> dict[int, list[Plan]]:
    """Candidates for questions of one wording. Once some routes lead, they are tried first."""
    rules, votes, found, asked = workload.rules, Counter[Route](), {}, dict[tuple, list[Plan]]()
    for question in questions:
        query, gold = workload.queries[question], workload.golds[question]
        # A reworded copy has its source's topics and answers, and the first of them speaks for all.
        if (key := (query.anchors, query.constants, gold.answers)) not in asked:
            fitting = []
            if len(asked) >= _SEARCHES_PER_WORDING and votes:
                favourites = [route for route, _ in votes.most_common(2)]
                plans = [plan for route in favourites for plan in _along(rules, query, gold, route)]
                fitting = [plan for plan in plans if plan.f1 >= 0.5]
            asked[key] = fitting or search(rules, query, gold)
            votes.update({plan.route for plan in asked[key]})
        found[question] = asked[key]
    return found


def _along(rules: Rules, query: Query, gold: Gold, route: Route) -> list[Plan]:
    return plans_along(rules, query, gold, [partial(_makes, step) for step in route])


def _makes(step: Step, offer: Offer) -> bool:
    return either_way(offer.step) == step


def _whole_if_any(query: Query, plans: list[Plan]) -> list[Plan]:
    """A second topic often changes nothing, as when all of a club's players are from one country. It is still meant."""
    return [plan for plan in plans if plan.complete and plan.f1 == 1 and len(query.topics) > 1] or plans


def _best_explanations(workload: Workload, candidates: Mapping[int, list[Plan]]) -> dict[int, list[Plan]]:
    """Expectation maximisation over which words go with which steps (IBM's first model, in both directions)."""
    texts = {question: workload.queries[question].wording.text for question in candidates}
    usual = _usual_length([[plan.route for plan in own] for q, own in candidates.items() if q < workload.given])
    candidates = {
        question: [plan for plan in own if len(plan.route) == usual and not _retraces(plan.route)] or own
        for question, own in candidates.items()
    }
    routes = {question: [plan.route for plan in plans] for question, plans in candidates.items()}
    priors = {question: -_PRIOR_WEIGHT * np.array([p.cost for p in plans]) for question, plans in candidates.items()}
    scores, alignment = priors, _Alignment()
    for _ in range(_ROUNDS):
        beliefs = {question: _softmax(own) for question, own in scores.items()}
        votes: defaultdict[tuple[str, Route], float] = defaultdict(float)
        for question, belief in beliefs.items():
            for route, weight in zip(routes[question], belief.tolist(), strict=True):
                votes[texts[question], route] += weight
        fits = alignment.learn(votes)
        scores = {
            question: priors[question]
            + [
                _ALIGNMENT_WEIGHT * fits[key := (texts[question], route)]
                + _VOTE_WEIGHT * math.log1p(max(votes[key] - own, 0))
                for route, own in zip(routes[question], beliefs[question].tolist(), strict=True)
            ]
            for question in candidates
        }
    return {
        question: [plan for plan, score in zip(candidates[question], own, strict=True) if score >= own.max() - _AS_GOOD]
        for question, own in scores.items()
    }


class _Alignment:
    """p(word | step) and p(step | word), where a step is seen both whole and as its operator alone."""

    def __init__(self) -> None:
        self._tables: tuple[dict, dict] = ({}, {})

    def learn(self, votes: Mapping[tuple[str, Route], float]) -> dict[tuple[str, Route], float]:
        """One round. Returns how well each wording and route explained each other before it."""
        fits, tables = dict.fromkeys(votes, 0.0), []
        sides = {key: ([*set(stems(key[0]))], [part for step in key[1] for part in (step, step[:2])]) for key in votes}
        for direction, table in enumerate(self._tables):
            counts, totals = defaultdict[tuple, float](float), defaultdict[object, float](float)
            for key, weight in votes.items():
                givens, drawn = [None, *sides[key][direction]], sides[key][1 - direction]
                for item in drawn:
                    chances = [table.get((given, item), 1e-3) for given in givens]
                    total = sum(chances)
                    fits[key] += math.log(total / len(givens)) / (2 if direction == 0 else 1)
                    for given, chance in zip(givens, chances, strict=True) if weight > 0.02 else ():
                        # A wording counts once however many questions share it.
                        share = min(weight, 1) * chance / total
                        counts[given, item] += share
                        totals[given] += share
            tables.append({pair: count / (totals[pair[0]] + 1) for pair, count in counts.items()})
        self._tables = tables[0], tables[1]
        return fits


def _softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def _usual_length(questions: list[list[Route]]) -> int | None:
    """The length of route that fits nearly every question, if one does. Going there and back does not count."""
    lengths = Counter(n for routes in questions for n in {len(route) for route in routes if not _retraces(route)})
    return min((length for length, fits in lengths.items() if fits >= _NEARLY_ALL * len(questions)), default=None)


def _retraces(route: Route) -> bool:
    return any(second.relation == first.relation ^ 1 for first, second in pairwise(route))


def _is_trusted(plan: Plan, query: Query, gold: Gold, support: int) -> bool:
    """Many programs give a yes, a no or a small number by chance, so one needs more than its answer to speak for it."""
    answer = gold.answers[0] if len(gold.answers) == 1 else ""
    if answer not in (YES, NO) and not (answer.isdecimal() and int(answer) <= _SMALL_NUMBER):
        return True
    named = all(query.wording.named_shares.get(s.relation >> 1) for s in plan.steps if s.relation != NOTHING)
    return plan.complete and (support > 1 or named)
