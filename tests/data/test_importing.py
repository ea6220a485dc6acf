import csv
import io
import json

import igraph
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clause_env import ClauseError
from clause_env.importing.loading import load_documents, load_graph
from clause_env.importing.passages import read_passages

TRIPLES = [
    ("Portland, Maine", "code", "NA"),
    ('The "Best" Man', "id", "007"),
    ("北京", "code", "NA"),
    ("NA", "id", "1.50"),
]
HEADER = ("head", "relation", "tail")


def triples_of(graph):
    return sorted((graph.name(h), graph.relation_name(r), graph.name(t)) for h, r, t in graph.triples().tolist())


def delimited(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        delimited(TRIPLES),
        delimited([HEADER, *TRIPLES], ";"),
        delimited([HEADER, *TRIPLES], "\t", quoting=csv.QUOTE_ALL),
        "\n".join("|".join(triple) for triple in TRIPLES),
        "\n".join("\t".join(triple) for triple in TRIPLES),
        "\ufeff" + delimited([(" Subject", "PREDICATE ", "Object"), *TRIPLES]),
        "My graph,,\n\n" + delimited([HEADER, TRIPLES[0], ("", "", ""), *TRIPLES[1:]]) + "\n\n",
        "sep=;\n" + delimited([HEADER, *TRIPLES], ";"),
        delimited([("weight", "target", "source", "type"), *((1, t, h, r) for h, r, t in TRIPLES)]),
        delimited([(*row, "") for row in TRIPLES]),
        delimited(TRIPLES).replace(", M", ",\xa0M").replace("NA,id", "NA\0,ID"),
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_graph(tmp_path, text):
    assert triples_of(load_graph(saved(tmp_path, "graph.CSV", text))) == sorted(TRIPLES)


def is_unambiguous(cell):
    """A quoted cell whose lines look like whole rows is read as those rows."""
    return cell and not ("\n" in cell and set(cell) & set(",;|"))


@given(
    st.lists(
        st.tuples(*[st.text('ab,;"| \n', min_size=1).map(str.strip).filter(is_unambiguous)] * 3), min_size=1, max_size=5
    )
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows):
    path = saved(tmp_path_factory.mktemp("csv"), "graph.csv", delimited([HEADER, *rows]))
    assert triples_of(load_graph(path)) == sorted(set(rows))


def test_other_formats_and_python_objects_give_the_same_graph(tmp_path):
    records = [dict(zip(HEADER, triple, strict=True)) for triple in TRIPLES]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "graph.parquet")
    lines = "\n".join(map(json.dumps, records)).replace('"1.50"', "1.50")
    network = igraph.Graph.TupleList([(h, t, r) for h, r, t in TRIPLES], directed=True, edge_attrs="relation")
    network.write_graphml(str(tmp_path / "graph.graphml"))
    files = [tmp_path / "graph.parquet", saved(tmp_path, "graph.jsonl", lines), tmp_path / "graph.graphml"]
    for source in (*files, network, pa.Table.from_pylist(records), iter(TRIPLES)):
        assert triples_of(load_graph(source)) == sorted(TRIPLES)


def test_unclear_columns_are_asked_for_and_can_be_named(tmp_path):
    path = saved(tmp_path, "graph.csv", "firm,city,link,year\nAcme,Oslo,based_in,1990\n")
    with pytest.raises(ClauseError, match="--columns"):
        load_graph(path)
    assert triples_of(load_graph(path, columns=["Firm", "link", "city"])) == [("Acme", "based_in", "Oslo")]


def test_a_relation_in_the_last_column_is_not_misread(tmp_path):
    path = saved(tmp_path, "graph.tsv", "".join(f"a{i}\tb{i}\tlikes\n" for i in range(50)))
    with pytest.raises(ClauseError, match="--columns 1,3,2"):
        load_graph(path)
    assert load_graph(path, columns=["1", "3", "2"]).relations == ["likes"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "a,r,b\n\nc,r\nd,r,e\n", r"g\.csv, line 3: expected 3 fields"),
        ("g.csv", "c,r\na,r,b\nd,r,e\n", r"g\.csv, line 1: expected 3 fields"),
        ("g.csv", 'a,r,"two\nlines"\nb,r,c\nPortland, Maine,r,b\n', r"g\.csv, line 4: expected 3 fields"),
        ("g.tsv", "head\trelation\ttail\na\tr\tb\na\t\tc\n", r"g\.tsv, line 3: the relation is empty"),
        ("g.jsonl", '{"head": "a", "relation": "r", "tail": "b"}\n{"head": "a"', r"g\.jsonl, line 2: not valid JSON"),
        ("g.jsonl", '{"head": "a", "relation": "r", "tail": "b"}\n{"head": "a", "relation": "r"}', "line 2: the tail"),
        ("g.nt", "<http://a> <http://r> <http://b> .\n<http://a> nonsense\n", r"g\.nt, line 2"),
        ("g.csv", "", "no rows"),
        ("g.csv", "Paris capital_of France\nRome,capital_of,Italy\n", "line 1: not a triple"),
        ("g.csv", "source,target,weight\nAl,Acme,1\n", "--columns"),
        ("g.jsonl", '{"head": "a\\ud83d", "relation": "r", "tail": "b"}', "line 1: holds half"),
        ("g.csv", "head,relation,tail\n", "no edges"),
        ("g.parquet", "not parquet", "as Parquet"),
        ("g.graphml", "<graphml", "as GraphML"),
    ],
)
def test_a_malformed_file_names_its_fault(tmp_path, name, text, message):
    with pytest.raises(ClauseError, match=message):
        load_graph(saved(tmp_path, name, text))


