"""More training questions for a graph of triples, made from those that the data set has."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clause_env.data.questions import Example, Gold
from clause_env.generation.unanswerable import extra_examples
from clause_env.graph.store import Graph
from clause_env.linking.entities import unmarked
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.rules.paths import Shape
from clause_rllib.training.plans import Plan, find_plans
from clause_rllib.training.rewording import reworded
from clause_rllib.training.workload import Workload

_DEAD_END_SOURCES, _TOPICS_TRIED, _MAX_ENDS = 4000, 30, 200


def augmented(workload: Workload, linker: Linker, examples: Sequence[Example]) -> Workload:
    """With careless copies of its questions, generated ones, and ones that have no answer."""
    # Held-out topics must stay unseen, so extra questions use only the topics that training already has.
    topics = sorted({anchor.node for query in workload.queries for anchor in query.anchors})
    extras = extra_examples(examples, topics, linker.graph, linker.encoder)
    # Without brackets, linking also offers ordinary words that happen to be names.
    marked = [example for example in examples[: len(examples) // 4] if "[" in example.question.text]
    extras += map(unmarked, marked)
    queries = [*workload.queries, *linker.link([example.question for example in extras], keep=True)]
    golds = [*workload.golds, *(example.gold for example in extras)]
    for index, query in reworded(workload.queries, linker, workload.given):
        queries.append(query)
        golds.append(golds[index])
    dead_ends = {}
    for query, plan in _dead_ends(workload, topics):
        dead_ends[len(queries)] = plan
        queries.append(query)
        golds.append(Gold(()))
    return replace(workload, queries=queries, golds=golds, dead_ends=dead_ends)


def _dead_ends(workload: Workload, topics: Sequence[int]) -> Iterator[tuple[Query, Plan]]:
    """Real wordings about a similar topic from which their path leads nowhere.

    Data sets ask only what has an answer. Without these, guessing along another relation would never cost anything.
    """
    graph, chance = workload.rules.graph, random.Random(0)
    asked = chance.sample(range(workload.given), min(workload.given, _DEAD_END_SOURCES))
    for question, plans in find_plans(workload, asked).items():
        query = workload.queries[question]
        if len(plans) != 1 or len(query.anchors) != 1:
            continue
        route = tuple((relation, Shape.ONWARD) for relation, _ in plans[0].route)
        for topic in chance.choices(topics, k=_TOPICS_TRIED):
            similar = not set(graph.relations_at(topic)).isdisjoint(graph.relations_at(plans[0].anchor))
            if similar and _leads_nowhere(graph, topic, [relation for relation, _ in route[1:]]):
                moved = replace(query, anchors=(query.anchors[0]._replace(node=topic),))
                yield moved, plans[0]._replace(anchor=topic, route=route)
                break


def _leads_nowhere(graph: Graph, topic: int, relations: list[int]) -> bool:
    ends = {topic}
    for relation in relations:
        ends = {target for node in ends for target in graph.neighbours(node, relation)[: _MAX_ENDS + 1]}
        if len(ends) > _MAX_ENDS:
            return False
    return not ends
