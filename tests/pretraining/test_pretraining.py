import numpy as np
import pytest
import torch

from clause_env import ClauseError
from clause_env.text.encoder import DEFAULT_ENCODER, get_encoder
from clause_rllib import Retriever
from pretraining.__main__ import pretrain
from pretraining.curriculum import Curriculum
from pretraining.imitation import Student
from pretraining.lessons import GraphTexts, Text
from pretraining.tuning import TunedEncoder
from tests.support import film_graph


def test_packed_texts_get_the_vectors_that_they_would_get_alone():
    questions, terms = [f"who {'else ' * n}directed X?" for n in range(12)], ("directed by", "release year")
    with torch.no_grad():
        texts, _ = TunedEncoder(DEFAULT_ENCODER).eval()([Text(text, GraphTexts(terms)) for text in questions])
    alone = get_encoder().encode_questions(questions)
    for tokens, length, own in zip(texts.tokens.numpy(), texts.lengths, alone, strict=True):
        assert (tokens[:length] * own.tokens).sum(axis=1).min() > 0.99
    assert np.sum(texts.terms.numpy() * get_encoder().embed(terms), axis=1).min() > 0.99


def test_it_goes_on_after_a_stop_and_leaves_a_run_for_any_graph(tmp_path, ray, monkeypatch):
    monkeypatch.setattr("pretraining.curriculum.VISITS_A_ROUND", 1)
    monkeypatch.setattr("pretraining.__main__._SAVE_EVERY", 1)
    curriculum, learn, seen = Curriculum(None, 0), Student.learn, []
    curriculum.held_out = curriculum.held_out[:1]

    def interrupted_once(student, visits, seed, progress):
        seen.append(progress)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return learn(student, visits, seed, progress)

    monkeypatch.setattr(Student, "learn", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain(tmp_path, curriculum, rounds=2)
    with pytest.raises(ClauseError, match="was begun with"):
        pretrain(tmp_path, curriculum, rounds=3)
    retriever = Retriever(pretrain(tmp_path, curriculum, rounds=2), graph=film_graph())
    assert seen == [0.25, 0.75, 0.75]
    assert retriever.answer("who directed Heat?").costs.steps <= 16
    tuned, stock = (encoder.embed(["directed by"]) for encoder in (retriever.task.encoder, get_encoder()))
    assert not np.allclose(tuned, stock, atol=1e-3)
