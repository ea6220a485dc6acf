"""Showing training as it goes: a progress bar, TensorBoard logs and a JSON Lines history."""

from __future__ import annotations

import json
import logging
import os
import time
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.summary import scalar
from tqdm import tqdm

from clause_env.budget import COST_NAMES
from clause_env.errors import ClauseError

log = logging.getLogger(__name__)

_SAMPLED = ("reward", *COST_NAMES, "within_targets")
_LEARNED = ("policy", "critic", "entropy", "kl")


class Monitor:
    def __init__(self, folder: Path, resumed_at: int | None = None) -> None:
        _drop_later_rows(folder / "history.jsonl", resumed_at)
        self._history = (folder / "history.jsonl").open("a", encoding="utf-8", buffering=1)
        (folder / "tensorboard").mkdir(exist_ok=True)
        # A SummaryWriter writes in a thread, and a full disk would end that thread and leave training waiting for it.
        self._board = EventsWriter(str(folder / "tensorboard" / "events"))
        # This tells TensorBoard to forget the iterations that are about to happen again.
        first = 0 if resumed_at is None else resumed_at + 1
        self._board.write_event(Event(step=first, session_log=SessionLog(status=SessionLog.START)))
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
            self._board.write_event(Event(summary=scalar(name, value), step=iteration, wall_time=time.time()))
        self._board.flush()
        self._history.write(json.dumps({"iteration": iteration, "seconds": round(seconds, 2), **values}) + "\n")


def _drop_later_rows(history: Path, iteration: int | None) -> None:
    """What was logged after the checkpoint is about to happen again, and its last line may be cut short."""
    history.touch()
    lines = [] if iteration is None else history.read_bytes().splitlines(keepends=True)
    kept = []
    for number, line in enumerate(lines, 1):
        try:
            if not line.endswith(b"\n") or json.loads(line)["iteration"] > iteration:
                break
        except (ValueError, KeyError, TypeError) as error:
            raise ClauseError(f"{history}, line {number} is damaged. It is only a log: delete the line") from error
        kept.append(line)
    os.truncate(history, sum(map(len, kept)))


def _costs(means: dict[str, float]) -> str:
    return ", ".join(f"{means[name]:.1f} {name}" for name in COST_NAMES)
