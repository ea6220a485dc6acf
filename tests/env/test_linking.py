import igraph
import numpy as np
import pytest

from clause_env import ClauseError
from clause_env.data.questions import Question
from clause_env.graph.build import GraphSource, write_graph
from clause_env.importing.loading import load_graph
from clause_env.rules.moves import Verb
from tests.support import act, hop, link, passage_graph, refine, start

NAMES = [
    "Wind_Turbines", "São Paulo", "Portland, Maine", "Portland", "北京大学", "Лев Толстой", 'The "Best" Man',
    "NA", "007", "7", "film", "Time", "Airplane!", "Battery", "Mercury (planet)", "Schwarzenegger",
    "United States of America", "ginger rogers", "Ginger Rogers", "C++", "C#", "C", "-5", "5",
    "Łódź", "Hero", "TV", "SolarPanel", "AB-100", "दाल", "Pump [v2]", "Mexico", "Russia", "Apollo", "Google",
]  # fmt: skip


@pytest.fixture(scope="module")
def graph():
    return load_graph([(name, "made_by", f"maker {number}") for number, name in enumerate(NAMES)])


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("who makes a wind turbine?", "Wind_Turbines"),
        ("WHO MAKES WIND TURBINES", "Wind_Turbines"),
        ("who makes wind turbnies", "Wind_Turbines"),
        ("who makes batteries", "Battery"),
        ("who made sao paulo", "São Paulo"),
        ("who made Sa\u0303o Paulo", "São Paulo"),
        ("who made Portland, Maine?", "Portland, Maine"),
        ("who made Portland's harbour", "Portland"),
        ("谁创办了北京大学？", "北京大学"),
        ("кто такой лев толстой", "Лев Толстой"),
        ('who made The "Best" Man', 'The "Best" Man'),
        ("who made NA", "NA"),
        ("who made 007", "007"),
        ("who made the film Time", "Time"),
        ("at what time was the film Airplane! made", "Airplane!"),
        ("who made mercury", "Mercury (planet)"),
        ("who made Schwarzeneger", "Schwarzenegger"),
        ("who made [Schwarzeneger]", "Schwarzenegger"),
        ("who made [the United States]", "United States of America"),
        ("who made ginger rogers", "ginger rogers"),
        ("who made Ginger Rogers", "Ginger Rogers"),
        ("who made C++?", "C++"),
        ("who made c#?", "C#"),
        ("who made C?", "C"),
        ("who made -5", "-5"),
        ("who made Lodz", "Łódź"),
        ("who makes heroes", "Hero"),
        ("who makes TVs", "TV"),
        ("who makes solar panels", "SolarPanel"),
        ("who makes the AB100", "AB-100"),
        ("दाल किसने बनाई", "दाल"),
        ("who made Pump [v2]?", "Pump [v2]"),
        ("who made Mexico [1]?", "Mexico"),
        ("Who Is the Founder of Google?", "Google"),
        ("Who is the Official Maker of Google LLC?", "Google"),
        ("Time was made by whom?", "Time"),
    ],
)
def test_a_topic_is_found_however_it_is_written(graph, question, name):
    query = link(graph, question)
    assert [graph.name(anchor.node) for anchor in query.anchors if anchor.strong] == [name]
    assert query.wording.text.count("X") == 1


@pytest.mark.parametrize(
    "question",
    [
        "who made [Zanzibar]",
        "who made Zanzibar",
        "who made the film Zanzibar",
        "who made [008]",
        "who made New Mexico",
        "who made Apollo 13",
        "who made [Prussia]",
        "दिल किसने बनाई",
        "who made Google in Wakanda",
        "???",
    ],
)
def test_an_unknown_topic_is_not_replaced_by_a_guess(graph, question):
    assert link(graph, question).anchors == ()


def test_namesakes_are_all_started_from():
    source = igraph.Graph([(0, 2), (1, 3)], directed=True)
    source.vs["name"], source.es["relation"] = ["Paris", "Paris", "France", "Helen"], ["capital_of", "abducted"]
    episode = start(load_graph(source), "whom did Paris abduct")
    assert [len(anchor.nodes) for anchor in episode.query.anchors] == [2]
    hop(episode, "abducted")
    act(episode, "curator", Verb.SELECT)
    assert episode.context.path_ends() == ["Helen"]


