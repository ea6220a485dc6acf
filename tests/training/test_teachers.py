import numpy as np

from clause_env.data.questions import Gold
from clause_env.importing.loading import load_graph
from clause_env.linking.linker import Linker
from clause_env.rules.paths import Shape
from clause_env.text.encoder import get_encoder
from clause_rllib.settings import Settings
from clause_rllib.training.augmentation import augmented
from clause_rllib.training.plans import find_plans, search
from clause_rllib.training.warm_start import demonstrate
from tests.support import example, film_graph, link, passage_graph, workload_of


def test_questions_of_one_wording_outvote_a_path_that_fits_by_chance():
    graph = load_graph([("A", "wrote", "x"), ("A", "directed", "x"), ("B", "wrote", "y"), ("B", "directed", "z")])
    plans = find_plans(
        workload_of(graph, [example("what did [A] make", "x"), example("what did [B] make", "z")]), [0, 1]
    )
    assert [graph.relation_name(plan.route[1][0]) for plan in plans[0]] == ["directed"]


def test_the_answers_decide_whether_a_path_returns_through_its_topic():
    questions = [
        example("other films by the maker of [Heat]", "Collateral"),
        example("all films by the maker of [Heat]", "Collateral", "Heat"),
    ]
    plans = find_plans(workload_of(film_graph(), questions), [0, 1])
    assert [plans[question][0].route[-1][1] for question in (0, 1)] == [Shape.ONWARD, Shape.RETURNING]


def test_teachers_earn_the_full_reward_unless_they_slip():
    support = (("Analytical Engine", 1), ("Charles Babbage", 2))
    for graph, asked in (
        (film_graph(), example("which films of [Michael Mann] starred [Tom Cruise]", "Collateral")),
        (film_graph(), example("who paid for [Heat]")),
        (passage_graph(), example("Where was the designer of the Analytical Engine born?", "London", support=support)),
    ):
        lessons = demonstrate(workload_of(graph, [asked] * 10), Settings(varied_share=0), np.random.default_rng(0))
        assert np.median(lessons.rewards) == 1


def test_a_longer_path_wins_a_tie_only_where_its_length_fits_nearly_all_questions():
    graph = load_graph([("A", "spouse", "B"), ("B", "spouse", "A"), ("A", "job", "cook"), ("B", "job", "vet")])
    tied = example("the job of the partner of the partner of [A]", "cook")
    chain = load_graph(
        [("A", "spouse", "B"), ("B", "spouse", "A"), ("A", "job", "cook"), ("B", "son", "C"), ("C", "job", "vet")]
    )
    long_ones = [tied, example("the job of the son of the partner of [A]", "vet")]
    mixed = [tied, example("the job of the partner of [A]", "vet")]
    hops = [
        len(find_plans(workload_of(g, qs), [0, 1])[0][0].route) - 1 for g, qs in ((chain, long_ones), (graph, mixed))
    ]
    assert hops == [3, 1]


def test_dead_ends_ask_real_wordings_of_topics_that_lack_the_relation():
    examples = [
        example("which language is [Top Gun] in", "English"),
        example("who starred in [Collateral]", "Tom Cruise"),
    ]
    graph = film_graph()
    workload = augmented(workload_of(graph, examples), Linker(graph, get_encoder()), examples)
    ((index, plan),) = workload.dead_ends.items()
    assert (workload.queries[index].wording.text, graph.name(plan.anchor)) == ("which language is X in", "Collateral")
    assert workload.golds[index].answers == ()


def test_a_known_path_beats_a_shorter_one_with_the_same_answers():
    graph = load_graph(
        [("Peru", "borders", "Chile"), ("Peru", "language", "Spanish"), ("Chile", "language", "Spanish")]
    )
    query = link(graph, "the languages of the neighbours of [Peru]")
    (plan,) = search(graph, query, Gold(("Spanish",), relations=("borders", "language")))
    assert [graph.relation_name(relation) for relation, _ in plan.route[1:]] == ["borders", "language"]
