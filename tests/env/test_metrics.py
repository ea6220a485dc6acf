import pytest

from clause_env.answers.forms import SPANS
from clause_env.answers.metrics import entity_match, score, text_match
from clause_env.data.questions import Gold
from clause_env.rewards import evidence_reward
from clause_env.rules.context import Context, Item
from clause_env.text.tokenizer import get_token_counter
from tests.support import film_graph, passage_graph


@pytest.mark.parametrize(
    ("answer", "gold", "em", "f1"),
    [
        ("The Beatles!", "beatles", 1, 1),
        ("Paul McCartney", "Sir James Paul McCartney", 0, 2 / 3),
        ("yes it is", "yes", 0, 0),
        ("no", "no way", 0, 0),
        ("U.S.", "US", 1, 1),
        ("", "London", 0, 0),
    ],
)
def test_text_answers_are_scored_as_hotpotqa_does(answer, gold, em, f1):
    match = text_match(answer, gold)
    assert (match.em, match.f1) == pytest.approx((em, f1))


@pytest.mark.parametrize(
    ("answers", "gold", "em", "f1"),
    [
        (["a", "x"], ["a", "b", "c"], 1, 0.4),
        (["x", "a"], ["a"], 0, 2 / 3),
        ([], ["a"], 0, 0),
        ([], [], 1, 1),
        (["a"], [], 0, 0),
    ],
)
def test_em_judges_the_first_entity_and_f1_the_set(answers, gold, em, f1):
    match = entity_match(answers, gold)
    assert (match.em, match.f1) == pytest.approx((em, f1))


def test_only_a_language_model_is_forgiven_its_spelling():
    context, gold = Context(film_graph(), get_token_counter()), Gold(("Drama",))
    assert [score(["drama"], context, gold, free_text=lenient)["em"] for lenient in (True, False)] == [1, 0]


def test_joint_scores_multiply_precisions_and_recalls():
    context = Context(passage_graph(), get_token_counter(), SPANS).extended([Item(1), Item(2)])
    gold = Gold(("Charles Babbage",), (("Ada Lovelace", 1), ("Analytical Engine", 1), ("London", 9)))
    scores = score(["Babbage"], context, gold, free_text=True)
    # Answer: P = 1, R = 1/2. Support: P = 1/2, R = 1/3. Joint: P = 1/2, R = 1/6.
    assert (scores["f1"], scores["support_f1"], scores["joint_f1"]) == pytest.approx((2 / 3, 0.4, 0.25))
    assert evidence_reward(["?"], [context], [gold]) == pytest.approx([(0.4 + 1 / 3) / 2])
