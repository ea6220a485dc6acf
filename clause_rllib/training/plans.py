"""Working out, from a training question's answers, which relation paths it asks for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import NamedTuple

from clause_env.data.questions import Gold
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.metrics import set_match
from clause_env.progress import progress_bar
from clause_env.rules.frontier import Frontier
from clause_env.rules.paths import Fan, Offer, Shape, Trail
from clause_rllib.training.workload import Workload

Route = tuple[tuple[int, Shape], ...]
"""An anchor's mention, then the relation and shape of each hop."""

_MAX_HOPS = 3
_MAX_FAN = 512
_FANS_TRIED, _FANS_TRIED_ONCE_FOUND, _HOP_PENALTY = 600, 150, 0.7
_SEARCHES_PER_WORDING = 8
_NEARLY_ALL = 0.9
_MIN_F1, _NEAR_BEST = 0.3, 0.9


class Plan(NamedTuple):
    anchor: int
    route: Route
    f1: float
    sizes: tuple[int, ...]  # The edges in each hop.


def route_of(trail: Trail, offer: Offer | None = None) -> Route:
    if offer:
        return (*route_of(trail), (offer.relation, offer.shape))
    if trail.parent and trail.fan:
        return route_of(trail.parent, trail.fan.offer)
    return ((trail.anchor.mention, Shape.ONWARD),)


def answer_nodes(graph: Graph, gold: Gold) -> set[int]:
    return {node for answer in gold.answers for node in graph.names.find(answer) if graph.name(node) == answer}


def find_plans(workload: Workload, questions: Iterable[int]) -> dict[int, list[Plan]]:
    """The paths that best reproduce each question's answers; none where no path comes close.

    A wrong path often fits one question by chance, but seldom all that share its wording, so these vote. Remaining
    ties go to the shortest, unless one number of hops fits nearly all the data set's questions.
    """
    by_wording = defaultdict(list)
    for question in questions:
        by_wording[workload.queries[question].wording.text].append(question)
    wordings = progress_bar("finding paths", by_wording.items())
    searched = {text: _search_together(workload, group) for text, group in wordings}
    given = {query.wording.text for query in workload.queries[: workload.given]}
    own = [
        candidates
        for text, (found, _) in searched.items()
        if text in given
        for candidates in found.values()
        if candidates
    ]
    usual = _usual_length(own)
    plans = {}
    for text, (found, votes) in searched.items():
        for question, candidates in found.items():
            ranks = [
                (votes[p.route], p.f1, _topics(p), text in given and len(p.route) == usual, -len(p.route))
                for p in candidates
            ]
            plans[question] = [plan for plan, rank in zip(candidates, ranks, strict=True) if rank == max(ranks)]
    return plans


def _usual_length(questions: list[list[Plan]]) -> int | None:
    """The length of route that fits nearly every question, if one does. Going there and back does not count."""
    lengths = Counter(n for plans in questions for n in {len(plan.route) for plan in plans if not _retraces(plan)})
    return min((length for length, fits in lengths.items() if fits >= _NEARLY_ALL * len(questions)), default=None)


def _retraces(plan: Plan) -> bool:
    return any(second == first ^ 1 for (first, _), (second, _) in pairwise(plan.route[1:]))


def _search_together(workload: Workload, questions: list[int]) -> tuple[dict[int, list[Plan]], Counter[Route]]:
    """Candidates for questions of one wording, and the votes for each route. Once some lead, they are tried first."""
    votes: Counter[Route] = Counter()
    found = {}
    for rank, question in enumerate(questions):
        graph, query, gold = workload.rules.graph, workload.queries[question], workload.golds[question]
        fitting = []
        if rank >= _SEARCHES_PER_WORDING and votes:
            favourites = [route for route, _ in votes.most_common(2)]
            fitting = [plan for plan in search(graph, query, gold, favourites) if plan.f1 >= _NEAR_BEST]
        found[question] = fitting or search(graph, query, gold)
        votes.update({plan.route for plan in found[question]})
    return found, votes


def _topics(plan: Plan) -> int:
    return sum(shape is Shape.JOIN for _, shape in plan.route)


def search(graph: Graph, query: Query, gold: Gold, only: Collection[Route] = ()) -> list[Plan]:
    """The paths of up to three hops, among `only` if given, whose ends are nearly the best match for the answers."""
    answers = answer_nodes(graph, gold)
    allowed = {route[:length] for route in only for length in range(2, len(route) + 1)}

    def best_among(usable: Callable[[Offer], bool], hops: int = _MAX_HOPS) -> list[Plan]:
        plans = list(_explore(graph, query, answers, usable, min(hops, _MAX_HOPS))) if answers else []
        best = max((plan.f1 for plan in plans), default=0)
        return [plan for plan in plans if plan.f1 >= max(_MIN_F1, _NEAR_BEST * best)]

    if only:
        return best_among(lambda offer: route_of(offer.trail, offer) in allowed)
    known = gold.relations
    annotated = best_among(lambda offer: graph.relation_name(offer.relation) in known, len(known)) if known else []
    # A shorter path may give the same answers by chance, but would not be evidence for them.
    whole = [p for p in annotated if sorted(graph.relation_name(r) for r, _ in p.route[1:]) == sorted(known)]
    return [plan for plan in whole if plan.f1 == 1] or best_among(lambda offer: True)


def _explore(
    graph: Graph, query: Query, answers: set[int], usable: Callable[[Offer], bool], hops: int
) -> Iterator[Plan]:
    """Paths that reach an answer, those most like the question first. A graph of many relations has too many to try."""
    frontier, scores, order = Frontier(graph, query), query.wording.relation_scores, count()
    arriving = {relation ^ 1 for node in answers for relation in graph.relations_at(node)}
    waiting: list[tuple[float, int, Offer, tuple[int, ...]]] = []

    def extend(trail: Trail, unlikeness: float, sizes: tuple[int, ...]) -> None:
        is_last = len(sizes) + 1 == hops
        for offer in frontier.offers(trail):
            useless = offer.shape is Shape.ABSENT or (is_last and offer.relation not in arriving and not offer.other)
            if not useless and offer.size <= max(_MAX_FAN, 2 * len(answers)) and usable(offer):
                rank = unlikeness + _HOP_PENALTY - scores[offer.relation >> 1]
                heappush(waiting, (rank, next(order), offer, (*sizes, offer.size)))

    for anchor in query.anchors:
        extend(Trail.at(anchor), 0, ())
    tried, limit = 0, _FANS_TRIED
    while waiting and tried < limit:
        unlikeness, _, offer, sizes = heappop(waiting)
        walked, tried = Trail.along(Fan(offer, frontier.edges(offer, offer.size))), tried + 1
        if not answers.isdisjoint(walked.ends):
            f1 = set_match(walked.ends, answers).f1
            limit = _FANS_TRIED_ONCE_FOUND if f1 == 1 else limit
            yield Plan(walked.anchor.node, route_of(walked), f1, sizes)
        if len(sizes) < hops:
            extend(walked, unlikeness, sizes)