def test_rdf_labels_become_names_and_literals_are_kept(tmp_path):
    turtle = """
        @prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        :Q1 rdfs:label "München"@de, "Munich"@en ; skos:altLabel "Monaco di Baviera" ; :P1 :Free_State ; :founded 1158 .
        :P1 rdfs:label "capital of" .
    """
    graph = load_graph(saved(tmp_path, "graph.ttl", turtle))
    assert triples_of(graph) == [("Munich", "capital of", "Free_State"), ("Munich", "founded", "1158")]
    assert graph.names.find("munchen") == graph.names.find("Monaco di Baviera") == graph.names.find("Munich") != []


def test_a_neo4j_pair_keeps_namesakes_apart_and_properties_as_edges(tmp_path):
    nodes = saved(tmp_path, "nodes.csv", "id:ID,name,born:int,:LABEL\n1,Paris,,City;Capital\n2,Paris,1981,Person\n")
    graph = load_graph(saved(tmp_path, "rels.csv", ":START_ID,:END_ID,:TYPE\n2,1,VISITED\n"), nodes=nodes)
    expected = [("VISITED", "Paris"), ("born", "1981"), ("type", "Capital"), ("type", "City"), ("type", "Person")]
    assert triples_of(graph) == [("Paris", *rest) for rest in expected]
    assert len(graph.names.find("Paris")) == 2
    with pytest.raises(ClauseError, match=r"rels\.csv, line 2: .* no node with the id '3'"):
        load_graph(saved(tmp_path, "rels.csv", ":START_ID,:END_ID,:TYPE\n2,3,VISITED\n"), nodes=nodes)


def test_a_folder_of_documents_becomes_titled_linked_passages(tmp_path):
    saved(tmp_path, "a.md", "# Pump X\n\nDr. Li built it. It feeds the\nMain Tank.\n\n## Care\n\n- Oil it\n- Dry it\n")
    saved(tmp_path, "Main_Tank.txt", "It holds water.")
    assert read_passages(tmp_path) == [
        ("Main Tank", ("It holds water.",)),
        ("Pump X", ("Dr. Li built it.", "It feeds the Main Tank.")),
        ("Pump X (Care)", ("- Oil it", "- Dry it")),
    ]
    assert ("It feeds the Main Tank.", "mentions", "Main Tank") in triples_of(load_documents(tmp_path))


def test_a_passage_without_text_names_its_line(tmp_path):
    with pytest.raises(ClauseError, match="line 2"):
        load_documents(saved(tmp_path, "d.jsonl", '{"Title": "A", "text": "Fine."}\n{"title": "B"}\n'))


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        (
            'Al,said,"hi\nBo,likes,Tea\nCy,owns,TV 55"\n',
            None,
            [("Al", "said", '"hi'), ("Bo", "likes", "Tea"), ("Cy", "owns", 'TV 55"')],
        ),
        ("Heat,genres,a|b|c\n", None, [("Heat", "genres", "a|b|c")]),
        ("Al,,likes,Tea,0.9\n", ["1", "3", "4"], [("Al", "likes", "Tea")]),
        ("Object,type,Class\nDog,type,Animal\n", None, [("Dog", "type", "Animal"), ("Object", "type", "Class")]),
        ("Source,Target,Type,Label\nAl,Bo,Directed,knows\n", None, [("Al", "knows", "Bo")]),
        (
            "subject_id,subject_label,predicate_label,object_id,object_label\nQ1,Al,knows,Q2,Bo\n",
            None,
            [("Al", "knows", "Bo")],
        ),
        (
            'a\tsaid\t"two\nlines"\nb\tsaid\tone\nc\tsaid\tone\n',
            None,
            [("a", "said", "two\nlines"), ("b", "said", "one"), ("c", "said", "one")],
        ),
    ],
)
def test_misleading_tables_are_read_as_meant(tmp_path, text, columns, expected):
    assert triples_of(load_graph(saved(tmp_path, "graph.csv", text), columns=columns)) == expected


def test_graphml_is_read_as_written_even_where_labels_are_types(tmp_path):
    text = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="k" attr.name="label"/><key id="n" attr.name="serial" attr.type="long"/><key id="r" attr.name="kind"/>
        <graph edgedefault="undirected">
        <node id="Bo"><data key="k">Boy</data><data key="n">9007199254740993</data></node><node id="Al"/>
        <edge source="Al" target="Bo"><data key="r">parent_of</data></edge></graph></graphml>"""
    expected = [("Al", "parent_of", "Bo"), ("Bo", "label", "Boy"), ("Bo", "serial", "9007199254740993")]
    assert triples_of(load_graph(saved(tmp_path, "graph.graphml", text))) == expected


def test_any_first_heading_is_the_title_and_a_bare_heading_is_kept(tmp_path):
    path = saved(tmp_path, "e.md", "<!-- draft -->\nValve Guide\n===\nIt turns.\n\n## Price: $500\n")
    assert read_passages(path) == [("Valve Guide", ("It turns.",)), ("Valve Guide (Price: $500)", ("Price: $500",))]


def test_a_long_quoted_cell_is_read_whole(tmp_path):
    text = "a, b " * 40_000 + "c"
    (tmp_path / "graph.csv").write_text(f'head,relation,tail\nHeat,plot,"{text}"\nHeat,year,1995\n')
    assert ("Heat", "plot", text) in triples_of(load_graph(tmp_path / "graph.csv"))
