"""The accuracy-cost frontier of a sweep."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from clause_env.errors import ClauseError
from clause_env.files import atomic_path

_SERIES_AXES = ("method", "trainer")


class Mean(NamedTuple):
    """One point of the grid, over its seeds."""

    axes: dict[str, Any]
    rows: list[Mapping[str, Any]]

    def of(self, column: str) -> float:
        return fmean(row[column] for row in self.rows)

    def range_of(self, column: str) -> tuple[float, float]:
        return min(row[column] for row in self.rows), max(row[column] for row in self.rows)


def over_seeds(rows: Sequence[Mapping[str, Any]]) -> list[Mean]:
    means: dict[str, Mean] = {}
    for row in rows:
        axes = {name: row[name] for name in takewhile("questions".__ne__, row) if name != "seed"}
        means.setdefault(repr(axes), Mean(axes, [])).rows.append(row)
    return list(means.values())


def frontier(means: Sequence[Mean], metric: str, cost: str) -> list[Mean]:
    """Those that no other beats on both."""
    best: list[Mean] = []
    for mean in sorted(means, key=lambda mean: (mean.of(cost), -mean.of(metric))):
        if not best or mean.of(metric) > best[-1].of(metric):
            best.append(mean)
    return best


def plot_frontier(rows: Sequence[Mapping[str, Any]], metric: str, cost: str, path: Path) -> None:
    """With several seeds, a point is their mean, and its bar and the band span them."""
    if metric not in rows[0]:
        raise ClauseError(f"the results have no {metric!r} to plot; they have {', '.join(rows[0])}")
    series: dict[str, list[Mean]] = {}
    for mean in over_seeds(rows):
        label = ", ".join(value for axis, value in mean.axes.items() if axis in _SERIES_AXES) or "clause"
        series.setdefault(label, []).append(mean)
    axes = [mean.axes for means in series.values() for mean in means]
    varied = [axis for axis in axes[0] if axis not in _SERIES_AXES and len({own[axis] for own in axes}) > 1]
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    plot = figure.subplots()

    def columns(means: list[Mean]) -> Iterator[tuple[float, ...]]:
        return zip(*((mean.of(cost), mean.of(metric), *mean.range_of(metric)) for mean in means), strict=True)

    for label, means in series.items():
        costs, scores, lowest, highest = columns(frontier(means, metric, cost))
        colour = plot.plot(costs, scores, label=label)[0].get_color()
        plot.fill_between(costs, lowest, highest, color=colour, alpha=0.2, linewidth=0)
        costs, scores, lowest, highest = columns(means)
        plot.plot(costs, scores, "o", color=colour)
        plot.vlines(costs, lowest, highest, color=colour)
        for mean, place in zip(means, zip(costs, scores, strict=True), strict=True):
            values = ", ".join(f"{mean.axes[axis]}" for axis in varied)
            plot.annotate(values, place, (5, -11), textcoords="offset points", fontsize=8, color=colour)
    title = f"{rows[0]['questions']:,} questions" + f". Labels: {', '.join(varied)}" * bool(varied)
    title += ". Bars span the seeds" * (len(means[0].rows) > 1)
    plot.set(xlabel=f"mean {cost} per question", ylabel=metric)
    plot.set_title(title, fontsize=10, wrap=True)
    plot.margins(0.08)
    plot.grid(alpha=0.3)
    plot.legend()
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=130)
