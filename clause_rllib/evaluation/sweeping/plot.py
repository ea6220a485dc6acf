"""The accuracy-cost frontier of a sweep."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from clause_env.errors import ClauseError
from clause_env.files import atomic_path

_SERIES_AXES = ("method", "trainer")


def frontier(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The (cost, score) points that no other beats on both."""
    best: list[tuple[float, float]] = []
    for cost, score in sorted(points, key=lambda point: (point[0], -point[1])):
        if not best or score > best[-1][1]:
            best.append((cost, score))
    return best


def plot_frontier(rows: Sequence[Mapping[str, Any]], axes: Sequence[str], metric: str, cost: str, path: Path) -> None:
    if metric not in rows[0]:
        raise ClauseError(f"the results have no {metric!r} to plot; they have {', '.join(rows[0])}")
    series: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        label = ", ".join(row[axis] for axis in axes if axis in _SERIES_AXES) or "clause"
        series.setdefault(label, []).append((row[cost], row[metric]))
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    plot = figure.subplots()
    for label, points in series.items():
        (line,) = plot.plot(*zip(*frontier(points), strict=True), label=label)
        plot.plot(*zip(*points, strict=True), "o", color=line.get_color())
    plot.set(xlabel=f"mean {cost} per question", ylabel=metric, title=f"{rows[0]['questions']:,} questions")
    plot.grid(alpha=0.3)
    plot.legend()
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=130)
