"""Running a grid on Ray Tune. Every point's result is a file of its own, so running it again finishes what is left."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clause_env.errors import ClauseError
from clause_env.files import atomic_path, digest, read_json, write_json
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.baselines.tuning import check_method
from clause_rllib.evaluation.sweeping.grid import Trial, points, result_path, trials
from clause_rllib.evaluation.sweeping.plot import plot_frontier
from clause_rllib.launcher import ray_session
from clause_rllib.settings import PLACEMENT

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    """Variations on the run at `base`. Axes that are settings train new runs on its graph and questions."""

    base: Path
    out: Path
    split: str = "validation"
    limit: int | None = None
    reader: str | None = None
    address: str | None = None
    gpus: float = 0  # For each trial.

    def run(self, grid: Mapping[str, Sequence[Any]], metric: str = "em", cost: str = "tokens") -> pa.Table:
        """Write results.parquet and frontier.png in `out`, and return the results, with a row for each seed."""
        base = Run(self.base)
        planned = trials(grid, base.settings)
        if placed := [name for name in PLACEMENT if any(grid.get(name, ()))]:
            raise ClauseError(f"each trial has one core, and the GPUs of --gpus, so {placed[0]} cannot be an axis")
        for method in grid.get("method", ()):
            check_method(method)
        self._claim_folder(base)
        pending = [trial for trial in planned if not self._is_done(trial)]
        log.info("%d of %d trials to run.", len(pending), len(planned))
        if pending:
            self._tune(base, pending)
        table = pa.Table.from_pylist([read_json(result_path(self.out, point)) for point in points(grid)])
        with atomic_path(self.out / "results.parquet") as draft:
            pq.write_table(table, draft)
        plot_frontier(table.to_pylist(), metric, cost, self.out / "frontier.png")
        return table

    def _is_done(self, trial: Trial) -> bool:
        return all(result_path(self.out, point).exists() for point in trial.points)

    def _claim_folder(self, base: Run) -> None:
        policy = base.policy_path.read_bytes() if base.policy_path.exists() else b""
        identity: dict[str, Any] = {"split": self.split, "limit": self.limit, "reader": self.reader}
        identity["run"] = digest([policy, json.dumps(base.settings.to_json())])
        manifest = self.out / "sweep.json"
        if not manifest.exists() and not any(self.out.glob("*")):
            write_json(manifest, identity)
        if not manifest.exists() or read_json(manifest) != identity:
            raise ClauseError(f"{self.out} holds something other than this sweep; choose another --out")

    def _tune(self, base: Run, pending: list[Trial]) -> None:
        os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
        os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
        with ray_session(address=self.address):
            from ray import tune

            from clause_rllib.evaluation.sweeping.trial import TrialRunner
            from clause_rllib.rllib.placement import usable_resources
            from clause_rllib.rllib.shipment import Files

            if not 0 <= self.gpus <= (cards := usable_resources()["GPU"]):
                raise ClauseError(f"{self.gpus:g} GPUs were asked for, and Ray has {cards:g} that torch can use")
            runner = TrialRunner(Files(base.path.resolve()), self.out.resolve(), self.split, self.limit, self.reader)
            results = tune.Tuner(
                tune.with_resources(lambda config: runner(pending[config["trial"]]), {"cpu": 1, "gpu": self.gpus}),
                param_space={"trial": tune.grid_search(range(len(pending)))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(name="tune", storage_path=str(self.out.resolve()), verbose=0),
            ).fit()
        if results.errors:
            cause = getattr(results.errors[0], "cause", results.errors[0])
            raise ClauseError(f"{len(results.errors)} trials failed ({cause}); run the sweep again to retry them")
        if not all(map(self._is_done, pending)):
            raise ClauseError("the sweep was interrupted; run it again to finish it")
