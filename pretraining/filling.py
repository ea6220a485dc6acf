"""One of the many graphs that a schema could be: with random facts, its own names for things, and a few gaps."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clause_env.graph.build import GraphSource, write_graph
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from pretraining.inventing import Inventor
from pretraining.schema import VALUE_KINDS, Relation, Schema

_TYPED_CHANCE, _LEFT_OUT_CHANCE = 0.55, 0.05
_SIZES, _COMPLETENESS, _FANS = (6, 10, 16, 24, 40), (1.0, 1.0, 0.9, 0.75), (1, 1, 2, 2, 3, 4)


class World(NamedTuple):
    schema: Schema
    graph: Graph
    members: dict[str, list[str]]  # Of each kind. One with no edges is not in the graph.
    nodes: dict[str, int]  # By name.
    relations: dict[str, int]  # The way from head to tail, for each that the graph has.
    types: dict[str, int]  # Of each kind, if the graph says what its nodes are.


def fill(schema: Schema, chance: random.Random, path: Path, left_out: float = _LEFT_OUT_CHANCE) -> World:
    """The store goes in the new folder `path`. `left_out` is the chance that it lacks a relation."""
    inventor = Inventor(chance)
    members = {
        key: chance.sample(kind.members, min(len(kind.members), max(_SIZES)))
        or inventor.names(kind.style, chance.choice(_SIZES))
        for key, kind in schema.kinds.items()
    }
    names, triples = dict[str, str](), list[tuple[str, str, str]]()
    for key, relation in schema.relations.items():
        if triples and chance.random() < left_out:
            continue
        unused = [name for name in relation.names if _plain(name) not in map(_plain, names.values())]
        name = names[key] = chance.choice(unused or relation.names)
        pairs = _pairs(relation, members, inventor, chance)
        triples += [(b, _plain(name), a) if name.startswith("~") else (a, _plain(name), b) for a, b in pairs]
    is_typed = chance.random() < _TYPED_CHANCE
    types = {key: chance.choice(kind.names) for key, kind in schema.kinds.items() if kind.names and is_typed}
    triples += [(member, "type", name) for key, name in types.items() for member in members[key]]
    source = GraphSource.from_triples(triples)
    nodes, numbers = ({name: at for at, name in enumerate(part)} for part in (source.names, source.relation_names))
    relations = {key: 2 * numbers[_plain(n)] + n.startswith("~") for key, n in names.items() if _plain(n) in numbers}
    return World(schema, write_graph(source, path), members, nodes, relations, {k: nodes[n] for k, n in types.items()})


def _plain(name: str) -> str:
    return relation_words(name.removeprefix("~"))


def _pairs(
    relation: Relation, members: dict[str, list[str]], inventor: Inventor, chance: random.Random
) -> Iterator[tuple[str, str]]:
    heads, completeness = members[relation.head], chance.choice(_COMPLETENESS)
    value = inventor.values(relation.tail, " ".join(relation.names)) if relation.tail in VALUE_KINDS else None
    for position, head in enumerate(heads):
        if chance.random() >= completeness:
            continue
        if value:
            yield head, value()
            continue
        # Within one kind the edges lead to earlier members, as a hierarchy's do.
        tails: Sequence[str] = (
            heads[: (position + 1) // 2] if relation.tail == relation.head else members[relation.tail]
        )
        for tail in chance.sample(tails, min(len(tails), chance.choice(_FANS) if relation.many else 1)):
            yield from [(head, tail), (tail, head)][: 1 + relation.mutual]
