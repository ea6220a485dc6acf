import math
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from clause_env import Budget, ClauseError
from clause_env.importing.loading import load_graph
from clause_env.rules.context import Sentence, Triple
from clause_env.rules.cuts import CUTS
from clause_env.rules.episode import Episode
from clause_env.rules.moves import NAVIGATOR, Verb
from clause_env.task import Task
from clause_env.text.tokenizer import get_token_counter
from tests.support import (
    FILMS,
    act,
    film_graph,
    hop,
    legal_actions,
    link,
    passage_graph,
    refine,
    select,
    start,
    town_graph,
)

PIECES = ["\n", " ", "\t", "\x1c", "\xa0", "a", "é", "'s", "7", ".", " |", "<|endoftext|>"]
AWKWARD = ["Jr.", "(1973)", "a;b", "東京", "  two  spaces", "new\nline", '"quoted"', "Ünï-cödé!", "$", "x" * 80]


def test_a_fan_costs_each_edge_one_step_and_its_tokens():
    episode = start(film_graph(), "who starred in [Heat]")
    hop(episode, "starred")
    *_, tokens = select(episode)
    assert episode.context.text == "Heat | starred | Al Pacino; Robert De Niro; Val Kilmer"
    assert episode.costs == (3, 1, tokens)
    assert tokens == len(AutoTokenizer.from_pretrained("openai-community/gpt2").encode(episode.context.text))


def test_the_context_holds_the_whole_path_and_evidence_names_real_triples():
    episode = start(film_graph(), "who acted with [Val Kilmer]")
    hop(episode, "~starred")
    hop(episode, "starred")
    act(episode, "curator", Verb.SELECT, where=lambda choice: choice.trail is episode.position)
    assert episode.context.path_ends() == ["Al Pacino", "Robert De Niro", "Tom Cruise"]
    assert episode.context.text.split("\n")[0] == "Heat; Top Gun | starred | Val Kilmer"
    evidence = episode.context.evidence()
    assert evidence[2].triples == (
        Triple("Top Gun", "starred", "Val Kilmer"),
        Triple("Top Gun", "starred", "Tom Cruise"),
    )
    assert all(triple[:3] in FILMS for piece in evidence for triple in piece.triples)


def test_a_path_may_return_through_its_topic_and_known_edges_are_free():
    episode = start(film_graph(), "which films are by the director of [Heat]")
    hop(episode, "directed_by")
    hop(episode, "returning ~directed_by")
    assert [episode.rules.graph.name(end) for end in episode.position.ends] == ["Heat", "Collateral"]
    assert episode.costs.edges == 2


def test_a_narrow_cut_keeps_the_target_that_leads_on_to_what_is_asked():
    episode = start(film_graph(), "which language are the films of [Val Kilmer] in")
    hop(episode, "~starred", cut=1)
    assert [episode.rules.graph.name(end) for end in episode.position.ends] == ["Top Gun"]


def test_deleting_is_paid_for_and_takes_the_hop_away():
    episode = start(film_graph(), "who starred in [Heat]")
    act(episode, "architect", Verb.ADD, "Hop starred")
    assert act(episode, "architect", Verb.DELETE) == (3, 0, 0)
    assert episode.costs.edges == 6
    assert not episode.subgraph
    assert Verb.CONTINUE not in [choice.verb for choice in episode.choices_of(1)]


def test_backtracking_costs_a_step_and_keeps_the_pool():
    episode = start(film_graph(), "who acted with [Val Kilmer]")
    hop(episode, "~starred")
    hop(episode, "starred")
    act(episode, "navigator", Verb.BACKTRACK)
    assert (episode.position.hops, episode.costs.steps, len(episode.pool)) == (1, 3, 2)


def test_paths_end_at_four_hops():
    episode = start(load_graph([(f"n{i}", "next", f"n{i + 1}") for i in range(8)]), "what follows [n0]")
    for _ in range(4):
        hop(episode, "next")
    assert not [
        choice for choice in episode.choices_of(0) if choice.verb is Verb.ADD and choice.trail is episode.position
    ]


def test_two_topics_can_be_intersected():
    episode = start(film_graph(), "which films of [Michael Mann] starred [Tom Cruise]")
    hop(episode, "~directed_by")
    refine(episode, "KeepLinked starred")
    act(episode, "curator", Verb.SELECT, where=lambda choice: choice.trail is episode.position)
    assert episode.context.path_ends() == ["Collateral"]
    assert episode.context.text == "Collateral | directed by | Michael Mann\nCollateral | starred | Tom Cruise"


def test_spending_the_edge_cap_does_not_prevent_curation():
    episode = start(film_graph(), "who starred in [Heat]", {"edges": 2})
    hop(episode, "starred")
    act(episode, "curator", Verb.SELECT)
    assert len(episode.context.path_ends()) == episode.costs.edges == 2


