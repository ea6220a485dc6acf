"""An episode's decisions in words."""

from __future__ import annotations

from typing import NamedTuple

from clause_env.budget import COST_NAMES
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.rules.actions import AGENTS, Verb
from clause_env.rules.episode import Episode, Move
from clause_env.rules.paths import Offer, Shape, Trail


class Decision(NamedTuple):
    agent: str
    action: str
    subject: str
    cost: int
    unit: str

    def __str__(self) -> str:
        paid = f"  ({self.unit} +{self.cost})" if self.action != Verb.STOP.name else ""
        return f"{self.agent:<9} {self.action:<9} {self.subject}{paid}".rstrip()


def decisions(episode: Episode) -> list[Decision]:
    return [
        Decision(
            AGENTS[move.agent],
            move.choice.verb.name,
            _subject(episode.rules.graph, move),
            move.cost,
            COST_NAMES[move.agent],
        )
        for move in episode.moves
    ]


def render(episode: Episode) -> str:
    spent = ", ".join(
        f"{name} {amount}/{cap:g}"
        for name, amount, cap in zip(COST_NAMES, episode.spent, episode.budget.caps, strict=True)
    )
    lines = [f"Question: {episode.query.text}", *map(str, decisions(episode)), f"Spent: {spent}"]
    return "\n".join([*lines, "Context:", episode.context.text or "(empty)"])


def _subject(graph: Graph, move: Move) -> str:
    choice = move.choice
    if choice.verb is Verb.STOP or choice.trail is None:
        return ""
    if choice.sentence is not None:
        return f"{graph.name(graph.passage(choice.sentence))}, sentence {graph.position(choice.sentence)}"
    route = _route(graph, choice.trail) + (_hop(graph, choice.offer) if choice.offer else "")
    size = choice.offer.size if choice.offer else len(choice.trail.ends)
    return f"{route} [{move.width} of {size}]" if choice.verb in (Verb.ADD, Verb.SELECT) else route


def _route(graph: Graph, trail: Trail) -> str:
    if trail.parent and trail.fan:
        return _route(graph, trail.parent) + _hop(graph, trail.fan.offer)
    return graph.name(trail.anchor.node)


def _hop(graph: Graph, offer: Offer) -> str:
    hop = f" {'<' if offer.relation & 1 else '>'} {relation_words(graph.relation_name(offer.relation))}"
    if offer.other:
        return f"{hop} {'is not' if offer.shape is Shape.ABSENT else 'is'} {graph.name(offer.other.node)}"
    if offer.shape is Shape.ABSENT:
        return f"{hop} is absent"
    return hop if offer.target is None else f"{hop} ({graph.name(graph.passage(offer.target))})"
