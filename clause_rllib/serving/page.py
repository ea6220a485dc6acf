"""Filling in the page. Every text from a graph or a user is escaped, and the page runs no script."""

from __future__ import annotations

import math
from html import escape
from pathlib import Path
from string import Template

from clause_env.budget import COST_NAMES
from clause_env.files import atomic_path
from clause_env.rules.episode import Episode
from clause_env.rules.trace import Decision
from clause_rllib.answering.results import Answer
from clause_rllib.serving.drawing import draw_subgraph


def write_page(path: Path, episode: Episode, answer: Answer) -> None:
    costs = zip(COST_NAMES, answer.costs, episode.budget.caps, strict=True)
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        question=escape(answer.question),
        answer=escape(answer.headline),
        status=answer.status,
        message=escape(answer.message),
        plan=escape(f"Plan: {answer.plan}" if answer.plan else ""),
        costs="".join(
            f"<span>{spent}{'' if cap == math.inf else f' of {cap}'} {name}</span>" for name, spent, cap in costs
        ),
        subgraph=draw_subgraph(episode),
        context=escape(answer.context or "(empty)"),
        decisions="".join(map(_row, answer.trace)),
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _row(decision: Decision) -> str:
    passes = decision.action == "STOP"
    cells = (decision.agent, decision.action, decision.subject, decision.paid)
    return (
        f'<tr class="{"pass" if passes else "move"}">' + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>"
    )
