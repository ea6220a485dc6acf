"""What lets a graph be large, tried on small ones."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clause_env import ClauseError
from clause_env.data.questions import Example, Gold, Question
from clause_env.files import cache_dir
from clause_env.graph import build
from clause_env.importing import parquet
from clause_env.importing.loading import load_graph
from clause_env.rules.frontier import MAX_RELATIONS_OFFERED
from clause_rllib.learning.plans import find_plans
from tests.support import FILMS, start, workload_of


def write(path, triples):
    pq.write_table(pa.table(dict(zip(("head", "relation", "tail"), zip(*triples, strict=True), strict=True))), path)
    return path


def triples_of(graph):
    return {(graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist()}


nodes = st.integers(0, 40).map("n{}".format)


@given(st.lists(st.tuples(nodes, st.sampled_from("rst"), nodes), min_size=1, max_size=60), st.integers(1, 9))
def test_the_size_of_batches_does_not_change_the_graph(tmp_path_factory, triples, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "_BATCH_ROWS", rows)
        patch.setattr(build, "_SLICE", rows)
        graph = load_graph(write(tmp_path_factory.mktemp("batches") / "graph.parquet", triples))
    assert triples_of(graph) == set(triples)
    assert graph.node_count == len({node for head, _, tail in triples for node in (head, tail)})


def test_an_empty_cell_in_a_later_batch_is_named_by_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 4)
    with pytest.raises(ClauseError, match="row 11: the tail is empty"):
        load_graph(write(tmp_path / "graph.parquet", [*FILMS, ("Heat", "year", None)]))


@pytest.mark.parametrize(("limit", "message"), [("MAX_EDGES", "10 edges"), ("MAX_RELATIONS", "3 relations")])
def test_a_graph_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(build, limit, 2)
    with pytest.raises(ClauseError, match=f"{message} or more, and the limit is 2"):
        load_graph(write(tmp_path / "graph.parquet", FILMS))


def test_a_killed_import_leaves_no_store_and_the_next_one_clears_its_draft(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUSE_CACHE", str(tmp_path / "cache"))
    file = write(tmp_path / "graph.parquet", FILMS)
    code = (
        "import os, sys; from clause_env.graph import build; from clause_env.importing.loading import load_graph; "
        "build.fingerprint = lambda _: os.kill(os.getpid(), 9); load_graph(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, file], env=os.environ).returncode == -9

    def folders():
        return [path.name for path in (cache_dir() / "graphs").iterdir() if path.is_dir()]

    assert [name[0] for name in folders()] == ["."]
    other = load_graph(FILMS[:3])
    assert folders() == [other.path.name]
    assert triples_of(load_graph(file)) == set(FILMS)


@pytest.fixture(scope="module")
def hub():
    """Two hundred relations at every node on the way, so that paths of three hops number millions."""
    filler = [(node, f"code {n}", other) for node, other in ("AB", "BC", "CD") for n in range(200)]
    return load_graph([*filler, ("A", "capital", "B"), ("B", "mayor", "C"), ("C", "spouse", "Ada")])


def test_a_hub_offers_the_relations_most_like_the_question(hub):
    choices = start(hub, "what is the capital of [A]", operators=False).choices[1:]
    steps = [choice.offer.step for choice in choices if choice.offer.size]
    offered = [hub.relation_name(step.relation) for step in steps]
    assert len(offered) == MAX_RELATIONS_OFFERED and "capital" in offered


@pytest.mark.parametrize("relations", [(), ("capital", "mayor", "spouse"), ("no such relation",)])
def test_a_teacher_finds_its_path_among_hubs(hub, relations):
    question = Question("who is the spouse of the mayor of the capital of [A]")
    plans = find_plans(workload_of(hub, [Example(question, Gold(("Ada",), relations=relations))]), [0])[0]
    assert ["capital", "mayor", "spouse"] in [[hub.relation_name(s.relation) for s in plan.steps] for plan in plans]


@given(st.sets(st.integers(0, 999)), st.sets(st.integers(0, 999), min_size=1))
def test_neighbours_among_is_an_intersection_at_every_size(chosen, others):
    graph = load_graph([("hub", "r", f"n{n}") for n in range(0, 1000, 2)] + [(f"n{n}", "s", "x") for n in range(1000)])
    (hub,), others = graph.names.find("hub"), others | chosen | set(range(len(chosen) * 3))
    assert graph.neighbours_among(hub, 0, others) == sorted(others.intersection(graph.neighbours(hub, 0)))


def test_binary_columns_beside_the_triples_are_passed_over(tmp_path):
    columns = {name: pa.array([b"\xff" * 16], kind) for name, kind in (("a", pa.binary(16)), ("b", pa.uuid()))}
    pq.write_table(pa.table({"head": ["x"], "relation": ["r"], "tail": ["y"], **columns}), tmp_path / "graph.parquet")
    assert triples_of(load_graph(tmp_path / "graph.parquet")) == {("x", "r", "y")}
