"""Training survives, or stops cleanly, when processes die and writes fail."""

import json
import os
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
import torch

from clause_rllib import Retriever
from tests.support import FILMS
from tests.training.processes import (
    clause,
    finish,
    history,
    iteration,
    reach,
    resumed,
    small_run,
    survivors,
    wait_until,
)

ITERATIONS = 170
# Ends the process when a checkpoint, after the first, is half written.
DIE_WHILE_SAVING = """
import os, pathlib
write = pathlib.Path.write_bytes
def write_half(path, content):
    if path.name.endswith("checkpoint.safetensors") and path.with_name("checkpoint.safetensors").exists():
        write(path, content[: len(content) // 2])
        os.kill(os.getpid(), 9)
    return write(path, content)
pathlib.Path.write_bytes = write_half
"""


def logged(run):
    return [row | {"seconds": 0} for row in history(run)]


def test_a_run_stopped_in_every_way_ends_exactly_as_an_unbroken_one(tmp_path):
    quick = {"episodes_per_iteration": 8, "epochs": 1, "varied_share": 0, "trainer": "lc-mappo-pid"}
    whole, run = (small_run(tmp_path / name, iterations=ITERATIONS, **quick) for name in "ab")
    with resumed(whole) as unbroken:
        for stop, code in ((signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)):
            with resumed(run) as process:
                reach(process, run, max(iteration(run), 0) + 22)
                family = process.children(recursive=True)
                # Ctrl-C goes to the whole process group.
                (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
                returned, errors = finish(process)
            assert (returned, "Traceback" in errors) == (code, False), errors
            assert family and survivors(family) == []
        assert finish(unbroken)[0] == 0

    with resumed(run, prelude=DIE_WHILE_SAVING) as process:
        good = run.checkpoint_path.read_bytes()
        assert finish(process)[0] == -9
    assert run.checkpoint_path.read_bytes() == good and list(run.path.glob(".*.checkpoint.safetensors"))

    with resumed(run) as process:
        reach(process, run, iteration(run) + 1)
        # From now on no file may grow to a checkpoint's size, as on a disk that is nearly full.
        process.rlimit(resource.RLIMIT_FSIZE, (len(good) // 2,) * 2)
        returned, errors = finish(process)
    assert returned == 1 and "File too large" in errors and "--resume" in errors and "Traceback" not in errors

    with resumed(run) as process:
        returned, errors = finish(process)
    assert returned == 0 and "Continuing from iteration" in errors
    assert logged(run) == logged(whole) and iteration(run) == ITERATIONS
    assert run.policy_path.read_bytes() == whole.policy_path.read_bytes()
    assert not list(run.path.glob(".*.*"))


def test_training_goes_on_when_its_runner_is_killed(tmp_path):
    run = small_run(tmp_path / "run", iterations=100_000)

    def runners():
        return {child for child in process.children(recursive=True) if "BatchedEnvRunner" in " ".join(child.cmdline())}

    with resumed(run, "--runners", 1) as process:
        reach(process, run, 2)
        (first,) = runners()
        first.kill()
        reach(process, run, iteration(run) + 5)
        wait_until(lambda: runners() - {first})
        reach(process, run, iteration(run) + 5)
    assert all("loss/policy" in row for row in history(run) if "price/edges" in row)


def test_a_loss_that_is_not_finite_stops_training_and_spares_the_checkpoint(tmp_path):
    from clause_rllib.training.checkpoint import Checkpoint

    run = small_run(tmp_path / "run", iterations=30, learning_rate=1e30)
    with resumed(run) as process:
        returned, errors = finish(process)
    assert returned == 1 and "no longer finite" in errors and "Traceback" not in errors
    assert Checkpoint.load(run.checkpoint_path).algorithm["training_iteration"] == 0
    assert all(torch.isfinite(weight).all() for weight in Retriever(run).actors.parameters())


def test_two_runs_can_fill_one_cache_at_once(tmp_path):
    (tmp_path / "graph.tsv").write_text("\n".join(map("\t".join, FILMS)))
    asked = [{"question": f"what is [{head}] {relation}", "answers": [tail]} for head, relation, tail in FILMS]
    (tmp_path / "asked.jsonl").write_text("\n".join(map(json.dumps, asked)))
    small = [word for setting in ("augment=false", "warm_start=200", "runners=0") for word in ("--set", setting)]

    def train(name):
        options = ["--graph", tmp_path / "graph.tsv", "--iterations", 1, "--out", tmp_path / name, *small]
        return clause("train", *options, "--questions", tmp_path / "asked.jsonl", CLAUSE_CACHE=str(tmp_path / "cache"))

    with train("a") as first, train("b") as second:
        assert [finish(first)[0], finish(second)[0]] == [0, 0]
    assert len([path for path in (tmp_path / "cache/graphs").iterdir() if path.is_dir()]) == 1
    for file in (tmp_path / "cache").rglob("*.sqlite"):
        with closing(sqlite3.connect(file)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert (tmp_path / "a/policy.safetensors").read_bytes() == (tmp_path / "b/policy.safetensors").read_bytes()


def test_the_saved_policy_scores_exactly_what_it_scored_in_training(world_run, retriever):
    from clause_rllib.learning.validation import validate
    from clause_rllib.learning.workload import Workload

    run = retriever.run
    held_out = Workload.link(run.task(), run.examples("validation"))
    best = max(row.get("validation/score", -1) for row in history(run))
    assert validate(retriever.actors, retriever.budget.prices, held_out, run.settings)["score"] == pytest.approx(
        best, abs=0
    )
