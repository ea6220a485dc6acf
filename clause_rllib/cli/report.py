"""Answers and scores as text for a terminal."""

from __future__ import annotations

import re
from typing import Any

from clause_rllib.answering.results import Answer

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLUMNS = (
    "questions",
    "right",
    "wrong",
    "declined",
    "em",
    "f1",
    "support_f1",
    "joint_f1",
    "edges",
    "steps",
    "tokens",
    "within_targets",
    "violations",
)


def format_answer(answer: Answer) -> str:
    lines = [f"Answer: {answer.headline}", f"Status: {answer.status}" + f". {answer.message}" * bool(answer.message)]
    if answer.plan:
        lines.append(f"Plan: {answer.plan}")
    if answer.context:
        lines += ["Evidence:", *(f"  {line}" for line in answer.context.split("\n"))]
    if moves := [decision for decision in answer.trace if decision.action != "STOP"]:
        lines += ["Decisions:", *(f"  {decision}" for decision in moves)]
    lines.append("Costs: " + ", ".join(f"{amount} {name}" for name, amount in answer.costs._asdict().items()))
    # A graph's names must not be able to send escape sequences to the terminal.
    return _CONTROL.sub("\ufffd", "\n".join(lines))


def format_scores(summary: dict[str, Any]) -> str:
    columns = [name for name in _COLUMNS if name in summary]
    rows = [["", *columns]]
    for name, scores in (*summary.get("groups", {}).items(), ("all", summary)):
        rows.append([name, *(f"{scores[c]:.1f}" if isinstance(scores[c], float) else str(scores[c]) for c in columns)])
    return format_table(rows)


def format_table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
