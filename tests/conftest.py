import os
import tempfile

import pytest
from hypothesis import settings

from clause_rllib.launcher import prepare_environment

prepare_environment()
_cache = tempfile.TemporaryDirectory(prefix="clause-tests-")
os.environ["CLAUSE_CACHE"] = _cache.name

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def world():
    from clause_env.data.catalog import load_dataset

    return load_dataset("world")


@pytest.fixture(scope="session")
def world_training(tmp_path_factory):
    """A short `clause train` in a process of its own, with every address that it or its children used."""
    from tests.support import watched_cli

    path = tmp_path_factory.mktemp("runs") / "world"
    small = ["max_questions=2500", "warm_start=7000", "warm_start_epochs=4", "episodes_per_iteration=128"]
    options = [word for setting in small for word in ("--set", setting)]
    return path, watched_cli("train", "--out", path, "--iterations", 2, "--runners", 1, *options)


@pytest.fixture(scope="session")
def world_run(world_training):
    path, finished = world_training
    assert finished.returncode == 0, finished.stderr
    return path


@pytest.fixture(scope="session")
def retriever(world_run):
    from clause_rllib import Retriever

    return Retriever(world_run)


@pytest.fixture(scope="module")
def ray():
    from clause_rllib.launcher import ray_session

    with ray_session(cpus=4):
        yield


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit code, output and errors."""
    from clause_rllib.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run
