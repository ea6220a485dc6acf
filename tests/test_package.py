import importlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from transformers import T5Config

from clause_env import ClauseError
from clause_env.text.tokenizer import get_token_counter
from tests.training.processes import clause

NO_CONNECTIONS = (
    "import os; sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(3))"
)
ROOT = Path(__file__).parents[1]
PACKAGES = ("clause_env", "clause_rllib")


def test_the_wheel_holds_both_packages_whole_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for package in (*PACKAGES, "examples"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {file.relative_to(source).as_posix() for p in PACKAGES for file in (source / p).rglob("*.*")}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
    assert {f"{package}/py.typed" for package in PACKAGES} <= wanted


def test_a_reader_answers_from_an_empty_model_cache_and_then_offline(world_run, tmp_path):
    def ask(prelude="", **environment):
        arguments = ("ask", world_run, "what is the capital of Peru?", "--reader", "hf:google/flan-t5-small")
        with clause(*arguments, prelude=prelude, HF_HOME=str(tmp_path), **environment) as process:
            out, errors = process.communicate(timeout=900)
        assert "Answer: Lima\n" in out, errors

    ask()
    ask(NO_CONNECTIONS, HF_HUB_OFFLINE="1")


def test_a_model_without_its_tokenizers_files_is_refused(tmp_path):
    T5Config().save_pretrained(tmp_path)
    with pytest.raises(ClauseError, match="cannot load the model"):
        get_token_counter(str(tmp_path))


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_can_be_imported(package):
    module = importlib.import_module(package)
    assert all(getattr(module, name) for name in module.__all__) and not hasattr(module, "nothing")
