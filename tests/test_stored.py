"""What earlier releases stored still opens. `stored/run-1` was written in format 1, and must never be written again."""

from pathlib import Path

from clause_env import Costs
from clause_rllib import Retriever
from tests.support import FILMS

STORED = Path(__file__).parent / "stored"


def test_a_run_and_its_graph_of_format_1_open_whole():
    retriever = Retriever(STORED / "run-1")
    graph = retriever.run.graph
    assert {(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist()} == set(
        FILMS
    )
    assert retriever.budget.prices == Costs(0.001, 0, 0)
    for question, gold, _ in retriever.run.examples("test"):
        assert tuple(retriever.answer(question.text).answers) == gold.answers
    assert retriever.answer("who directed [Heat]").costs == Costs(1, 1, 7)
