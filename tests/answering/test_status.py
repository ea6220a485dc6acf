import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clause_env import Budget
from clause_env.importing.loading import load_graph
from clause_env.program.execution import answers
from clause_env.readers import CutAnswers, LanguageModel, Reader
from clause_env.readers.base import Reply
from clause_env.text.tokenizer import get_token_counter
from clause_rllib import Retriever, Status
from clause_rllib.answering.status import judge
from clause_rllib.integrations import langchain, llamaindex
from tests.support import film_graph, hop, refine, select, start

CHINA, PERU = "Which cities are in China?", "what is the capital of Peru?"
NO_CAPS = {"edges": None, "steps": None, "tokens": None}


def played(graph, question, hops, caps=None, cut=0):
    episode = start(graph, question, caps)
    for relation, *how in hops:
        hop(episode, relation, *how)
    select(episode, cut)
    return episode


def test_a_cut_list_gives_its_total_and_the_caps_that_make_it_whole(cli, retriever, world_run):
    reply = json.loads(cli("ask", world_run, CHINA, "--json")[1])
    shown = len(reply["answers"])
    assert (reply["status"], reply["total"]) == ("partial", 289) and reply["message"].startswith(f"{shown} of 289.")
    assert "edges from 256" in reply["message"] and "tokens from 512" in reply["message"]
    assert reply["context"].endswith(f"\n({shown} of 289 shown)")
    assert reply["costs"]["tokens"] == get_token_counter().count(reply["context"]) <= 512
    whole = retriever.answer(CHINA, caps=NO_CAPS)
    assert (whole.status, len(whole.answers), whole.total, whole.truncated) == (Status.ANSWERED, 289, None, False)


@pytest.mark.parametrize(
    ("question", "budget", "status", "message"),
    [
        (PERU, {}, "answered", ""),
        ("what is the capital of Narnia?", {}, "unknown_name", '"Narnia"'),
        ("what is the capital of [Narnia]?", {}, "unknown_name", '"Narnia"'),
        ("what is the capital of New Mexico?", {}, "unknown_name", '"New Mexico". Nearest: Mexico'),
        ("Who is the president of France?", {}, "unsure", "fit"),
        ("Who is the president of France?", {"caps": {"edges": 0}}, "unsure", "fit"),
        ("what is it?", {}, "unsure", "fit"),
        (PERU, {"caps": {"tokens": 2}}, "over_budget", "cap on tokens from 2"),
        (PERU, {"caps": {"steps": 0}}, "over_budget", "cap on steps from 0"),
        (PERU, {"prices": {"edges": 50}}, "over_budget", "price of edges"),
        (PERU, {"deadline": 0}, "over_budget", "deadline"),
    ],
)
def test_each_cause_has_its_own_status(retriever, question, budget, status, message):
    answer = retriever.answer(question, **budget)
    assert answer.status == status and message in answer.message
    assert bool(answer.answers) == (status == "answered") != bool(answer.message)


def test_a_rare_word_in_small_letters_is_the_unknown_name_if_nothing_was_found():
    episode = start(film_graph(), "who directed narnia?")
    while not episode.done:
        episode.step(0)
    assert judge(episode, episode)[2:] == (Status.UNKNOWN_NAME, 'The graph has no "narnia".', ("narnia",))


@settings(max_examples=300)
@given(
    index=st.integers(0, 400),
    caps=st.fixed_dictionaries(
        {}, optional={"edges": st.integers(0, 40), "steps": st.integers(0, 4), "tokens": st.integers(0, 120)}
    ),
    prices=st.fixed_dictionaries(
        {}, optional={"edges": st.floats(0, 0.2), "steps": st.floats(0, 0.6), "tokens": st.floats(0, 0.02)}
    ),
)
def test_no_list_that_the_budget_cut_short_is_answered(retriever, world, index, caps, prices):
    question = world.test[index].question
    answer = retriever.answer(question.text, caps=caps, prices=prices)
    assert answer.costs.tokens == get_token_counter().count(answer.context) <= caps.get("tokens", 512)
    assert bool(answer.answers) == answer.status.has_answers
    if answer.status in (Status.ANSWERED, Status.EMPTY):
        (finding,) = retriever.find([question], retriever.budget.override(caps, prices))
        assert sorted(answer.answers) == sorted(answers(world.graph, finding.episode.program))
    if answer.status is Status.PARTIAL:
        assert answer.context.endswith(f"({len(answer.answers)} of {answer.total} shown)")


