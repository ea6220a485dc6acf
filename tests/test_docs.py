import re
import shlex
from pathlib import Path

import pytest

from clause_rllib.cli.arguments import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize(
    "code",
    [block for block in blocks("python") if "train(" not in block and "print(" in block],
    ids=lambda code: code[-40:],
)
def test_python_snippets_run_and_print(code, world_run, capsys):
    exec(code.replace("runs/world", str(world_run)), {})
    assert capsys.readouterr().out.strip() not in ("", "[]")


def test_commands_parse():
    commands = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    parsed = [build_parser().parse_args(words[1:]) for words in commands if words and words[0].endswith("clause")]
    assert {options.module for options in parsed} == {"train", "evaluate", "ask", "sweep"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