def test_a_node_with_a_million_edges_is_barely_read(tmp_path):
    leaves = np.arange(1, 1_000_001)
    source = GraphSource(["Hub", *(f"leaf{i}" for i in leaves)], ["holds"], 0 * leaves, 0 * leaves, leaves)
    episode = start(write_graph(source, tmp_path / "graph"), "what does Hub hold, besides leaf77", {"edges": 10})
    hop(episode, "holds")
    assert len(episode.position.ends) == 10
    assert episode.frontier.inspected < 300


def test_documents_offer_retrieved_passages_when_no_title_is_named():
    graph = passage_graph()
    assert graph.name(link(graph, "which city lies on the Thames").anchors[0].node) == "London"


@pytest.mark.parametrize("text", ["", "  ", "x" * 2001, None])
def test_an_empty_or_endless_question_is_refused(text):
    with pytest.raises(ClauseError, match="a question"):
        Question(text)


def test_of_many_namesakes_the_one_next_to_the_other_topic_is_kept():
    source = igraph.Graph([(town, 12 + town) for town in range(12)], directed=True)
    source.vs["name"] = ["Springfield"] * 12 + [f"State{letter}" for letter in "abcdefghijk"] + ["Illinois"]
    assert any(11 in anchor.nodes for anchor in link(load_graph(source), "Springfield in Illinois").anchors)


def test_two_hubs_are_intersected_within_a_small_cap():
    triples = [t for i in range(1000) for t in ((f"c{i}", "country", "Brazil"), (f"d{i}", "zone", "Amazon"))]
    graph = load_graph([*triples, ("Manaus", "country", "Brazil"), ("Manaus", "zone", "Amazon")])
    episode = start(graph, "which cities in Brazil are in the zone Amazon", {"edges": 2})
    hop(episode, "~country", cut=1)
    refine(episode, "KeepLinked zone")
    assert list(map(graph.name, episode.position.ends)) == ["Manaus"]


def test_a_question_without_words_is_searched_without_error():
    assert len(link(passage_graph(), "👍").anchors) == 4


def test_common_names_in_lower_case_are_all_topics_where_they_have_types(world):
    assert len(link(world.graph, "which countries in europe border both france and germany").topics) == 3


@pytest.fixture(scope="module")
def office():
    people = ["Alice Silva", "Chen Nguyen", "Priya Nguyen", "Olu Okafor", "John Smith"]
    places = ["Berlin", "Virginia Beach", "United Kingdom", "Lagos", "Oslo"]
    rows = [(person, "located in", place) for person, place in zip(people, places, strict=True)]
    return load_graph([*rows, *((name, "uses", "Oslo") for name in ("Soylent Foods", "Hello Kitty", "Rekall"))])


@pytest.mark.parametrize(
    ("question", "names", "masked"),
    [
        ("Where is Okafor?", ["Olu Okafor"], "Where is X?"),
        ("where is okafor", ["Olu Okafor"], "where is X"),
        ("Okafor is where?", ["Olu Okafor"], "X is where?"),
        ("Is Smith in Oslo?", ["John Smith", "Oslo"], "Is X in X?"),
        ("What does Soylent use?", ["Soylent Foods"], "What does X use?"),
        ("Who is in the UK?", ["United Kingdom"], "Who is in the X?"),
        ("Hi Odalys, who is in Berlin? Answer in JSON. Thanks, Wanjiru", ["Berlin"], "who is in X?"),
        ("Hello Kitty: what does it use?", ["Hello Kitty"], "X: what does it use?"),
    ],
)
def test_a_short_form_stands_for_its_name_and_the_framing_is_left_out(office, question, names, masked):
    query = link(office, question)
    assert (sorted(office.name(anchor.node) for anchor in query.anchors), query.wording.text) == (names, masked)


@pytest.mark.parametrize("name", ["Nguyen", "Alice Nguyen", "Virginia", "Wakanda"])
def test_a_name_that_is_unknown_or_could_be_several_stays_unknown(office, name):
    assert link(office, f"Where is {name} located?").unknown == (name,)


def test_any_number_of_namesakes_is_found():
    source = igraph.Graph([(node, 300) for node in range(300)], directed=True)
    source.vs["name"] = ["Springfield"] * 300 + ["Ohio"]
    assert len(link(load_graph(source), "where is Springfield").anchors[0].nodes) == 300
