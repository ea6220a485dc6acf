"""`--resume` on a run whose files were lost or damaged."""

import shutil
from dataclasses import replace

import pytest

from clause_env import Budget, ClauseError, Costs
from clause_rllib import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.training.loop import train
from tests.training.processes import SMALL, films, small_run

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture(scope="module")
def finished(tmp_path_factory, ray):
    run = small_run(tmp_path_factory.mktemp("finished") / "run", iterations=2)
    train(run)
    return run


@pytest.fixture
def run(finished, tmp_path):
    return Run(shutil.copytree(finished.path, tmp_path / "run"))


def zeroed(content, start):
    return content[:start] + bytes(4096) + content[start + 4096 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "no checkpoint.safetensors"),
        (lambda path: path.write_bytes(zeroed(path.read_bytes(), 500_000)), "damaged"),
        (lambda path: path.write_bytes(zeroed(path.read_bytes(), 0)), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
    ],
)
def test_without_a_sound_checkpoint_nothing_is_trained_and_the_policy_is_kept(run, finished, damage, message):
    damage(run.checkpoint_path)
    with pytest.raises(ClauseError, match=message):
        train(run)
    assert run.policy_path.read_bytes() == finished.policy_path.read_bytes()


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk")])
def test_a_lost_policy_is_restored(run, finished, damage):
    damage(run.policy_path)
    train(run)
    assert run.policy_path.read_bytes() == finished.policy_path.read_bytes()


def test_a_pickle_in_place_of_the_checkpoint_is_not_run(run, tmp_path):
    run.checkpoint_path.write_bytes(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode())
    with pytest.raises(ClauseError, match="damaged"):
        train(run)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("garbage", [b"\xff\xfe junk\n", b"[]\n", b'{"iteration": null}\n'])
def test_garbage_in_the_history_is_one_error(run, garbage):
    history = run.path / "history.jsonl"
    history.write_bytes(garbage + history.read_bytes())
    with pytest.raises(ClauseError, match=r"history\.jsonl, line 1"):
        train(run)


def test_a_warm_start_that_is_kept_gets_prices_that_meet_the_targets(tmp_path):
    settings = replace(SMALL, iterations=0, warm_start=400, warm_start_epochs=60, targets=Costs(1.5, 9, 99))
    run = Run.create(tmp_path / "run", films(), settings)
    train(run)
    retriever, questions = Retriever(run), [example.question for example in films().train]
    free, priced = (sum(e.costs.edges for e in retriever.play(questions, b)) / 2 for b in (Budget(), retriever.budget))
    assert priced <= 1.5 < free
