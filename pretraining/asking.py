"""A template as a question about one graph: with its slots filled, and with its programs."""

from __future__ import annotations

import random
from datetime import date
from typing import NamedTuple

from clause_env.graph.values import Kind
from clause_env.linking.constants import find_constants
from clause_env.program import operators as op
from clause_env.program.execution import NO, answers
from pretraining.compiling import Compiler, Filler
from pretraining.filling import World
from pretraining.meaning import CONSTANTS, Meaning, Stage, stages_in
from pretraining.notation import SLOT, Template

_TRIES, _MAY_BE_EMPTY, _MAY_BE_NO, _LOWER_CASE = 12, 0.1, 0.5, 0.15
_DATE_FORMATS = {"year": ("%Y",), "month": ("%B %Y", "%b %Y"), "day": ("%Y-%m-%d", "%d %B %Y", "%B %d, %Y")}


class Asked(NamedTuple):
    text: str
    programs: list[op.Program]  # Each gives the answers or, if the graph cannot, goes as far towards them as it allows.
    answers: list[str] | None  # None if the graph cannot answer.


def ask(template: Template, world: World, chance: random.Random) -> Asked | None:
    """None if the graph has nothing to put in a slot. Most are filled so that there are answers."""
    meaning, asked = template.meaning, None
    takes_none = chance.random() < (_MAY_BE_NO if meaning[-1].verb == "exists" else _MAY_BE_EMPTY)
    for _ in range(_TRIES):
        texts = _slot_texts(template, world, chance)
        if texts is None or len(set(texts)) < len(texts):
            continue
        text, fillers = (
            _written(template, texts, chance),
            list(map(_filler, template.slots, texts, [world] * len(texts))),
        )
        known = _known_part(meaning, world, fillers)
        programs = Compiler(world, [f or op.Topic(()) for f in fillers]).programs(known) if known else []
        if meaning[0].verb == "none" or any(_lacks_relation(world, stage) for stage in stages_in(meaning)):
            return Asked(text, [program for program in programs if not isinstance(program, op.Topic)], None)
        if known == meaning and programs and (found := answers(world.graph, programs[0])) is not None:
            asked = Asked(text, programs, found)
            if takes_none or found not in ([], [NO], ["0"]):
                break
    return asked


def _written(template: Template, texts: list[str], chance: random.Random) -> str:
    left = iter(texts)
    text = SLOT.sub(lambda _: next(left), template.text)
    return text.lower() if chance.random() < _LOWER_CASE else text


def _filler(slot: str, text: str, world: World) -> Filler | None:
    if slot in CONSTANTS:
        return next((found.constant for found in find_constants(text, None)), None)
    return op.Topic((world.nodes[text],)) if text in world.nodes else None


def _lacks_relation(world: World, stage: Stage) -> bool:
    return stage.verb != "all" and stage.relation in world.schema.relations and stage.relation not in world.relations


def _known_part(meaning: Meaning, world: World, fillers: list[Filler | None]) -> Meaning:
    """The stages before the first that needs something that the graph lacks."""
    for position, stage in enumerate(meaning):
        parts = stages_in((stage,))
        slots = [operand for part in parts for operand in part.operands if isinstance(operand, int)]
        if stage.verb == "none" or any(_lacks_relation(world, p) for p in parts) or not all(fillers[s] for s in slots):
            return meaning[:position]
    return meaning


def _slot_texts(template: Template, world: World, chance: random.Random) -> list[str] | None:
    users = {operand: stage for stage in stages_in(template.meaning) for operand in stage.operands}
    texts = [
        _constant_text(slot, users.get(position), world, chance)
        if slot in CONSTANTS
        else chance.choice(world.members[slot] or [""])
        for position, slot in enumerate(template.slots)
    ]
    for stage in users.values():
        if stage.sign == "between":
            first, last = (operand for operand in stage.operands if isinstance(operand, int))
            low, high = (find_constants(texts[at], None)[0].constant for at in (first, last))
            if (low.date or low.number or ()) > (high.date or high.number or ()):
                texts[first], texts[last] = texts[last], texts[first]
    return texts if all(texts) else None


def _constant_text(slot: str, stage: Stage | None, world: World, chance: random.Random) -> str:
    """One of the values that the stage tests, where there are any, so that the test divides the set."""
    graph, relation = world.graph, world.relations.get(stage.relation) if stage else None
    if slot == "count" or (stage and stage.verb in ("degree", "max", "min", "most", "fewest")):
        return str(chance.randint(2, 4))
    ends = graph.holders(relation ^ 1) if relation is not None else range(graph.node_count)
    value, kind = graph.name(chance.choice(ends)), graph.kinds.get(-1 if relation is None else relation)
    if slot == "text":
        return f'"{max(value.replace("-", " ").split(), key=len)[:6].strip("+0123456789") or "abc"}"'
    if kind is Kind.NUMBER or (slot == "number" and kind is None):
        return value if kind else str(chance.randint(10, 500))
    day = date.fromisoformat(value) if kind is Kind.DATE else date(chance.randint(2015, 2024), 3, 14)
    return day.strftime(chance.choice(_DATE_FORMATS.get(slot, ("%Y",))))
