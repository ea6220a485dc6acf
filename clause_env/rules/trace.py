"""An episode's decisions in words."""

from __future__ import annotations

from typing import NamedTuple

from clause_env.budget import COST_NAMES
from clause_env.graph.store import Graph
from clause_env.program.plan import plan
from clause_env.rules.episode import Episode, Played
from clause_env.rules.moves import AGENTS, ARCHITECT, CURATOR, Add, Select, SelectSentence, Stop, Verb


class Decision(NamedTuple):
    agent: str
    action: str
    subject: str
    cost: int
    unit: str
    proof_edges: int = 0  # Those that a pick needed, beyond the Architect's.

    @property
    def paid(self) -> str:
        if self.action == Verb.STOP.name:
            return ""
        return f"{self.unit} +{self.cost}" + f", edges +{self.proof_edges}" * bool(self.proof_edges)

    def __str__(self) -> str:
        return f"{self.agent:<9} {self.action:<9} {self.subject}{f'  ({self.paid})' * bool(self.paid)}".rstrip()


def decisions(episode: Episode) -> list[Decision]:
    return [
        Decision(
            AGENTS[move.agent],
            move.choice.verb.name,
            _subject(episode.rules.graph, move),
            move.costs[move.agent],
            COST_NAMES[move.agent],
            move.costs[ARCHITECT] * (move.agent == CURATOR),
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


def _subject(graph: Graph, played: Played) -> str:
    match move := played.choice:
        case Stop():
            return ""
        case SelectSentence():
            return f"{graph.name(graph.passage(move.subject))}, sentence {graph.position(move.subject)}"
        case Select():
            total = len(move.trail.ends)
            return f"{plan(graph, move.trail.program)} [{min(played.width, total)} of {total}]"
        case Add() if move.offer.step.operator == "Hop":
            return f"{plan(graph, move.offer.program)} [{played.width} of {move.offer.size}]"
    about = move.offer or move.trail
    return plan(graph, about.program) if about else ""
