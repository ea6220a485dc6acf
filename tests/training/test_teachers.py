import random

import numpy as np

from clause_env import Task
from clause_env.data.questions import Example, Gold, Question
from clause_env.importing.loading import load_graph
from clause_rllib.learning.augmentation import augmented
from clause_rllib.learning.demonstration import demonstrate
from clause_rllib.learning.nesting import nested
from clause_rllib.learning.plans import find_plans
from clause_rllib.learning.rewording import _with_slips
from clause_rllib.settings import Settings
from tests.support import example, film_graph, passage_graph, town_graph, workload_of


def labels(graph, plan):
    return [step.label(graph) for step in plan.steps]


def test_questions_of_one_wording_outvote_a_path_that_fits_by_chance():
    graph = load_graph([("A", "wrote", "x"), ("A", "directed", "x"), ("B", "wrote", "y"), ("B", "directed", "z")])
    plans = find_plans(
        workload_of(graph, [example("what did [A] make", "x"), example("what did [B] make", "z")]), [0, 1]
    )
    assert [labels(graph, plan) for plan in plans[0]] == [["Hop directed"]]


def test_the_answers_decide_whether_a_path_returns_through_its_topic():
    questions = [
        example("other films by the maker of [Heat]", "Collateral"),
        example("all films by the maker of [Heat]", "Collateral", "Heat"),
    ]
    plans = find_plans(workload_of(film_graph(), questions), [0, 1])
    assert [plans[question][0].program.returning for question in (0, 1)] == [False, True]


def test_teachers_earn_the_full_reward_unless_they_slip():
    support = (("Analytical Engine", 1), ("Charles Babbage", 2))
    for graph, asked in (
        (film_graph(), example("which films of [Michael Mann] starred [Tom Cruise]", "Collateral")),
        (film_graph(), example("who paid for [Heat]")),
        (passage_graph(), example("Where was the designer of the Analytical Engine born?", "London", support=support)),
    ):
        lessons = demonstrate(workload_of(graph, [asked] * 10), Settings(varied_share=0))
        assert np.median(lessons.rewards) == 1


def test_a_longer_path_wins_a_tie_only_where_its_length_fits_nearly_all_questions():
    graph = load_graph([("A", "spouse", "B"), ("B", "spouse", "A"), ("A", "job", "cook"), ("B", "job", "vet")])
    tied = example("the job of the partner of the partner of [A]", "cook")
    chain = load_graph(
        [("A", "spouse", "B"), ("B", "spouse", "A"), ("A", "job", "cook"), ("B", "son", "C"), ("C", "job", "vet")]
    )
    long_ones = [tied, example("the job of the son of the partner of [A]", "vet")]
    mixed = [tied, example("the job of the partner of [A]", "vet")]
    hops = [len(find_plans(workload_of(g, qs), [0, 1])[0][0].steps) for g, qs in ((chain, long_ones), (graph, mixed))]
    assert hops == [3, 1]


def test_dead_ends_ask_real_wordings_of_topics_that_lack_the_relation():
    examples = [
        example("which language is [Top Gun] in", "English"),
        example("who starred in [Collateral]", "Tom Cruise"),
    ]
    graph = film_graph()
    workload = augmented(workload_of(graph, examples), Task(graph).linker, examples, 10)
    dead_ends = {
        (workload.queries[index].wording.text, graph.name(plans[0].program.origin[0]))
        for index, plans in workload.plans.items()
        if not workload.golds[index].answers
    }
    assert dead_ends == {("which language is X in", "Collateral")}


def test_a_known_path_beats_a_shorter_one_with_the_same_answers():
    graph = load_graph(
        [("Peru", "borders", "Chile"), ("Peru", "language", "Spanish"), ("Chile", "language", "Spanish")]
    )
    asked = Example(
        Question("the languages of the neighbours of [Peru]"), Gold(("Spanish",), relations=("borders", "language"))
    )
    (plan,) = find_plans(workload_of(graph, [asked]), [0])[0]
    assert labels(graph, plan) == ["Hop borders", "Hop language"]


def test_a_program_that_uses_all_that_is_named_beats_a_shorter_one_with_the_same_answers():
    graph, asked = town_graph(), example("which towns in [Finland] have a population over 100,000", "Turku")
    plans = find_plans(workload_of(graph, [asked]), [0])[0]
    assert plans and all(plan.complete and plan.steps[-1].operator == "KeepValue" for plan in plans)


def test_a_small_number_is_trusted_only_with_more_than_a_lone_match():
    lone, second = (
        example("how many stations does [Norway] run", "3"),
        example("how many stations does [Sweden] run", "2"),
    )
    assert find_plans(workload_of(town_graph(), [lone]), [0])[0] == []
    assert find_plans(workload_of(town_graph(), [lone, second]), [0, 1])[0][0].steps[-1].operator == "Count"


def test_one_question_takes_the_place_of_anothers_topic():
    graph = town_graph()
    workload = workload_of(
        graph, [example("what is the twin of Oslo", "Lund"), example("what is the country of Alta", "Norway")]
    )
    made = {
        e.question.text: set(e.gold.answers) for e in nested(graph, workload.queries, find_plans(workload, [0, 1]), 9)
    }
    assert made["what is the country of the twin of Oslo"] == {"Sweden"}


def test_a_reworded_copy_keeps_the_words_that_decide_its_operators():
    synonyms, chance = {"above": ["below"], "lowest": ["highest"], "towns": ["cities"]}, random.Random(0)
    copies = [_with_slips("towns above 5 with the lowest area?", synonyms, ["x"], chance).split() for _ in range(100)]
    assert all({"above", "lowest"} <= set(copy) for copy in copies) and any("cities" in copy for copy in copies)
