"""Opening a run of format 1, whose policy knew other moves and other features."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from clause_env.data.dataset import Dataset, read_splits
from clause_env.errors import ClauseError
from clause_env.files import cache_dir, digest, file_digest
from clause_env.graph.store import Graph
from clause_rllib.answering.run import RUN_FORMAT, SCORES_FILE, Run
from clause_rllib.settings import Settings, default_settings

log = logging.getLogger(__name__)


def upgraded_run(path: Path, name: str, sample: str, settings: Settings) -> Path:
    """The folder of the run in today's format, which is trained from the run's own questions the first time.

    It lies inside `path` or, if that cannot be written, in the cache. No file of the old run is changed.
    """
    folder = path / f"format-{RUN_FORMAT}"
    if (folder / SCORES_FILE).exists():
        return folder
    if not os.access(path, os.W_OK):
        folder = (
            cache_dir()
            / "runs"
            / digest(map(file_digest, [path / "run.json", path / "train.jsonl", path / "graph/graph.json"]))
        )
        folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if not (folder / SCORES_FILE).exists():
            log.warning("%s is from an earlier release. Its policy is being learned again, once, in %s.", path, folder)
            if not folder.exists():
                _create(path, folder, name, sample, settings)
            _train(folder)
    return folder


def _create(old: Path, new: Path, name: str, sample: str, settings: Settings) -> None:
    dataset = Dataset(name, Graph(old / "graph"), *read_splits(old), settings.claims, sample)
    if settings.warm_start:
        # There are more moves to tell apart than the old settings allowed for.
        settings = replace(settings, warm_start=max(settings.warm_start, default_settings(dataset).warm_start))
    Run.create(new, dataset, replace(settings, runners=None, learners=None, gpus=None))


def _train(folder: Path) -> None:
    """In a process of its own, so that the program that opened the run never loads Ray."""
    command = [sys.executable, "-m", "clause_rllib.cli.main", "train", "--resume", "--out", str(folder)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)}
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=environment).returncode:
        raise ClauseError(f"training {folder} failed, for the reason above; it goes on when the run is next opened")
