"""Deeper training questions, made by putting one question in place of another's topic (Jia and Liang, ACL 2016)."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clause_env.data.questions import Example, Gold, Question
from clause_env.graph.store import Graph
from clause_env.linking.entities import MASK
from clause_env.linking.query import Query
from clause_env.program import operators as op
from clause_env.program.execution import answers, execute
from clause_env.program.steps import moves_of, step_of
from clause_rllib.learning.fitting import Plan

_OPENING = re.compile(
    r"(?:(?:what|which) (?:is|are) (?:all )?the|what|which|(?:name|list|give me) (?:all )?the) ", re.I
)
_MAX_MOVES, _TRIES = 5, 4
_SLOT = re.compile(rf"(?:\bthe )?\b{MASK}\b")


class _Part(NamedTuple):
    text: str
    program: op.Program


def nested(graph: Graph, queries: Sequence[Query], plans: Mapping[int, list[Plan]], count: int) -> list[Example]:
    """Up to `count`, each with its steps. The types of nodes tell which fit together, so a graph needs types."""
    if not graph.typing:
        return []
    frames, phrases = list[tuple[_Part, op.Topic]](), defaultdict[int, list[_Part]](list)
    for index, own in plans.items():
        if own and own[0].f1 == 1 and not queries[index].constants:
            frames += _frames(queries[index], own[0].program)
            for kind, phrase in _phrases(graph, queries[index], own[0].program):
                phrases[kind].append(phrase)
    chance, made = random.Random(0), dict[str, Example]()
    for frame, topic in chance.choices(frames, k=_TRIES * count) if frames else ():
        fitting = [kind for kind in graph.types_of(topic.nodes[0]) if kind in phrases]
        if fitting and len(made) < count:
            phrase = chance.choice(phrases[chance.choice(fitting)])
            if example := _joined(graph, frame, topic, phrase):
                made[example.question.text] = example
    return list(made.values())


def _frames(query: Query, program: op.Program) -> list[tuple[_Part, op.Topic]]:
    topics = [part for part in program.parts() if isinstance(part, op.Topic)]
    fits = len(topics) == len(_SLOT.findall(query.wording.text)) == 1
    return [(_Part(query.wording.text, program), topics[0])] if fits else []


def _phrases(graph: Graph, query: Query, program: op.Program) -> Iterator[tuple[int, _Part]]:
    """The question as a noun phrase, under each type that all its answers have."""
    text, opening = query.wording.text, _OPENING.match(query.wording.text)
    names = {anchor.mention: graph.name(anchor.node) for anchor in reversed(query.anchors) if anchor.strong}
    if not opening or isinstance(program, op.Report) or len(_SLOT.findall(text)) != len(names):
        return
    in_order = (names[mention] for mention in sorted(names))
    text = re.sub(rf"\b{MASK}\b", lambda _: next(in_order), text)
    types = [set(graph.types_of(node)) for node in execute(graph, program).members]
    for kind in sorted(set.intersection(*types)) if types else ():
        yield kind, _Part("the " + text[opening.end() :].rstrip("?. "), program)


def _joined(graph: Graph, frame: _Part, topic: op.Topic, phrase: _Part) -> Example | None:
    program = frame.program.rewritten(lambda part: phrase.program if part == topic else part)
    # Whether a path may return through its topic is for the run's own labels to decide.
    returning = program.rewritten(lambda p: op.Hop(p.source, p.relation, True) if isinstance(p, op.Hop) else p)
    moves, found = moves_of(program), answers(graph, program)
    if len(moves) > _MAX_MOVES or not found or found != answers(graph, returning):
        return None
    steps = tuple(step_of(move).label(graph) for move in moves)
    return Example(Question(_SLOT.sub(lambda _: phrase.text, frame.text)), Gold(tuple(found), steps=steps))
