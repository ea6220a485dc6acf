import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from clause_env import ClauseError
from clause_rllib import Retriever
from clause_rllib.integrations import langchain, llamaindex
from tests.support import passage_graph

QUESTION = "what is the capital of Peru?"


def blas_threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_one_at_a_time_in_threads_and_in_a_batch_agree(retriever, world):
    questions = [example.question.text for example in world.test[:48]]
    before = blas_threads()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(retriever.answer, questions)) == retriever.answer_batch(questions)
    assert before.items() <= blas_threads().items()
    assert retriever.answer_batch([]) == []


def test_two_topics_must_both_hold(retriever):
    assert retriever.answer("which cities in Brazil use the time zone America/Manaus").answers == ["Manaus"]


@pytest.mark.parametrize("question", ["what is the capital of Narnia", "Who is the president of France?"])
def test_a_question_that_the_graph_cannot_answer_gets_no_guess(retriever, question):
    answer = retriever.answer(question)
    assert (answer.answers, answer.context, answer.evidence) == ([], "", [])


def test_a_deadline_that_has_passed_ends_the_search(retriever):
    assert (late := retriever.retrieve(QUESTION, deadline=0)).truncated and late.costs == (0, 0, 0)
    assert not retriever.retrieve(QUESTION, deadline=600).truncated


def test_retrieving_leaves_the_garbage_collector_alone(retriever, monkeypatch):
    monkeypatch.setattr("gc.disable", pytest.fail)
    assert retriever.retrieve(QUESTION).context


def test_misuse_is_explained(retriever, world_run):
    with pytest.raises(ClauseError, match="list of questions"):
        retriever.answer_batch(QUESTION)
    with pytest.raises(ClauseError, match="documents"):
        Retriever(world_run, graph=passage_graph())


def test_answering_loads_neither_ray_nor_the_runs_pickle(world_run):
    code = f"""
import sys
sys.addaudithook(lambda event, args: print("pickle") if event == "open" and str(args[0]).endswith(".pkl") else None)
from clause_rllib import Retriever
print(Retriever({str(world_run)!r}).answer({QUESTION!r}).answers, "ray" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['Lima'] False"


def test_langchain_gets_the_context_as_a_document(retriever):
    found, none = langchain.ClauseRetriever(retriever=retriever, caps={"edges": None}).batch(
        [QUESTION, "who is [Narnia]"]
    )
    assert (found[0].page_content, found[0].metadata["edges"], none) == ("Peru | capital | Lima", 1, [])


def test_llamaindex_shows_a_model_the_context_and_nothing_else(retriever):
    (node,) = llamaindex.ClauseRetriever(retriever).retrieve(QUESTION)
    assert node.get_content("llm") == "Peru | capital | Lima"
    assert llamaindex.ClauseRetriever(retriever, caps={"tokens": 2}).retrieve(QUESTION) == []
