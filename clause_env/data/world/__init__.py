"""A small graph of real countries that ships with the package. SOURCES.md credits its data."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from clause_env.data.dataset import Dataset
from clause_env.files import read_text
from clause_env.generation.operators import generated_dataset
from clause_env.generation.phrases import read_phrasings
from clause_env.graph.build import GraphSource, cached_graph

TRIPLES = Path(__file__).with_name("world.tsv")
PHRASINGS = Path(__file__).with_name("phrasings.json")
_SAMPLE = "Which currencies are used in the countries that border Germany?"


def load() -> Dataset:
    text = read_text(TRIPLES)
    rows = [line.split("\t") for line in text.splitlines()[1:]]
    graph = cached_graph(["world", text], lambda: GraphSource.from_triples(rows))
    return replace(generated_dataset("world", graph, 16_000, read_phrasings(PHRASINGS)), sample=_SAMPLE)
