import io
import re
import shlex
import shutil
from pathlib import Path

import pytest

from clause_rllib.answering.run import Run
from clause_rllib.cli.arguments import parse
from tests.support import FILMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


LINES = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
COMMANDS = [words[1:] for words in LINES if words and words[0] == "clause"]
# These need a data set, a cluster or a server, and so are only parsed. test_plugins.py runs those of extending.md.
NEEDS_MORE = re.compile("metaqa|hotpotqa|py:mine|runs/parts")
QUICK = {"iterations": 1, "warm_start": 0, "augment": False, "max_questions": 20, "episodes_per_iteration": 16}


@pytest.fixture
def folder(tmp_path, monkeypatch, world_run):
    """Where the manual's paths exist."""
    monkeypatch.chdir(tmp_path)
    for name in ("world", "mine"):
        shutil.copytree(world_run, Path("runs", name))
    for name in ("graph.csv", "my-graph.csv", "updated.csv"):
        Path(name).write_text("\n".join(map(",".join, FILMS)))


@pytest.mark.parametrize(
    "code", [b for b in blocks("python") if "print(" in b and "build_algo" not in b], ids=lambda code: code[-40:]
)
def test_python_snippets_run_and_print(code, folder, capsys):
    exec(code, {})
    assert capsys.readouterr().out.strip() not in ("", "[]")


def test_the_training_snippet_leaves_a_policy(folder, ray):
    (code,) = [block for block in blocks("python") if "train(Run" in block]
    shutil.rmtree("runs/mine")
    exec(code.replace("iterations=20", f"**{QUICK}"), {})
    assert Run("runs/mine").load_policy()


def test_the_rllib_snippet_leaves_a_run_that_answers(folder, ray, cli):
    (code,) = [block for block in blocks("python") if "build_algo" in block]
    quick = {name: value for name, value in QUICK.items() if name != "iterations"}
    exec(code.replace(".build_algo()", f".training(**{quick}).evaluation(evaluation_duration=20).build_algo()"), {})
    assert cli("ask", "runs/from-rllib", "what is the capital of Peru?")[0] == 0


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_commands_run(words, folder, ray, cli, monkeypatch):
    parse(words)
    if NEEDS_MORE.search(" ".join(words)):
        return
    if words[0] in ("train", "sweep"):
        option = "--set" if words[0] == "train" else "--grid"
        words = [*words, *(word for name, value in QUICK.items() for word in (option, f"{name}={value}"))]
        words += ["--limit", "5"] * (words[0] == "sweep")
        shutil.rmtree("runs/mine")
    monkeypatch.setattr("sys.stdin", io.StringIO("what is the capital of Peru?\n"))
    monkeypatch.setattr("clause_env.data.own._GENERATED_FOR_TRIPLES", 200)
    code, out, errors = cli(*words)
    assert code == 0 and out, errors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
