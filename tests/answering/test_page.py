import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from clause_env import Task
from clause_env.importing.loading import load_graph
from clause_env.rules.moves import Verb
from clause_rllib.answering.results import Answer
from clause_rllib.answering.status import Finding, Status
from clause_rllib.serving.page import write_page
from tests.support import act, hop, start

MARKUP = '<img src=x onerror="document.title=1"><script>document.body.remove()</script></svg>$answer'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_ask_writes_the_page_of_its_answer(cli, world_run, tmp_path):
    assert cli("ask", world_run, "what is the capital of Peru?", "--html", tmp_path / "page.html")[0] == 0
    assert {"Lima", "answered", "Peru | capital | Lima"} <= set(Page((tmp_path / "page.html").read_text()).texts)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_markup_in_names_as_text(tmp_path):
    # Played by hand: what a briefly trained policy makes of so odd a question differs from one training to the next.
    episode = start(load_graph([("Peru", "capital", MARKUP)]), "what is the capital of [Peru] <b>")
    hop(episode, "capital")
    act(episode, "curator", Verb.SELECT)
    finding = Finding(episode, episode.context, Status.PARTIAL, MARKUP)
    write_page(tmp_path / "page.html", episode, Answer.from_reader(finding, Task(episode.rules.graph).linker, [MARKUP]))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "page.html").as_uri(),
    ]
    page = Page(subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout)
    assert {"svg", "path", "table"} <= page.tags and not {"img", "script", "b"} & page.tags
    assert {MARKUP, f"Peru | capital | {MARKUP}", "what is the capital of Peru <b>", "edges +1"} <= set(page.texts)
