"""Showing training as it goes: a progress bar, TensorBoard logs and a JSON Lines history."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter
from tqdm import tqdm

from clause_env.budget import COST_NAMES

log = logging.getLogger(__name__)

_SAMPLED = ("reward", *COST_NAMES, "within_targets")
_LEARNED = ("policy", "critic", "entropy", "kl")


class Monitor:
    def __init__(self, folder: Path) -> None:
        self._board = SummaryWriter(str(folder / "tensorboard"))
        self._history = (folder / "history.jsonl").open("a", encoding="utf-8", buffering=1)
        self._bar = tqdm(
            total=100, bar_format="{percentage:3.0f}%|{bar:10}| {elapsed} {desc}", disable=None, leave=False
        )
        self._accuracy = self._prices = ""

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *error: object) -> None:
        for output in (self._bar, self._history, self._board):
            output.close()

    def record_iteration(self, result: dict[str, Any], seconds: float, progress: float) -> None:
        sampled, learned = result.get("env_runners", {}), result.get("learners", {}).get("default_policy", {})
        values = {f"train/{name}": sampled[name] for name in _SAMPLED if name in sampled}
        values |= {f"loss/{name}": learned[name] for name in _LEARNED if name in learned}
        values |= {f"price/{name}": price for name, price in result["prices"].items()}
        values["train/decisions"] = result["num_env_steps_sampled_lifetime"]
        self._write(result["training_iteration"], values, seconds)
        self._prices = ", λ " + "/".join(f"{price:.2g}" for price in result["prices"].values())
        if "reward" in sampled:
            self._bar.n = min(100, 100 * progress)
            self._bar.set_description_str(f"{self._accuracy}, {_costs(sampled)}{self._prices}")

    def record_validation(self, iteration: int, result: dict[str, float], seconds: float) -> None:
        self._write(iteration, {f"validation/{name}": value for name, value in result.items()}, seconds)
        self._accuracy = f"accuracy {100 * result['reward']:.1f}"
        if self._bar.disable:
            log.info(
                "%4.0f s, iteration %d: %s, %s%s", seconds, iteration, self._accuracy, _costs(result), self._prices
            )

    def _write(self, iteration: int, values: dict[str, float], seconds: float) -> None:
        values = {name: float(value) for name, value in values.items()}
        for name, value in values.items():
            self._board.add_scalar(name, value, iteration)
        self._history.write(json.dumps({"iteration": iteration, "seconds": round(seconds, 2), **values}) + "\n")


def _costs(means: dict[str, float]) -> str:
    return ", ".join(f"{means[name]:.1f} {name}" for name in COST_NAMES)
