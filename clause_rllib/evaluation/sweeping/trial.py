"""One trial of a sweep, on any node: perhaps training, then scoring some budgets."""

from __future__ import annotations

import json
import os
import shutil
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import ray

from clause_env.data.questions import limited
from clause_env.files import cache_dir, digest, write_json
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.baselines.tuning import Methods
from clause_rllib.evaluation.scoring import evaluate
from clause_rllib.evaluation.sweeping.grid import Point, Trial, budget_at, key_of, result_path, settings_at
from clause_rllib.rllib.shipment import Files, on_node, this_node
from clause_rllib.training.loop import train


@dataclass(frozen=True)
class TrialRunner:
    base: Files
    out: Path  # On the node of `base`.
    split: str
    limit: int | None
    reader: str | None

    def __call__(self, trial: Trial) -> dict[str, Any]:
        if not ray.get_gpu_ids():
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Or every trial would take the first.
        run = self._trained(trial.training) if trial.training else Run(self.base.here())
        record, home = _training_record(run), self._home_of(trial.training) if trial.training else self.base.folder
        retriever, methods = _loaded(run.path, self.reader)
        examples = limited(run.examples(self.split), self.limit)
        for point in trial.points:
            budget, name = budget_at(point, retriever.budget), point.get("method", "clause")
            scores = evaluate(methods.get(name, budget), retriever.reader, examples, budget, name != "clause")
            summary = scores.summary(run.settings.targets)
            summary.pop("groups", None)
            # A cap is called cap_tokens here, to leave `tokens` for what was spent.
            axes = {f"cap_{axis}" if axis in summary else axis: value for axis, value in point.items()}
            about = (record if name == "clause" else dict.fromkeys(record)) | {"run": str(home)}
            self._at_home(write_json, result_path(self.out, point), axes | summary | about)
        return summary

    def _home_of(self, training: Point) -> Path:
        return self.out / "runs" / key_of(training)

    def _trained(self, training: Point) -> Run:
        base, home = Run(self.base.here()), self._home_of(training)
        is_home = this_node() == self.base.node
        path = home if is_home else cache_dir() / "trials" / digest([self.base.key, str(home)])
        if not path.exists():
            # A trial holds one core, and could wait for ever for more.
            where: dict[str, Any] = {
                "runners": 0,
                "learners": 0,
                "gpus": float(bool(ray.get_gpu_ids())),
                "runner_gpus": 0,
            }
            Run.create(path, base.content(), replace(settings_at(training, base.settings), **where))
        train(Run(path))
        if not is_home:
            self._at_home(_bring, Files(path), home)
        return Run(path)

    def _at_home(self, call: Any, *arguments: Any) -> None:
        if this_node() == self.base.node:
            call(*arguments)
        else:
            ray.get(ray.remote(num_cpus=0, scheduling_strategy=on_node(self.base.node))(call).remote(*arguments))


def _bring(files: Files, home: Path) -> None:
    shutil.rmtree(home, ignore_errors=True)  # An earlier attempt at the same trial.
    files.copy_to(home)


def _training_record(run: Run) -> dict[str, Any]:
    """What really ran, which a time limit can make less than was asked."""
    path = run.path / "history.jsonl"
    rows = list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []
    judged = [row for row in reversed(rows) if "validation/score" in row]
    kept: dict[str, Any] = max(judged, key=lambda row: row["validation/score"], default={})
    last = rows[-1] if rows else {}
    return {
        "trained_iterations": last.get("iteration"),
        "kept_iteration": kept.get("iteration"),
        "training_seconds": last.get("seconds"),
    }


@lru_cache(maxsize=1)
def _loaded(path: Path, reader: str | None) -> tuple[Retriever, Methods]:
    retriever = Retriever(path, reader=reader)
    return retriever, Methods(retriever)
