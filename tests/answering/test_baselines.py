import pytest

from clause_env import Budget, Task
from clause_env.data.questions import Question
from clause_env.readers import Reader
from clause_env.rules.context import Item
from clause_env.text.tokenizer import get_token_counter
from clause_rllib import Retriever
from clause_rllib.evaluation.baselines.base import Ranking, fill
from clause_rllib.evaluation.baselines.corpus import corpus_of
from clause_rllib.evaluation.baselines.tuning import BASELINES, Methods
from tests.support import FILMS, film_graph, passage_graph

SEARCHES = [name for name in BASELINES if name != "none"]


def baseline(name, graph):
    task = Task(graph, reader="hf:google/flan-t5-small", tokenizer="openai-community/gpt2")
    return BASELINES[name](corpus_of(task))


@pytest.mark.parametrize("name", SEARCHES)
def test_each_finds_a_plain_fact_among_triples(name):
    ((context, costs, _),) = baseline(name, film_graph())([Question("which language is Top Gun in?")], Budget())
    triples = {triple[:3] for piece in context.evidence() for triple in piece.triples}
    assert ("Top Gun", "language", "English") in triples and triples <= set(FILMS)
    assert costs.edges == len(triples)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("scope", [(), (3, 6, 10)])
def test_each_finds_a_plain_fact_among_documents(name, scope):
    ((context, *_),) = baseline(name, passage_graph())([Question("Which river does London lie on?", scope)], Budget())
    assert ("London", 1) in context.sentence_ids()
    assert not scope or "Ada" not in context.text


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("caps", [{"tokens": 0}, {"tokens": 18}, {"edges": 1}, {"steps": 0}])
def test_each_keeps_to_the_caps(name, caps):
    budget = Budget().override(caps)
    for context, costs, _ in baseline(name, film_graph())(
        [Question("who acted with Val Kilmer"), Question("who is [Zzyzx]")], budget
    ):
        assert all(cost <= cap for cost, cap in zip(costs, budget.caps, strict=True))
        assert costs.tokens == get_token_counter().count(context.text)


def test_a_piece_that_does_not_fit_is_skipped():
    rules = Task(passage_graph()).rules
    long, short = Item(2), Item(12)
    budget = Budget().override({"tokens": rules.empty_context().extended([short]).tokens})
    assert fill(rules, Ranking([long, short]), 1, budget).context.items == (short,)


def test_a_baseline_leaves_the_cap_unfilled_where_its_reader_does_better_so(world_run, monkeypatch):
    class Distracted(Reader):
        def read(self, questions, contexts):
            return [context.path_ends() * (context.tokens <= 64) for context in contexts]

    retriever = Retriever(world_run, reader=Distracted())
    examples = retriever.run.examples("validation")[:20]
    monkeypatch.setattr(retriever.run, "examples", lambda split: examples)
    gathered = Methods(retriever).get("ppr", Budget())([example.question for example in examples], Budget())
    assert 0 < max(costs.tokens for _, costs, _ in gathered) <= 64


def test_tuning_reads_only_validation_questions(retriever, monkeypatch):
    asked, examples = [], retriever.run.examples
    monkeypatch.setattr(retriever.run, "examples", lambda split: asked.append(split) or examples(split)[:20])
    assert set(Methods(retriever).settings("khop", Budget())) == {"hops", "hop_penalty", "keep"}
    assert set(asked) == {"validation"}
