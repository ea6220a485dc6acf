"""What earlier releases stored still opens. `stored/run-1` was written in format 1, and must never be written again."""

import shutil
from pathlib import Path

from clause_env import Costs
from clause_rllib import Retriever
from tests.support import FILMS

STORED = Path(__file__).parent / "stored"


def test_a_run_and_its_graph_of_format_1_open_whole(tmp_path, monkeypatch):
    path = shutil.copytree(STORED / "run-1", tmp_path / "run")
    before = {file: file.read_bytes() for file in path.rglob("*.*")}
    retriever = Retriever(path)
    graph = retriever.run.graph
    triples = {(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist()}
    assert triples == set(FILMS)
    for question, gold, _ in retriever.run.examples("test"):
        assert tuple(retriever.answer(question.text).answers) == gold.answers
    assert retriever.answer("who directed [Heat]").costs == Costs(1, 1, 7)
    assert all(file.read_bytes() == content for file, content in before.items())

    monkeypatch.setattr("subprocess.run", None)  # The policy is learned only once.
    assert Retriever(path).answer("who directed [Heat]").answers == ["Michael Mann"]
