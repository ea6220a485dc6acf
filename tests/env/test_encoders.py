import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, StaticEmbedding

from clause_env import ClauseError
from clause_env.data.questions import Question
from clause_env.graph.documents import Passage
from clause_env.importing.loading import load_documents, load_graph
from clause_env.linking.linker import Linker
from clause_env.text.encoder import DEFAULT_ENCODER, get_encoder
from clause_env.text.models import fast_dtype
from tests.support import PASSAGES, film_graph

TEXTS = ["who directed the film", "stars"]


def base():
    return SentenceTransformer(DEFAULT_ENCODER, device="cpu")


def static():
    return SentenceTransformer(modules=[StaticEmbedding(base().tokenizer, embedding_dim=16)])


def projected():
    return SentenceTransformer(modules=[*list(base())[:2], Dense(384, 32)])


def prompted():
    model = base()
    model.prompts = {"query": "query: ", "document": "passage: "}
    return model


@pytest.mark.parametrize("make", [static, projected, prompted])
def test_each_kind_of_model_gives_its_own_vectors_for_questions_and_graph_texts(make, tmp_path):
    model = make()
    model.save(str(tmp_path), create_model_card=False)
    encoder = get_encoder(str(tmp_path))
    encoded = encoder.encode_questions(TEXTS * 20 + [f"question {number}" for number in range(40)])[:2]
    np.testing.assert_allclose(
        [pooled for pooled, _ in encoded], model.encode_query(TEXTS, normalize_embeddings=True), atol=1e-4
    )
    np.testing.assert_allclose(encoder.embed(TEXTS), model.encode_document(TEXTS, normalize_embeddings=True), atol=2e-3)
    assert len(encoded[0].tokens) - len(encoded[1].tokens) == 3
    assert Linker(film_graph(), encoder).link([Question("who directed Heat")])[0].anchors


@pytest.mark.parametrize("name", [DEFAULT_ENCODER, "intfloat/e5-small-v2"])
def test_no_encoder_takes_an_unknown_name_for_one_that_sounds_alike(name):
    graph = load_graph([(city, "country", "Indonesia") for city in ("Bogor", "Medan", "Bandung")])
    (query,) = Linker(graph, get_encoder(name)).link([Question("which country is Mordor in")])
    assert (query.anchors, query.unknown) == ((), ("Mordor",))


def test_a_folder_that_holds_no_model_is_refused_by_name(tmp_path):
    with pytest.raises(ClauseError, match=tmp_path.name):
        get_encoder(str(tmp_path)).encode_questions(TEXTS)


@pytest.mark.parametrize("damage", [lambda content: content[:-300], lambda content: b"", lambda content: content[5:]])
def test_damaged_vectors_are_made_again(damage):
    graph = load_documents([*PASSAGES, Passage("Own store", ("No other test maps these vectors.",))])
    before = Linker(graph, get_encoder()).finder.vectors.copy()
    (file,) = graph.path.glob("vectors-*.npy")
    content = damage(file.read_bytes())
    file.unlink()
    file.write_bytes(content)
    assert np.array_equal(Linker(graph, get_encoder()).finder.vectors, before)


def test_a_gpu_that_only_emulates_bfloat16_computes_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    assert fast_dtype() is torch.float32
