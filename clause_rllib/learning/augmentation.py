"""More training questions for a graph of triples, made from those that the data set has."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import cast

from clause_env.data.questions import Example, Gold
from clause_env.errors import ClauseError
from clause_env.generation.unanswerable import extra_examples
from clause_env.graph.store import Graph
from clause_env.linking.entities import unmarked
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.steps import moves_of
from clause_env.rules.operators import OperatorFrontier
from clause_env.spreading import Spread, in_turn
from clause_env.task import Task
from clause_rllib.learning.fitting import Plan
from clause_rllib.learning.nesting import nested
from clause_rllib.learning.plans import find_plans
from clause_rllib.learning.rewording import reworded
from clause_rllib.learning.workload import Workload
from clause_rllib.settings import Settings

_DEAD_END_SHARE, _TOPICS_TRIED, _MAX_ENDS = 0.2, 30, 200
_COPIES_OF_FEW, _ENOUGH_COPIES, _NESTED = 6, 3000, 2000


def training_workload(
    task: Task, examples: Sequence[Example], settings: Settings, spread: Spread = in_turn
) -> Workload:
    workload = Workload.link(task, examples, spread)
    if not any(query.anchors or query.wording.named_stems for query in workload.queries):
        raise ClauseError("no training question names anything in the graph; do the two belong together?")
    if settings.augment and task.rules.form.lists:
        return augmented(workload, task.linker, examples, max(settings.warm_start // 2, 1), spread)
    return workload


def augmented(
    workload: Workload, linker: Linker, examples: Sequence[Example], taught: int, spread: Spread = in_turn
) -> Workload:
    """With careless copies of its questions, generated ones, and ones that have no answer.

    The programs of up to `taught` of its own questions are found here, because their copies share them.
    """
    # Held-out topics must stay unseen, so extra questions use only the topics that training already has.
    topics = sorted({anchor.node for query in workload.queries for anchor in query.anchors})
    operators = workload.rules.frontier is OperatorFrontier
    extras = extra_examples(examples, topics, linker.graph, linker.encoder, operators)
    # Without brackets, linking also offers ordinary words that happen to be names.
    marked = [example for example in examples[: len(examples) // 4] if "[" in example.question.text]
    extras += map(unmarked, marked)
    answerable = [index for index, gold in enumerate(workload.golds) if gold.answers or gold.steps]
    asked = sorted(random.Random(0).sample(answerable, min(taught, len(answerable))))
    plans = {index: list[Plan]() for index in answerable} | find_plans(workload, asked, spread)
    extras += nested(linker.graph, workload.queries, plans, _NESTED if workload.given < _ENOUGH_COPIES else 0)
    queries = [*workload.queries, *linker.link([example.question for example in extras], keep=True, spread=spread)]
    golds = [*workload.golds, *(example.gold for example in extras)]
    dead_ends = list(_dead_ends(workload, plans, topics))
    copies = max(workload.given, min(_COPIES_OF_FEW * workload.given, _ENOUGH_COPIES))
    for index, query in reworded(workload.queries, linker, copies, spread):
        if index in plans:
            plans[len(queries)] = plans[index]
        queries.append(query)
        golds.append(golds[index])
    for query, plan in dead_ends:
        plans[len(queries)] = [plan]
        queries.append(query)
        golds.append(Gold(()))
    return replace(workload, queries=queries, golds=golds, plans=plans)


def _dead_ends(workload: Workload, plans: dict[int, list[Plan]], topics: Sequence[int]) -> Iterator[tuple[Query, Plan]]:
    """Real wordings about a similar topic from which their path leads nowhere.

    Data sets ask only what has an answer. Without these, guessing along another relation would never cost anything.
    """
    graph, chance = workload.rules.graph, random.Random(0)
    for question in chance.sample(sorted(plans), max(min(len(plans), 500), round(_DEAD_END_SHARE * len(plans)))):
        query, own = workload.queries[question], plans[question]
        hops = moves_of(own[0].program) if len({p.route for p in own}) == len(query.anchors) == 1 else []
        relations = [hop.relation for hop in hops if isinstance(hop, op.Hop)]
        if not hops or len(relations) < len(hops):
            continue
        (anchor,) = query.anchors
        for topic in chance.choices(topics, k=_TOPICS_TRIED):
            shared = set(graph.relations_at(topic)).intersection(graph.relations_at(anchor.node)) - set(graph.typing)
            if (
                shared
                and graph.types_of(topic) == graph.types_of(anchor.node)
                and _leads_nowhere(graph, topic, relations)
            ):
                program = reduce(op.Hop, relations, cast(op.Program, op.Topic((topic,))))
                yield replace(query, anchors=(anchor._replace(nodes=(topic,)),)), own[0]._replace(program=program)
                break


def _leads_nowhere(graph: Graph, topic: int, relations: list[int]) -> bool:
    ends = {topic}
    for relation in relations:
        ends = {target for node in ends for target in graph.neighbours(node, relation)[: _MAX_ENDS + 1]}
        if len(ends) > _MAX_ENDS:
            return False
    return not ends
