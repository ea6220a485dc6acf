import pytest

from clause_env import Task, load_graph
from clause_env.answers.metrics import same_figures
from clause_env.data.questions import Question
from clause_env.graph.values import format_number
from clause_env.linking.amounts import amount_for
from clause_env.linking.constants import find_constants

FACTS = {
    "height": ("500 m", "3000 m"),
    "durationMinutes": ("30", "400"),
    "cost": ("1.684,7", "513,8"),
    "population": ("90000", "4000000"),
    "depth": ("40", "900"),
    "opened": ("6 June 1993", "1 May 2001"),
    "staffed": ("yes", "no"),
}


@pytest.fixture(scope="module")
def graph():
    return load_graph((name, r, v) for r, own in FACTS.items() for name, v in zip(("Alba", "Brenta"), own, strict=True))


@pytest.mark.parametrize(
    ("written", "relation", "span"),
    [
        ("between 50 and 60 million", "population", (50e6, 60e6)),
        ("between 500 and 2 million", "population", (500, 2e6)),
        ("over 5 000 000", "population", 5e6),
        ("over two hundred million", "population", 2e8),
        ("over twenty-five thousand", "population", 25e3),
        ("over one hundred and five", "population", 105),
        ("over a billion", "population", 1e9),
        ("over half a million", "population", 5e5),
        ("over 5m", "population", 5e6),
        ("over $5m", "depth", 5e6),
        ("over 30k", "population", 3e4),
        ("over 100m", "depth", 100),
        ("over 1000 m", "height", 1000),
        ("over 2 km", "height", 2000),
        ("between 1 and 2 km", "height", (1000, 2000)),
        ("over 2 hours", "durationMinutes", 120),
        ("over 2 kg", "height", None),
        ("at least 1.200", "cost", 1200),
        ("at least 1.200", "depth", 1.2),
        ("in the 1990s", "depth", (1990, 1999)),
    ],
)
def test_a_number_is_read_for_the_relation_that_it_is_compared_with(graph, written, relation, span):
    (found,) = find_constants(f"which are {written}?", None)
    span = span if isinstance(span, tuple) or not span else (span, span)
    assert amount_for(found.constant, graph, 2 * graph.relations.index(relation)) == span


@pytest.mark.parametrize("text", ["Which opened before 6 June 1993?", "Which have no height?", "deeper than 40"])
def test_a_value_of_the_graph_is_no_topic(graph, text):
    assert not Task(graph).linker.link([Question(text)])[0].anchors


def test_a_rank_is_a_part_of_the_question_that_no_program_accounts_for(graph):
    (query,) = Task(graph).linker.link([Question("Which is the second highest?")])
    assert [c.text for c in query.constants] == ["second"] and query.required_constants


def test_figures_are_written_plainly_and_compared_by_value():
    assert list(map(format_number, (1234567890126.25, 1 / 3, -0.0, 2e21))) == [
        "1234567890126.25", "0.3333333", "0", "2000000000000000000000",
    ]  # fmt: skip
    assert len(set(map(same_figures, ("14.619,9", "14619.9", "$14,619.90")))) == 1
    assert same_figures("52.6%") == "52.6" and same_figures("12 Monkeys") == "12 Monkeys"
