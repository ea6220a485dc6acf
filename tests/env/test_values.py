import math
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clause_env.graph.build import GraphSource, write_graph
from clause_env.graph.details import EdgeDetails, NodeDetails
from clause_env.graph.values import Kind, recognise
from clause_env.importing.loading import load_graph

MARCH_4, APRIL_3, MAY_20 = (date(2024, month, day).toordinal() for month, day in ((3, 4), (4, 3), (5, 20)))


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1,200", "950"], Kind.NUMBER, [1200, 950]),
        (["1.200,5", "3"], Kind.NUMBER, [1200.5, 3]),
        (["1.200", "1.200.000"], Kind.NUMBER, [1200, 1200000]),
        (["1 200", "1'300", "12,34,567"], Kind.NUMBER, [1200, 1300, 1234567]),
        (["12%", "7.5 %"], Kind.NUMBER, [12, 7.5]),
        (["$1,200.50", "-$3"], Kind.NUMBER, [1200.5, -3]),
        (["5 kg", "0.25 kg"], Kind.NUMBER, [5, 0.25]),
        (["1.2 million", "40 Million", "3bn", "5k"], Kind.NUMBER, [1.2e6, 4e7, 3e9, 5000]),
        (["$1.2M", "$3m", "$950K"], Kind.NUMBER, [1.2e6, 3e6, 950e3]),
        (["12 km", "5km"], Kind.NUMBER, [12, 5]),
        (["500 m", "5m"], Kind.NUMBER, [500, 5]),
        (["-5 °C", "12°C"], Kind.NUMBER, [-5, 12]),
        (["1e3", "−2", ".5", "n/a"], Kind.NUMBER, [1000, -2, 0.5, math.nan]),
        (["4 March 2024", "Apr 3rd, 2024", "20-May-2024"], Kind.DATE, [MARCH_4, APRIL_3, MAY_20]),
        (["03/04/2024", "20/05/2024"], Kind.DATE, [APRIL_3, MAY_20]),
        (["03/04/2024", "05/20/2024"], Kind.DATE, [MARCH_4, MAY_20]),
        (["04.03.2024"], Kind.DATE, [MARCH_4]),
        (["2024-03-04 06:00", "2024-03-04T14:00:00+02:00"], Kind.DATE, [MARCH_4 + 0.25, MARCH_4 + 0.5]),
        (["Yes", "no"], Kind.TRUTH, [1, 0]),
    ],
)
def test_values_are_read_as_people_write_them(texts, kind, values):
    found = recognise({"r": texts})
    assert found.columns["r"].kind is kind and not found.notes
    np.testing.assert_allclose(found.columns["r"].values, values, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "note"),
    [
        (["03/04/2024", "05/06/2024"], "'03/04/2024' can be read"),
        (["1.200", "3.400"], "'1.200' can be read"),
        (["1", "2", "about 3"], "'about 3' is not"),
        (["$5", "€6"], "mix the units"),
        (["13/04/24", "14/05/99"], "has no century"),
        (["13/04/2024", "14/04/2024", "04/13/2024"], "is not"),
        (["12B", "3M"], ""),
        (["007", "012"], ""),
        (["F"], ""),
        (["Paris", "1984"], ""),
    ],
)
def test_what_is_ambiguous_stays_text_and_the_cause_is_named(texts, note):
    found = recognise({"r": texts})
    assert not found.columns and (note in found.notes[0] if note else not found.notes)


def test_a_graphs_other_relations_settle_its_way_of_writing():
    found = recognise({"due": ["03/04/2024"], "sent": ["20/05/2024"], "size": ["1.200"], "cost": ["2,5"]})
    assert (found.columns["due"].values, found.columns["size"].values, found.day_first) == ([APRIL_3], [1200], True)


def test_thousands_beside_another_relations_decimal_commas_are_in_doubt():
    found = recognise({"tonnage": ["39,550", "950"], "cost": ["1.684,7"]})
    assert list(found.columns) == ["cost"] and "'39,550' can be read" in found.notes[0]


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    st.sampled_from(["{}.50", "{:,}.50"]),
    st.booleans(),
)
def test_either_decimal_mark_gives_the_same_numbers(wholes, pattern, comma):
    texts = [pattern.format(whole).translate(str.maketrans(".,", ",.") if comma else {}) for whole in wholes]
    assert recognise({"r": texts}).columns["r"].values == [float(f"{whole}.5") for whole in wholes]


def test_a_name_is_a_value_only_for_the_relations_that_hold_values():
    graph = load_graph(
        [("Heat", "year", "1995"), ("Mann", "made", "1995"), ("Mann", "made", "Heat"), ("Heat", "type", "film")]
    )
    heat, mann = (graph.node_with_key(name) for name in ("Heat", "Mann"))
    assert graph.kinds == {0: Kind.NUMBER} and graph.values(np.array([heat]), 0).values.tolist() == [1995]
    assert list(graph.holders(2)) == [mann] and list(map(graph.name, graph.types_of(heat))) == ["film"]


def test_keys_texts_and_edge_properties_are_stored(tmp_path):
    node = NodeDetails("person:7", ("Ada",), "A mathematician.", "people.pdf", "Pioneers", 3)
    edges = [((0, 0, 1), EdgeDetails("She wrote to him.", {"year": year})) for year in ("1833", "1843")]
    source = GraphSource(["Lovelace", "Babbage"], ["knew"], *np.array([[0, 0], [0, 0], [1, 1]]), {0: node}, edges)
    graph = write_graph(source, tmp_path / "graph")
    assert (graph.details.of_node(0), graph.details.of_node(1)) == (node, NodeDetails())
    assert graph.details.of_edge(0, 0, 1) == [details for _, details in edges] and not graph.details.of_edge(1, 0, 0)
    assert [graph.node_with_key(key) for key in ("person:7", "Babbage", "Lovelace")] == [0, 1, None]
    assert graph.names.find("ada") == [0]
