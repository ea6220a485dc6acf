"""A real cluster of two nodes on loopback, and what is asked of it."""

import socket
from dataclasses import replace

import psutil
import pyarrow.parquet as pq
import pytest

from clause_env import ClauseError
from clause_env.graph.store import Graph
from clause_rllib import Run
from clause_rllib.launcher import loopback_cluster
from clause_rllib.rllib.placement import place
from tests.training.processes import PATIENCE, SMALL, clause, finish, history, iteration, reach, resumed, small_run


def test_a_second_node_gets_its_own_graph_and_may_die(tmp_path, monkeypatch):
    run = small_run(tmp_path / "run", iterations=100_000)
    with loopback_cluster(cpus=0) as cluster:
        with monkeypatch.context() as other_machine:
            other_machine.setenv("CLAUSE_CACHE", str(tmp_path / "node"))
            other_machine.setenv("HF_HOME", str(tmp_path / "no-models"))
            other_machine.setenv("HF_HUB_OFFLINE", "1")
            node = cluster.add_node(num_cpus=2)
        with resumed(run, "--address", cluster.address, "--runners", 2) as process:
            reach(process, run, 3)
            workers = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
            runners = [worker for worker in workers if "BatchedEnvRunner" in " ".join(worker.cmdline())]
            mapped = {m.path for runner in runners for m in runner.memory_maps() if m.path.endswith("edges.arrow")}
            (copy,) = [path.parent for path in (tmp_path / "node/shipped").glob("*/graph.json")]
            assert len(runners) == 2 and mapped == {str(copy / "edges.arrow")}
            assert Graph(copy).summary() == run.graph.summary()

            cluster.remove_node(node, allow_graceful=False)
            reach(process, run, iteration(run) + 10)
    assert all("loss/policy" in row for row in history(run) if "price/edges" in row)


def test_a_sweep_trains_on_another_node_and_brings_its_runs_and_results_home(tmp_path, monkeypatch):
    run = small_run(tmp_path / "run", iterations=1, minutes=1e-9)
    grid = ["trainer=fixed-penalty", "edge-price=0.01,0.2", "seed=0,1", "iterations=2"]
    with loopback_cluster(cpus=0) as cluster:
        with monkeypatch.context() as other_machine:
            other_machine.setenv("CLAUSE_CACHE", str(tmp_path / "node"))
            cluster.add_node(num_cpus=1)
        options = ["--address", cluster.address, "--out", tmp_path / "sweep", *(f"--grid={axis}" for axis in grid)]
        with clause("sweep", run.path, *options) as process:
            out, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    rows = pq.read_table(tmp_path / "sweep/results.parquet").to_pylist()
    assert [Run(row["run"]).settings.fixed_prices.edges for row in rows] == [0.01, 0.01, 0.2, 0.2]
    assert all(row["trained_iterations"] == 2 and row["kept_iteration"] in (0, 2) for row in rows)
    assert len(list((tmp_path / "node/trials").glob("*/run.json"))) == 4 and out.count("fixed-penalty") == 2


@pytest.mark.parametrize(("address", "message"), [("local", "HOST:PORT"), ("127.0.0.1:{}", "cannot reach")])
def test_a_wrong_address_is_refused_before_a_run_is_made(tmp_path, address, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with clause(
            "train", "--out", tmp_path / "run", "--address", address.format(closed.getsockname()[1])
        ) as process:
            code, errors = finish(process)
    assert code == 1 and message in errors and not (tmp_path / "run").exists()


def test_a_gpu_that_torch_cannot_use_is_left_alone(tmp_path):
    run = small_run(tmp_path / "run", iterations=2, learners=None)
    with loopback_cluster(cpus=2) as cluster:
        cluster.add_node(num_cpus=1, num_gpus=1)
        with resumed(run, "--address", cluster.address) as process:
            code, errors = finish(process)
    assert code == 0 and iteration(run) == 2, errors


OPEN = replace(SMALL, runners=None, learners=None, episodes_per_iteration=512)


@pytest.mark.parametrize(
    ("asked", "resources", "driver_has_gpu", "expected"),
    [
        ({}, {"CPU": 1}, False, (0, 0, 0)),
        ({}, {"CPU": 2}, False, (1, 0, 0)),
        ({}, {"CPU": 4}, False, (3, 0, 0)),
        ({}, {"CPU": 16, "GPU": 1}, True, (4, 0, 1)),
        ({}, {"CPU": 64, "GPU": 4}, False, (4, 1, 1)),
        ({"gpus": 0}, {"CPU": 64, "GPU": 4}, False, (4, 0, 0)),
        ({"learners": 2}, {"CPU": 4, "GPU": 1}, True, (2, 2, 0)),
        ({"learners": 4, "episodes_per_iteration": 8192}, {"CPU": 128, "GPU": 4}, False, (64, 4, 1)),
    ],
)
def test_the_defaults_fit_the_cluster(asked, resources, driver_has_gpu, expected):
    assert place(replace(OPEN, **asked), resources, driver_has_gpu) == expected


@pytest.mark.parametrize("asked", [{"runners": 3}, {"gpus": 1}, {"learners": 2, "gpus": 1}, {"runner_gpus": 1}])
def test_asking_for_more_than_there_is_is_refused(asked):
    with pytest.raises(ClauseError, match="were asked for"):
        place(replace(OPEN, **asked), {"CPU": 2}, False)
