"""Running a grid on Ray Tune. Every point's result is a file of its own, so running it again finishes what is left."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clause_env.data.dataset import Dataset
from clause_env.data.questions import limited
from clause_env.errors import ClauseError
from clause_env.files import atomic_path, digest, read_json, write_json
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.baselines.tuning import Methods, check_method
from clause_rllib.evaluation.scoring import evaluate
from clause_rllib.evaluation.sweeping.grid import Point, budget_at, points, settings_at
from clause_rllib.evaluation.sweeping.plot import plot_frontier
from clause_rllib.launcher import ray_session
from clause_rllib.settings import PLACEMENT
from clause_rllib.training.loop import train

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    """Variations on the run at `base`. Axes that are settings train new runs on its graph and questions."""

    base: Path
    out: Path
    split: str = "validation"
    limit: int | None = None
    reader: str | None = None

    def run(self, grid: Mapping[str, Sequence[Any]], metric: str = "em", cost: str = "tokens") -> pa.Table:
        """Write results.parquet and frontier.png in `out`, and return the results."""
        base = Run(self.base)
        trainings, questions = points(grid, training=True), points(grid, training=False)
        for training in trainings:
            settings_at(training, base.settings)
        if placed := [name for name in PLACEMENT if any(grid.get(name, ()))]:
            raise ClauseError(f"each trial has one core and no GPU, so {placed[0]} can only be 0")
        for method in grid.get("method", ()):
            check_method(method)
        self._claim_folder(base)
        # A trial that trains also evaluates all its budgets. Without training, each budget is a trial.
        trials = [(t, questions) for t in trainings] if trainings != [{}] else [({}, [q]) for q in questions]
        pending = [(t, asked) for t, asked in trials if not all(self._result_path(t, q).exists() for q in asked)]
        log.info("%d of %d trials to run.", len(pending), len(trials))
        if pending:
            self._tune(pending)
        table = pa.Table.from_pylist([read_json(self._result_path(t, q)) for t in trainings for q in questions])
        with atomic_path(self.out / "results.parquet") as draft:
            pq.write_table(table, draft)
        plot_frontier(table.to_pylist(), list(grid), metric, cost, self.out / "frontier.png")
        return table

    def _claim_folder(self, base: Run) -> None:
        policy = base.policy_path.read_bytes() if base.policy_path.exists() else b""
        identity = {k: v for k, v in asdict(self).items() if k not in ("base", "out")}
        identity["run"] = digest([policy, json.dumps(base.settings.to_json())])
        manifest = self.out / "sweep.json"
        if not manifest.exists() and not any(self.out.glob("*")):
            write_json(manifest, identity)
        if not manifest.exists() or read_json(manifest) != identity:
            raise ClauseError(f"{self.out} holds something other than this sweep; choose another --out")

    def _result_path(self, training: Point, asked: Point) -> Path:
        return self.out / "points" / f"{_key(training | asked)}.json"

    def _tune(self, trials: list[tuple[Point, list[Point]]]) -> None:
        os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
        os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
        with ray_session():
            from ray import tune

            results = tune.Tuner(
                tune.with_parameters(_trial, sweep=self, trials=trials),
                param_space={"trial": tune.grid_search(range(len(trials)))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(name="tune", storage_path=str(self.out.resolve()), verbose=0),
            ).fit()
        if results.errors:
            cause = getattr(results.errors[0], "cause", results.errors[0])
            raise ClauseError(f"{len(results.errors)} trials failed ({cause}); run the sweep again to retry them")
        if not all(self._result_path(training, point).exists() for training, asked in trials for point in asked):
            raise ClauseError("the sweep was interrupted; run it again to finish it")

    def run_trial(self, training: Point, questions: Sequence[Point]) -> dict[str, Any]:
        run = self._trained(training) if training else Run(self.base)
        retriever, methods = _loaded(run.path, self.reader)
        examples = limited(run.examples(self.split), self.limit)
        for asked in questions:
            budget, name = budget_at(asked, retriever.budget), asked.get("method", "clause")
            summary = evaluate(
                methods.get(name, budget), retriever.reader, examples, budget, name != "clause"
            ).summary()
            summary.pop("groups", None)
            # A cap is called cap_tokens here, to leave `tokens` for what was spent.
            axes = {f"cap_{k}" if k in summary else k: v for k, v in (training | asked).items()}
            write_json(self._result_path(training, asked), axes | summary | {"run": str(run.path)})
        return summary

    def _trained(self, training: Point) -> Run:
        base, path = Run(self.base), self.out / "runs" / _key(training)
        if not path.exists():
            splits = base.examples("train"), base.examples("validation"), base.examples("test")
            # A trial holds one core, and could wait for ever for more.
            settings = replace(settings_at(training, base.settings), runners=0, learners=0, gpus=None)
            Run.create(path, Dataset(base.dataset, base.graph, *splits, claims=settings.claims), settings)
        train(Run(path))
        return Run(path)


def _key(point: Point) -> str:
    return digest([json.dumps(point, sort_keys=True)])


@lru_cache(maxsize=1)
def _loaded(path: Path, reader: str | None) -> tuple[Retriever, Methods]:
    retriever = Retriever(path, reader=reader)
    return retriever, Methods(retriever)


def _trial(config: dict[str, int], sweep: Sweep, trials: list[tuple[Point, list[Point]]]) -> dict[str, Any]:
    return sweep.run_trial(*trials[config["trial"]])
