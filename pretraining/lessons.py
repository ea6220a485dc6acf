"""Teachers' episodes on one graph after another. They hold texts and no vectors, because the encoder is to change."""

from __future__ import annotations

import random
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from clause_env.data.questions import Example, Gold, Question
from clause_env.importing.loading import load_graph
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.execution import answers
from clause_env.program.steps import moves_of
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import CURATOR
from clause_env.rules.trails import Offer
from clause_env.task import Task
from clause_rllib.learning.demonstration import play_lessons
from clause_rllib.learning.fitting import Plan
from clause_rllib.learning.following import plans_along
from clause_rllib.learning.plans import find_plans
from clause_rllib.learning.teachers import ProgramTeacher, Teacher
from clause_rllib.learning.workload import Workload
from clause_rllib.policy.rollouts import Rollout
from clause_rllib.settings import Settings
from pretraining.asking import Asked, ask
from pretraining.filling import fill
from pretraining.notation import Domain
from pretraining.public import read_rows

QUESTIONS_A_VISIT = 48
# Reinforcement learning teaches the budgets, so imitation needs only a taste of them.
_SETTINGS = Settings(varied_share=0.2)


class Labelled(NamedTuple):
    """A real graph, whose questions have answers but no programs."""

    graph: Path
    examples: list[Example]


class GraphTexts(NamedTuple):
    texts: tuple[str, ...]


class Text(NamedTuple):
    """What is kept of a `Wording`."""

    text: str
    terms: GraphTexts


class Visit(NamedTuple):
    rollout: Rollout
    texts: list[Text]  # Of each episode.


class GivingUp(ProgramTeacher):
    """Goes as far as the graph allows and selects nothing: a missing relation cannot be seen from the start."""

    def accepts(self, episode: Episode) -> list[int]:
        return [] if episode.agent == CURATOR else super().accepts(episode)


def labelled_graphs(folder: Path) -> list[Labelled]:
    """From train.jsonl, whose rows name their files in graphs/."""
    examples = defaultdict(list)
    for row in read_rows(folder / "train.jsonl"):
        examples[row["graph"]].append(Example(Question(row["question"]), Gold(tuple(row["answers"]))))
    found = (Labelled(folder / "graphs" / f"{name}.tsv", own) for name, own in examples.items())
    return [labelled for labelled in found if labelled.graph.stat().st_size]


def visit(source: Domain | Labelled, seed: int) -> Visit | None:
    """None if no question could be taught."""
    chance = random.Random(seed)
    if isinstance(source, Labelled):
        workload = Workload.link(Task(load_graph(source.graph)), _some(source.examples, chance))
        plans = find_plans(workload, range(workload.given))
        trusted = {question: [p for p in own if p.f1 == 1 and p.complete] for question, own in plans.items()}
        return _played(workload, {question: ProgramTeacher(own) for question, own in trusted.items() if own}, seed)
    with tempfile.TemporaryDirectory() as folder:
        world = fill(source.schema, chance, Path(folder, "graph"))
        asked = [made for template in _some(source.templates, chance) if (made := ask(template, world, chance))]
        task = Task(world.graph)
        queries = task.linker.link([Question(made.text) for made in asked])
        workload = Workload(task.rules, queries, [Gold(tuple(a.answers or ())) for a in asked], task.reward, len(asked))
        teachers = enumerate(map(partial(teacher_for, task.rules), queries, asked))
        return _played(workload, {question: teacher for question, teacher in teachers if teacher}, seed)


def teacher_for(rules: Rules, query: Query, asked: Asked) -> Teacher | None:
    """None if the question is linked wrongly, or no episode can build its programs."""
    plans = [plan for program in asked.programs for plan in _plans_of(rules, query, program, asked.answers)]
    if asked.answers is None:
        return None if query.unknown else GivingUp(plans)
    return ProgramTeacher(plans) if plans else None


def _plans_of(rules: Rules, query: Query, program: op.Program, wanted: Sequence[str] | None) -> list[Plan]:
    def makes(move: op.Program, offer: Offer) -> bool:
        return offer.program == move

    def as_linked(part: op.Program) -> op.Program:
        """The question may give the number a unit."""
        if not isinstance(part, op.Literal):
            return part
        texts = (constant.text for constant in query.constants if constant.text.startswith(f"{part.text} "))
        return op.Literal(part.span, next(texts, part.text))

    program = program.rewritten(as_linked)
    gold = Gold(tuple(answers(rules.graph, program) or () if wanted is None else wanted))
    plans = plans_along(rules, query, gold, [partial(makes, move) for move in moves_of(program)])
    return [plan for plan in plans if plan.f1 == 1][:1]


def _some(items: list, chance: random.Random) -> list:
    return chance.sample(items, min(len(items), QUESTIONS_A_VISIT))


def _played(workload: Workload, teachers: dict[int, Teacher], seed: int) -> Visit | None:
    if not (rollout := play_lessons(_SETTINGS, workload, (seed, list(teachers.items())))):
        return None
    terms = GraphTexts(tuple(workload.wordings[0].terms.texts))
    return Visit(rollout, [Text(workload.wordings[question].text, terms) for question in teachers])
