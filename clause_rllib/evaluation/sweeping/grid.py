"""The axes of a sweep, and what one point of it means."""

from __future__ import annotations

import json
from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from clause_env.budget import COST_NAMES, Budget
from clause_env.errors import ClauseError
from clause_env.files import digest
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, cap, price
from clause_rllib.settings import Settings, parse_setting, with_one_limit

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


class Trial(NamedTuple):
    training: Point  # Empty if the base run is scored.
    points: list[Point]


def points(grid: Mapping[str, Sequence[Any]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def trials(grid: Mapping[str, Sequence[Any]], base: Settings) -> list[Trial]:
    """A trial that trains also scores all its budgets. Without training, each budget is a trial."""
    by_training: dict[str, Trial] = {}
    for point in points(grid):
        training = {name: value for name, value in point.items() if name not in _AT_QUESTION_TIME}
        if training and training.get("trainer", base.trainer) == "fixed-penalty":
            training |= {name: point[name] for name in PRICE_OPTIONS.values() if name in point}
        settings_at(training, base)
        by_training.setdefault(key_of(training or point), Trial(training, [])).points.append(point)
    return list(by_training.values())


def key_of(point: Point) -> str:
    return digest([json.dumps(point, sort_keys=True)])


def result_path(out: Path, point: Point) -> Path:
    return out / "points" / f"{key_of(point)}.json"


def settings_at(training: Point, base: Settings) -> Settings:
    targets = base.targets._replace(**{cost: training[name] for name, cost in _TARGETS.items() if name in training})
    prices = budget_at(training, Budget(prices=base.fixed_prices)).prices
    plain = {name: value for name, value in training.items() if name not in (*_TARGETS, *_AT_QUESTION_TIME)}
    return replace(base, targets=targets, fixed_prices=prices, **with_one_limit(plain))


def budget_at(point: Point, base: Budget) -> Budget:
    caps, prices = (
        {cost: point[n] for cost, n in names.items() if n in point} for names in (CAP_OPTIONS, PRICE_OPTIONS)
    )
    return base.override(caps, prices)
