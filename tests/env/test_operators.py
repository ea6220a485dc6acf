"""Each operator as a move: what it answers, what it shows as proof, and what it costs."""

import pytest

from clause_env import load_graph
from clause_env.program.execution import answers
from clause_env.rules.moves import Verb
from clause_rllib import Status
from clause_rllib.answering.status import judge
from tests.support import act, link, refine, select, start, town_graph, walk


def played(question, *steps):
    return finish(start(town_graph(), question), steps)


def finish(episode, steps):
    for step in steps:
        if step.startswith(("Count", "Exists", "Aggregate")):
            act(episode, "curator", Verb.REPORT, step)
            return episode
        (walk if step.startswith(("Hop", "OfType", "Having", "Closure", "Overview", "Conn")) else refine)(episode, step)
    select(episode)
    return episode


NORWAY, TOWNS = "Hop ~country", "OfType (town)"


@pytest.mark.parametrize(
    ("question", "steps", "expected"),
    [
        ("which nations are there", ["OfType (nation)"], "Finland Iceland Norway Sweden"),
        ("what has a twin", ["Having twin"], "Bergen Lund Oslo"),
        ("the twins of Oslo, at any depth", ["Closure twin"], "Lund Turku"),
        ("how are Oslo and Sweden related", ["Connection topic"], "Sweden"),
        ("towns in Sweden or Finland", ["Or topic", NORWAY], "Kiruna Lund Turku"),
        ("towns in Norway other than Oslo", [NORWAY, "ButNot topic"], "Alta Bergen"),
        ("towns in Norway with no twin", [NORWAY, "KeepHaving negated twin"], "Alta"),
        ("towns not in Norway", [TOWNS, "KeepLinked negated country"], "Kiruna Lund Turku"),
        ("towns of over 0.25 million people", [TOWNS, "KeepValue > literal population"], "Bergen Oslo"),
        ("towns of between 90,000 and 200,000 people", [TOWNS, "KeepValue = range population"], "Lund Turku"),
        ("towns founded in 1948", [TOWNS, "KeepValue = literal founded"], "Kiruna"),
        ("towns founded before 3 May 1070", [TOWNS, "KeepValue < literal founded"], "Bergen Lund Oslo"),
        ("towns with a larger population than Turku", [TOWNS, "KeepValue > topic population"], "Bergen Oslo"),
        ("towns of above average population", [TOWNS, "KeepValue > mean population"], "Bergen Oslo"),
        ("nations with at least 2 towns", ["OfType (nation)", "KeepDegree ≥ literal ~country"], "Norway Sweden"),
        ('towns with "ru" in their name', [TOWNS, "KeepText"], "Kiruna"),
        ("the smallest town", [TOWNS, "BestValue lowest population"], "Alta Kiruna"),
        ("the 2 largest towns", [TOWNS, "BestValue highest several population"], "Bergen Oslo"),
        ("the nation with the most towns", ["OfType (nation)", "BestDegree highest ~country"], "Norway"),
        ("how many towns are in Norway", [NORWAY, "Count"], "3"),
        ("the total population of all towns", [TOWNS, "Aggregate sum population"], "1325000"),
        ("is Oslo in the country Sweden", ["KeepLinked country", "Exists"], "no"),
    ],
)
def test_a_program_gives_its_answers_and_pays_for_its_proof(question, steps, expected):
    episode = played(question, *steps)
    graph, found = episode.rules.graph, episode.context.path_ends()
    assert sorted(found) == sorted(answers(graph, episode.program)) == expected.split()
    assert judge(episode, episode).status is Status.ANSWERED
    assert episode.costs.steps == sum(not step.startswith(("Count", "Exists", "Aggregate")) for step in steps)
    shown = {triple[:3] for piece in episode.context.evidence() for triple in piece.triples}
    assert shown <= {(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in episode.subgraph}
    assert len(episode.subgraph) == episode.costs.edges


def test_a_missing_edge_is_empty_though_the_other_way_has_one():
    episode = played("what is the twin of Turku", "Hop twin")
    assert (judge(episode, episode).status, episode.context.path_ends()) == (Status.EMPTY, [])


@pytest.mark.parametrize(
    ("question", "left_out"),
    [
        ("towns in Norway with the twin Lund", '"Lund"'),
        ("towns in Norway of over 50,000 people", '"50,000"'),
        ("towns that are not in Norway", "the negation"),
    ],
)
def test_a_program_that_ignores_part_of_the_question_gives_no_answer(question, left_out):
    episode = played(question, NORWAY)
    finding = judge(episode, episode)
    assert (finding.status, finding.context.text) == (Status.UNSURE, "") and left_out in finding.message


@pytest.mark.parametrize("last", ["Count", "BestValue lowest population", "Aggregate sum population"])
def test_what_rests_on_a_cut_set_is_never_exact(last):
    cut, whole = start(town_graph(), "towns in Norway"), played("towns in Norway", NORWAY, last)
    walk(cut, NORWAY, cut=2)
    finish(cut, [last])
    assert "not exact" in cut.context.text
    assert whole.context.exact and judge(cut, whole).status is Status.OVER_BUDGET


def test_the_papers_moves_alone_are_an_option():
    episode = start(town_graph(), "the largest town in Norway", operators=False)
    walk(episode, NORWAY)
    verbs = {choice.verb for agent in range(3) for choice in episode.choices_of(agent)}
    assert Verb.SELECT in verbs and not verbs & {Verb.REFINE, Verb.REPORT}


@pytest.mark.parametrize("written", ["1,200,000", "1200000", "1.2 million"])
def test_a_number_is_read_however_it_is_written(written):
    (constant,) = link(town_graph(), f"towns of over {written} people").constants
    assert constant.number == (1_200_000, 1_200_000)


def test_a_no_shows_the_values_that_it_rests_on():
    episode = played("is Oslo's population over 900,000", "KeepValue > literal population", "Exists")
    assert episode.context.path_ends() == ["no"] and episode.context.text.startswith("Oslo | population | 700,000")


def test_a_namesake_is_not_offered_the_relation_that_only_the_other_has():
    rows = [("Mexico", "borders", "Belize"), ("Mexico City", "type", "city"), ("Mexico", "type", "country")]
    rows += [(name, "population", "1") for name in ("Mexico", "Belize", "Mexico City")]
    frontier = start(load_graph(rows), "what borders Mexico").frontier
    assert [frontier.graph.name(trail.anchor.node) for trail in frontier.starts] == ["Mexico", "Mexico City"]
    assert 0 not in frontier.lacked(frontier.starts[1])
