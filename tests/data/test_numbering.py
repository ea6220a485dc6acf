import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from clause_env.graph.numbering import Numbering

COLUMNS = st.lists(st.lists(st.text("abé", max_size=3), max_size=40), max_size=12)


@given(COLUMNS)
def test_texts_are_numbered_in_the_order_of_their_first_appearance(columns):
    numbering, seen = Numbering(), {}
    for column in columns:
        numbering.add(pa.array(["a slice leaves this out", *column], pa.large_string())[1:])
    assert numbering.numbers().tolist() == [seen.setdefault(text, len(seen)) for column in columns for text in column]
    assert numbering.names.to_pylist() == list(seen)