def test_only_walked_edges_reach_the_pool():
    episode = start(film_graph(), "who starred in [Heat]")
    act(episode, "architect", Verb.ADD, "Hop starred")
    assert len(episode.choices_of(2)) == 1


def test_three_passes_terminate_and_the_turn_limit_truncates():
    passing = start(film_graph(), "who starred in [Heat]")
    hop(passing, "starred")
    for _ in range(3):
        assert not passing.done
        passing.step(0)
    assert (passing.terminated, passing.truncated) == (True, False)
    limited = start(film_graph(), "who starred in [Heat]", max_turns=2)
    hop(limited, "starred")
    assert (limited.terminated, limited.truncated) == (False, True)


@pytest.mark.parametrize(("cap", "must_pick"), [(512, True), (2, False)])
def test_a_minimum_of_picks_never_overrides_the_cap(cap, must_pick):
    episode = start(film_graph(), "who starred in [Heat]", {"tokens": cap}, min_picks=2)
    hop(episode, "starred")
    assert (0 not in legal_actions(episode)) == must_pick


def test_sentences_are_shown_under_their_title_with_their_own_numbers():
    episode = start(passage_graph(), "When was Charles Babbage born?")
    graph = episode.rules.graph
    act(episode, "architect", Verb.ADD, where=lambda choice: graph.name(choice.trail.anchor.node) == "Charles Babbage")
    act(episode, "navigator", Verb.CONTINUE)
    act(episode, "curator", Verb.SELECT, where=lambda choice: graph.position(choice.subject) == 2)
    assert episode.context.text == "Charles Babbage: He was born in London in 1791."
    assert episode.context.evidence()[0].sentence == Sentence("Charles Babbage", 2, "He was born in London in 1791.")


@pytest.mark.parametrize("action", [-1, 9, 99 * CUTS])
def test_an_illegal_action_is_refused_and_changes_nothing(action):
    episode = start(film_graph(), "who starred in [Heat]")
    with pytest.raises(ClauseError, match="not legal for the architect"):
        episode.step(action)
    assert not episode.moves


@pytest.mark.parametrize(
    "bad",
    [
        {"caps": {"edges": -1}},
        {"caps": {"steps": 1.5}},
        {"caps": {"words": 3}},
        {"prices": {"tokens": -0.1}},
        {"prices": {"edges": math.nan}},
    ],
)
def test_a_bad_budget_is_refused(bad):
    with pytest.raises(ClauseError, match="must be"):
        Budget().override(**bad)


@pytest.fixture(scope="module")
def boards():
    chance = random.Random(0)
    names = ["start", "other", *AWKWARD]
    awkward = load_graph(
        [(chance.choice(names), chance.choice(["r_one", "rTwo"]), chance.choice(names)) for _ in range(60)]
    )
    asked = [
        (awkward, "what joins [start] and [other]"),
        (town_graph(), "which towns not in [Norway] or [Sweden] have a population over 5 and an 'o' in their name"),
        (passage_graph(), "Where was the Analytical Engine's designer born?"),
    ]
    return [(graph, link(graph, text)) for graph, text in asked]


@pytest.mark.parametrize(
    "tokenizer", ["openai-community/gpt2", "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
@given(
    board=st.integers(0, 2),
    edges=st.integers(0, 30),
    steps=st.integers(0, 8),
    tokens=st.integers(0, 120),
    seed=st.integers(),
)
def test_no_policy_exceeds_a_cap_and_costs_are_exact(boards, tokenizer, board, edges, steps, tokens, seed):
    (graph, query), counter, chance = boards[board], get_token_counter(tokenizer), random.Random(seed)
    episode = Episode(
        replace(Task(graph).rules, counter=counter),
        query,
        Budget().override({"edges": edges, "steps": steps, "tokens": tokens}),
    )
    while not episode.done:
        episode.step(chance.choice(legal_actions(episode)))
        assert all(0 <= cost <= cap for cost, cap in zip(episode.costs, (edges, steps, tokens), strict=True))
    assert episode.costs.tokens == counter.count(episode.context.text)
    assert len(episode.subgraph) <= episode.costs.edges
    assert episode.costs.steps == sum(
        move.agent == NAVIGATOR and move.choice.verb is not Verb.STOP for move in episode.moves
    )


@pytest.fixture(scope="module")
def gpt2():
    return AutoTokenizer.from_pretrained("openai-community/gpt2")


@settings(max_examples=1000)
@given(pieces=st.lists(st.sampled_from(PIECES)))
def test_counting_word_by_word_gives_the_count_of_the_whole_text(gpt2, pieces):
    counter, text = get_token_counter(), "".join(pieces)
    assert counter.count(text) == counter.count_piece(text) == len(gpt2.encode(text))
