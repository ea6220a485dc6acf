import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_markup_in_names_as_text(cli, world_run, tmp_path):
    (tmp_path / "graph.tsv").write_text(f"Peru\tcapital\t{MARKUP}\nPeru\tcurrency\tSol\n")
    question = "what is the capital of [Peru] <b>"
    assert cli("ask", world_run, question, "--graph", tmp_path / "graph.tsv", "--html", tmp_path / "page.html")[0] == 0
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
