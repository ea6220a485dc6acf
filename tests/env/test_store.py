import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer

from clause_env import ClauseError
from clause_env.files import atomic_path
from clause_env.graph.build import GraphSource, write_graph
from clause_env.graph.documents import MENTIONS
from clause_env.graph.store import Graph
from clause_env.text.encoder import DEFAULT_ENCODER, get_encoder
from clause_env.text.sentence_encoder import SentenceEncoder
from tests.support import FILMS, passage_graph

names = st.text("ab é東", min_size=1, max_size=3)


@given(st.lists(st.tuples(names, st.sampled_from("rst"), names), min_size=1, max_size=30))
def test_a_store_holds_each_triple_once_in_each_direction(tmp_path_factory, triples):
    graph = write_graph(GraphSource.from_triples(triples), tmp_path_factory.mktemp("store") / "graph")
    stored = [[], []]
    for node in range(graph.node_count):
        for relation in graph.relations_at(node):
            for target in graph.neighbours(node, relation):
                triple = (graph.name(node), graph.relation_name(relation), graph.name(target))
                stored[relation & 1].append(triple[::-1] if relation & 1 else triple)
        assert node in graph.names.find(graph.name(node))
    assert sorted(stored[0]) == sorted(stored[1]) == sorted(set(triples))
    assert graph.duplicate_count == len(triples) - len(set(triples))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-40], lambda b: b[:300] + bytes([b[300] ^ 1]) + b[301:], lambda b: b""]
)
def test_a_damaged_file_is_named(tmp_path, damage):
    file = write_graph(GraphSource.from_triples(FILMS), tmp_path / "graph").path / "edges.arrow"
    content = damage(file.read_bytes())
    file.unlink()
    file.write_bytes(content)
    with pytest.raises(ClauseError, match=r"edges\.arrow is missing or damaged"):
        Graph(tmp_path / "graph")


def test_a_store_of_another_format_is_refused(tmp_path):
    manifest = write_graph(GraphSource.from_triples(FILMS), tmp_path / "graph").path / "graph.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(ClauseError, match="format 99"):
        Graph(tmp_path / "graph")


def test_a_failed_write_leaves_the_old_content_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic_path(tmp_path / "file") as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_sentences_link_to_the_other_titles_that_they_mention():
    graph = passage_graph()
    links = {
        (graph.name(graph.passage(node)), graph.position(node), graph.name(other))
        for node in range(graph.node_count)
        for other in graph.neighbours(node, MENTIONS)
    }
    assert links == {
        ("Ada Lovelace", 1, "Analytical Engine"),
        ("Analytical Engine", 1, "Charles Babbage"),
        ("Charles Babbage", 2, "London"),
    }


def test_cached_embeddings_are_read_without_loading_the_model():
    texts = ["a cached text", "another one"]
    vectors, questions = get_encoder().embed(texts), get_encoder().encode_questions(texts, keep=True)
    fresh = SentenceEncoder()
    assert np.array_equal(fresh.embed(texts[::-1]), vectors[::-1])
    assert np.array_equal(fresh.encode_questions(texts, keep=True)[1].tokens, questions[1].tokens)
    assert "_model" not in vars(fresh)


def test_the_encoder_gives_each_text_the_vector_of_the_model_itself():
    texts = [f"{'ab ' * (number % 7)}question {'x' * (number % 11)} {number}" for number in range(80)]
    expected = SentenceTransformer(DEFAULT_ENCODER, device="cpu").encode(texts)
    np.testing.assert_allclose([each.pooled for each in get_encoder().encode_questions(texts)], expected, atol=1e-4)
