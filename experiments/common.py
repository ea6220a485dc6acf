"""Shared runs, paired intervals, and where results go."""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from clause_env.budget import Overrides
from clause_env.data.catalog import load_dataset
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Example, limited
from clause_env.files import digest, source_digest
from clause_env.graph.store import Graph
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.scoring import Evaluation, clause_method, evaluate
from clause_rllib.settings import default_settings
from clause_rllib.training.loop import train

RESULTS = Path(__file__).parent / "results"
RUNS = Path(os.environ.get("CLAUSE_EXPERIMENT_RUNS", "runs/experiments"))
HOPS = ("1-hop", "2-hop", "3-hop")

dataset = cache(load_dataset)


def code_version() -> str:
    return source_digest("clause_env", "clause_rllib")[:10]


def trained(name: str, data: Callable[[], Dataset], **changes: Any) -> Run:
    """A run on this data with these settings. An earlier one is reused only if the code is the same too."""
    loaded = data()
    settings = default_settings(loaded, **changes)
    splits = (map(repr, split) for split in (loaded.train, loaded.validation, loaded.test))
    key = digest(chain([code_version(), repr(settings), loaded.graph.identity], *splits))
    path = RUNS / f"{name}-{key[:10]}"
    if not path.exists():
        Run.create(path, loaded, settings)
    if not (path / "finished").exists():
        train(Run(path))
        (path / "finished").touch()
    return Run(path)


@cache
def default_run(name: str) -> Run:
    """What `clause train NAME` trains."""
    return trained(name, lambda: dataset(name))


def history(run: Run) -> list[dict[str, float]]:
    return [json.loads(line) for line in (run.path / "history.jsonl").read_text().splitlines()]


def training_seconds(run: Run) -> int:
    return round(history(run)[-1]["seconds"])


def triples_of(graph: Graph) -> list[tuple[str, str, str]]:
    return [(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist()]


def per_hop(examples: Sequence[Example], count: int | None, hops: Sequence[str] = HOPS) -> list[Example]:
    return [example for hop in hops for example in limited([e for e in examples if e.group == hop], count)]


def scored(
    retriever: Retriever, examples: Sequence[Example], caps: Overrides = None, prices: Overrides = None
) -> Evaluation:
    return evaluate(clause_method(retriever), retriever.reader, examples, retriever.budget.override(caps, prices))


def by_hop(evaluation: Evaluation, column: str) -> str:
    present = [hop for hop in HOPS if hop in evaluation.groups]
    return " / ".join(f"{evaluation.columns[column][evaluation.groups == hop].mean():.1f}" for hop in present)


def difference(first: np.ndarray, second: np.ndarray) -> str:
    """mean(first - second) with a paired bootstrap 95% interval. Rows are seeds, if there are several."""
    gaps = np.atleast_2d(first) - np.atleast_2d(second)
    random, (seeds, questions) = np.random.default_rng(0), gaps.shape
    means = [
        gaps[random.integers(seeds, size=seeds)][:, random.integers(questions, size=questions)].mean()
        for _ in range(2000)
    ]
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{gaps.mean():+.1f} [{low:+.1f}, {high:+.1f}]"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def hardware() -> str:
    machine = f"{platform.machine()}, {os.cpu_count()} cores, {torch.get_num_threads()} used by torch"
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return f"{machine}, {device}"


def report(name: str, title: str, *sections: str, folder: Path = RESULTS, target: str | None = None) -> None:
    origin = f"Written by `make {target or name}` ({hardware()}), with source digest `{code_version()}`."
    text = "\n\n".join([f"# {title}", origin, *sections]) + "\n"
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
