"""Generated graphs of 1, 10 and 100 million edges: importing, opening, training, answering and stepping."""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pettingzoo
import psutil

from benchmarks.common import Check, latencies, publish, rates, seconds
from benchmarks.environment import play_aec
from benchmarks.power_law import write_power_law
from clause_env import ENV_ID
from clause_env.generation.operators import generated_dataset
from clause_env.generation.questions import QuestionGenerator
from clause_env.graph.store import Graph
from clause_env.importing.loading import load_graph
from clause_env.linking.search import top
from clause_rllib import Retriever
from experiments.common import RUNS, dataset, table

MILLIONS, QUESTIONS, HUBS, TRIES = (1, 10, 100), 400, 100, 3
GIB = 1 << 30
# Sorting takes n log n, and larger tables of names miss the processor's cache more often.
LINEAR = 1.25


class Import(NamedTuple):
    store: Path
    seconds: float
    peak_gib: float
    added_gib: float  # Less what the process held before.


def in_new_process(function: Callable, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed_import(file: Path) -> Import:
    began, before = time.perf_counter(), psutil.Process().memory_info().rss
    store = load_graph(file).path
    # `getrusage` would report the parent's peak, if that was higher.
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return Import(store, time.perf_counter() - began, peak / GIB, (peak - before) / GIB)


def best_import(file: Path) -> Import:
    """Every size gets as many tries: one slow try at either would bend the ratio."""
    results: list[Import] = []
    for _ in range(TRIES):
        if results:
            shutil.rmtree(results[-1].store)
        results.append(in_new_process(timed_import, file))
    return min(results, key=lambda result: result.seconds)


def private_share(store: Path) -> float:
    """The memory of its own that a worker gains by opening the store and reading nodes all over it, over its size."""

    def private() -> int:
        memory = psutil.Process().memory_info()
        return memory.rss - memory.shared

    before, graph = private(), Graph(store)
    for node in range(0, graph.node_count, 16):
        list(graph.neighbours(node, graph.relations_at(node)[0]))
    return (private() - before) / sum(file.stat().st_size for file in graph.files)


def minutes_to_first_iteration(file: Path, run: Path) -> float:
    """Runs `clause train` to its end. Generating questions, embedding and the whole warm start come first."""
    began, history = time.perf_counter(), run / "history.jsonl"
    with subprocess.Popen(
        [Path(sys.executable).with_name("clause"), "train", "--graph", file, "--out", run]
    ) as process:
        while process.poll() is None and not (history.exists() and "loss/policy" in history.read_text()):
            time.sleep(0.5)
        minutes = (time.perf_counter() - began) / 60
    if process.returncode:
        sys.exit("training failed")
    return minutes


def largest_fan(graph: Graph, node: int) -> int:
    relations, degrees = graph.relation_degrees(node)
    return int(relations[degrees.argmax()])


def asker(run: Path, graph: Graph) -> Callable[[int], object]:
    """Asks generated questions, and a quarter as many about the largest hubs; half of those want the largest fan."""
    hubs = top(graph.degrees(), HUBS).tolist()
    made = QuestionGenerator(graph, seed=1).generate(QUESTIONS)
    made += QuestionGenerator(graph, topics=hubs, seed=1).generate(QUESTIONS // 8)
    texts = [generated.example.question.text for generated in made]
    texts += [
        f"which things have the {graph.relations[largest_fan(graph, hub) >> 1]} [{graph.name(hub)}]"
        for hub in hubs[: QUESTIONS // 8]
    ]
    random.Random(0).shuffle(texts)
    retriever = Retriever(run, graph=graph)
    return lambda at: retriever.answer(texts[at])


def measure(scratch: Path) -> bool:
    files = {millions: RUNS / "power-law" / f"{millions}m.parquet" for millions in MILLIONS}
    for millions, file in files.items():
        if not file.exists():
            in_new_process(write_power_law, file, millions * 10**6)
    small, middle, large = MILLIONS
    imports = {millions: best_import(file) for millions, file in files.items()}
    opening = {millions: seconds(partial(Graph, made.store)) for millions, made in imports.items()}
    graphs = {millions: Graph(made.store) for millions, made in imports.items()}
    first_iteration = minutes_to_first_iteration(files[large], scratch / "run")
    scores = json.loads((scratch / "run/test_scores.json").read_text())

    times = latencies({str(m): asker(scratch / "run", graph) for m, graph in graphs.items()}, QUESTIONS * 5 // 4)
    median, p99 = ({m: float(np.percentile(times[str(m)], rank)) for m in MILLIONS} for rank in (50, 99))
    played = {str(m): generated_dataset("scale", g, QUESTIONS) for m, g in graphs.items()} | {
        "metaqa": dataset("metaqa")
    }
    steps = rates({n: partial(play_aec, pettingzoo.make("aec", ENV_ID, dataset=d)) for n, d in played.items()}, 2)

    def growth(field: str) -> float:
        return getattr(imports[large], field) / getattr(imports[middle], field) * middle / large

    checks = [
        Check.at_most("Import of 100 million edges, minutes", imports[large].seconds / 60, 10),
        Check.at_most("Its peak memory, GiB", imports[large].peak_gib, 12),
        Check.at_most("Its time per edge, over that at 10 million", growth("seconds"), LINEAR),
        Check.at_most("Its memory per edge, over that at 10 million", growth("added_gib"), LINEAR),
        Check.at_most("Opening the store, seconds", opening[large], 2),
        Check.at_most(
            "A reading process's private memory, over the store's size",
            in_new_process(private_share, imports[large].store),
            0.05,
        ),
        Check.at_most("From the imported store to the first LC-MAPPO iteration, minutes", first_iteration, 10),
        Check.at_most("A warm question's median time, over that at 1 million", median[large] / median[small], 2),
        Check.at_most("Its p99, over that at 1 million", p99[large] / p99[small], 2),
        Check.at_least("AEC steps per second, over MetaQA's", steps[str(large)] / steps["metaqa"], 0.5),
    ]
    rows = [
        [
            m,
            f"{g.node_count:,}",
            f"{g.degrees().max():,}",
            *imports[m][1:3],
            1000 * opening[m],
            median[m],
            p99[m],
            f"{steps[str(m)]:,.0f}",
        ]
        for m, g in graphs.items()
    ]
    header = [
        "Million edges",
        "Nodes",
        "Largest degree",
        "Import, s",
        "Peak, GiB",
        "Open, ms",
        "Median, ms",
        "p99, ms",
        "Steps per second",
    ]
    return publish(
        "scale",
        "Large graphs",
        checks,
        f"Power-law graphs with 1,000 relations, starting from an empty cache. Each import is the best of {TRIES}. "
        "One run, trained on the largest, "
        f"answers {len(times[str(small)])} generated questions on each; a fifth are about the {HUBS} largest hubs, "
        "and half of those ask for the hub's largest fan. "
        f"That run scores EM {scores['em']} on its {scores['questions']:,} generated test questions. "
        f"MetaQA makes {steps['metaqa']:,.0f} steps per second.",
        table(header, rows),
        target="bench-scale",
    )


def run() -> bool:
    RUNS.mkdir(parents=True, exist_ok=True)
    dataset("metaqa")  # From the user's own folders, before the cache is swapped.
    with tempfile.TemporaryDirectory(dir=RUNS) as scratch:
        os.environ["CLAUSE_CACHE"] = str(Path(scratch, "cache").resolve())
        return measure(Path(scratch))
