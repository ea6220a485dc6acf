"""The axes of a sweep, and what one point of it means."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from clause_env.budget import COST_NAMES, Budget
from clause_env.errors import ClauseError
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, cap, price
from clause_rllib.settings import Settings, parse_setting

Point = dict[str, Any]

_TARGETS = {f"target_{cost}": cost for cost in COST_NAMES}
_AT_QUESTION_TIME: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(CAP_OPTIONS.values(), cap),
    **dict.fromkeys(PRICE_OPTIONS.values(), price),
    "method": str,
}


def parse_axis(text: str) -> tuple[str, list[Any]]:
    """("tokens", [64, 128]) for "tokens=64,128"."""
    name, _, values = text.partition("=")
    name = name.strip().replace("-", "_")
    parse = (
        float if name in _TARGETS else _AT_QUESTION_TIME.get(name, lambda value: parse_setting(f"{name}={value}")[1])
    )
    try:
        return name, [parse(value.strip()) for value in values.split(",")]
    except (ValueError, ArgumentTypeError) as error:
        raise ClauseError(f"--grid {text}: {error}") from error


def points(grid: Mapping[str, Sequence[Any]], *, training: bool) -> list[Point]:
    """Every combination of the axes that need training, or of those that do not."""
    axes = {name: values for name, values in grid.items() if (name not in _AT_QUESTION_TIME) == training}
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def settings_at(point: Point, base: Settings) -> Settings:
    targets = base.targets._replace(**{cost: point[name] for name, cost in _TARGETS.items() if name in point})
    return replace(base, targets=targets, **{name: value for name, value in point.items() if name not in _TARGETS})


def budget_at(point: Point, base: Budget) -> Budget:
    caps, prices = (
        {cost: point[n] for cost, n in names.items() if n in point} for names in (CAP_OPTIONS, PRICE_OPTIONS)
    )
    return base.override(caps, prices)
