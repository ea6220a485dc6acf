"""The word features of passages, against their definitions worked out one text at a time."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Plus

from clause_env.graph.documents import CONTAINS, Passage, document_graph
from clause_env.graph.names import without_qualifier, word_keys
from clause_env.linking.overlap import Lexicon, Overlap

WORDS = st.sampled_from(["the", "red", "Fox", "foxes", "ran", "(1999)", "!"])
TEXTS = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)
PASSAGE = st.builds(Passage, TEXTS, st.lists(TEXTS, min_size=1, max_size=3).map(tuple))


@given(st.lists(PASSAGE, min_size=1, max_size=4), TEXTS)
def test_bm25_matches_and_word_pairs_follow_from_each_rows_words(passages, question):
    graph, by_passage = document_graph(passages)
    heads = np.array([*by_passage.values()][::-1])
    owners, sentences = graph.edges_from(heads, CONTAINS)
    nodes, home = np.concatenate([heads, sentences]), np.concatenate([np.arange(len(heads)), owners])
    overlap, asked = Overlap(Lexicon(graph, np.sort(nodes)), question, nodes, home, len(heads)), word_keys(question)

    whole = [word_keys(" ".join(map(graph.name, [head, *graph.neighbours(head, CONTAINS)]))) for head in heads]
    titled = [word_keys(f"{without_qualifier(graph.name(graph.passage(n)))} {graph.name(n)}") for n in sentences]
    for part, texts in ((slice(len(heads)), whole), (slice(len(heads), None), titled)):
        expected = BM25Plus([text or [""] for text in texts], delta=0).get_scores(asked)
        np.testing.assert_allclose(overlap.bm25(part), expected)
        assert overlap.word_pairs()[part].tolist() == [len({*pairwise(asked)} & {*pairwise(text)}) for text in texts]
        assert (overlap.matches[part] > 0).tolist() == [[key in text for key in dict.fromkeys(asked)] for text in texts]
