import json
import re
import shlex
import sys
from pathlib import Path

import pettingzoo
import pytest

from clause_env import ENV_ID, ClauseError
from clause_env.data.catalog import load_dataset
from clause_env.readers import get_reader
from clause_env.rewards import get_reward
from clause_env.text.encoder import get_encoder
from tests.support import example, film_graph, workload_of

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("".join(re.findall("```python\n(.*?)```", PAGE, re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "mine.py"
    del sys.modules["mine"]
    get_encoder.cache_clear()


def test_the_documented_plugins_train_and_answer(mine, cli):
    train, ask = (shlex.split(line)[1:] for line in PAGE.splitlines() if line.startswith("clause "))
    assert cli(*train)[0] == 0
    assert json.loads(cli(*ask, "--json")[1])["answers"] == ["maker 1"]
    for name in ("LastLegal", "NamedHeads"):
        assert json.loads(cli("eval", "runs/parts", "--method", f"py:mine:{name}", "--json")[1])["edges"] > 0


def test_the_environment_takes_them_too(mine):
    env = pettingzoo.make("aec", ENV_ID, dataset="py:mine:parts", reward="py:mine:exact", encoder="py:mine:HashedWords")
    env.reset(seed=0)
    assert env.unwrapped.game.episode.query.wording.pooled.shape == (64,)


def test_an_edited_encoder_does_not_get_its_old_vectors(mine):
    assert get_encoder("py:mine:HashedWords").embed(["shelf"]).shape == (1, 64)
    mine.write_text(mine.read_text().replace("size=64", "size=8"))
    del sys.modules["mine"]
    get_encoder.cache_clear()
    assert get_encoder("py:mine:HashedWords").embed(["shelf"]).shape == (1, 8)


@pytest.mark.parametrize(
    ("load", "name", "message"),
    [
        (get_reader, "py:os:abort", "must be a subclass"),
        (get_reader, "py:clause_env.readers:Reader", "abstract method.*read"),
        (get_encoder, "py:no_such_module:Thing", "PYTHONPATH"),
        (get_reward, "py:math:pi", "must be a function"),
        (load_dataset, "py:builtins:dict", "must return"),
    ],
)
def test_a_wrong_name_gets_one_clear_error(load, name, message):
    with pytest.raises(ClauseError, match=message):
        load(name)


def test_a_reward_that_is_not_a_number_is_refused():
    from dataclasses import replace

    from clause_env import Budget

    workload = replace(
        workload_of(film_graph(), [example("who directed [Heat]", "x")]), reward=lambda *_: [float("nan")]
    )
    with pytest.raises(ClauseError, match="one finite number"):
        workload.rewards([0], workload.episodes([0], [Budget()]))
