"""A small run, trained by `clause train --resume` in a process that a test can disturb."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import psutil

from clause_env import Costs
from clause_rllib.answering.run import Run
from clause_rllib.settings import Settings
from tests.support import dataset, example, film_graph

SMALL = Settings(
    warm_start=0, augment=False, episodes_per_iteration=64, episodes_per_minibatch=16, minutes=60, runners=0, learners=0
)
PATIENCE = 180


def films():
    return dataset(
        film_graph(),
        [example("who starred in [Heat]", "Al Pacino", "Val Kilmer"), example("who directed [Heat]", "Michael Mann")],
    )


def small_run(path, **settings):
    return Run.create(path, films(), replace(SMALL, targets=Costs(1, 1, 1), **settings))


def small_config(data=None, **settings):
    from clause_rllib import LCMAPPOConfig

    config = LCMAPPOConfig().using(replace(SMALL, **{"targets": Costs(0.5, 1, 1), **settings}))
    return config.environment(env_config={"dataset": data or films()})


def history(run):
    path = run.path / "history.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def iteration(run):
    return max((row["iteration"] for row in history(run)), default=-1)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def clause(*arguments, prelude="", **environment):
    """The running command. `prelude` is Python to run first."""
    code = f"import sys\n{prelude}\nfrom clause_rllib.cli.main import main\nsys.exit(main())"
    process = psutil.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
            process.wait()


def resumed(run, *options, **keywords):
    return clause("train", "--resume", "--out", run.path, *options, **keywords)


def reach(process, run, wanted):
    wait_until(lambda: process.poll() is not None or iteration(run) >= wanted)
    assert process.poll() is None, process.communicate()[1]


def finish(process):
    errors = process.communicate(timeout=PATIENCE)[1]
    return process.returncode, errors


def survivors(processes):
    """Those that do not end by themselves."""

    def alive():
        return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    with contextlib.suppress(AssertionError, psutil.NoSuchProcess):
        wait_until(lambda: not alive())
    return alive()