def test_a_cut_on_the_way_counts_only_if_it_loses_answers():
    triples = [t for n in range(6) for t in (("Hub", "has", f"part{n}"), (f"part{n}", "made_in", "Oslo"))]
    graph = load_graph([*triples, *((f"part{n}", "colour", f"shade{n}") for n in range(6))])
    same, fewer = (played(graph, "about [Hub]", [("has", 2), (last,)]) for last in ("made_in", "colour"))
    assert judge(same, same).status is Status.ANSWERED and "shown" not in same.context.text
    assert judge(fewer, fewer).status is Status.PARTIAL and fewer.context.text.endswith("(2 of 6 shown)")


def test_a_list_too_long_to_count_says_that_there_may_be_more(monkeypatch):
    monkeypatch.setattr("clause_env.program.execution.MAX_SCAN", 1)
    first = played(film_graph(), "who starred in [Heat]", [("starred", 1)])
    second = played(film_graph(), "who acted with [Val Kilmer]", [("~starred", 1), ("starred",)])
    assert first.context.text.endswith("(1 of 3 shown)") and second.context.text.endswith("there may be more)")
    assert judge(second, second).status is Status.PARTIAL


def test_a_cheaper_path_to_other_answers_is_withheld():
    question = "which films of [Michael Mann] starred [Tom Cruise]"
    ample = start(film_graph(), question)
    hop(ample, "~directed_by")
    refine(ample, "KeepLinked starred")
    select(ample)
    finding = judge(played(film_graph(), question, [("~directed_by",)], {"steps": 1}), ample)
    assert (finding.status, finding.context.text) == (Status.OVER_BUDGET, "") and "steps from 1" in finding.message


def test_completing_a_list_never_refunds_tokens():
    episode = played(film_graph(), "who starred in [Heat]", [("starred",)], cut=2)
    assert select(episode)[2] > 0 and episode.context.text.endswith("(3 of 3 shown)")
    assert judge(episode, episode).status is Status.ANSWERED and episode.budget == Budget()


@pytest.mark.parametrize(("given", "status"), [(CutAnswers(["Lima"]), "partial"), ([], "unsure")])
def test_a_reader_that_is_cut_off_or_silent_changes_the_status(world_run, given, status):
    class Scripted(Reader):
        def read(self, questions, contexts):
            return [given]

    assert Retriever(world_run, reader=Scripted()).answer(PERU).status == status


def test_both_frameworks_get_the_status(retriever):
    (document,) = langchain.ClauseRetriever(retriever=retriever).invoke(CHINA)
    (node,) = llamaindex.ClauseRetriever(retriever).retrieve(CHINA)
    assert document.metadata == node.metadata and (node.metadata["status"], node.metadata["total"]) == ("partial", 289)


def test_the_frameworks_can_carry_the_status_of_a_question_without_evidence(retriever):
    (document,) = langchain.ClauseRetriever(retriever=retriever, keep_empty=True).invoke("who is [Narnia]")
    (node,) = llamaindex.ClauseRetriever(retriever, keep_empty=True).retrieve("who is [Narnia]")
    assert (
        document.page_content == node.text == ""
        and document.metadata["status"] == node.metadata["status"] == "unknown_name"
    )


@pytest.mark.parametrize(
    ("reply", "status", "count"),
    [("Peru", "partial", 1), ("Peru, Bolivia and Argentina.", "answered", 3), ("I don't know.", "unsure", 0)],
)
def test_a_models_reply_is_held_against_the_list_that_it_read(world_run, reply, status, count):
    class Scripted(LanguageModel):
        def complete(self, prompts):
            return [Reply(reply)] * len(prompts)

    answer = Retriever(world_run, reader=Scripted()).answer("which countries border Chile?")
    assert (answer.status, len(answer.answers)) == (status, count)
