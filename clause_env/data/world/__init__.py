"""A small graph of real countries that ships with the package. SOURCES.md credits its data."""

from __future__ import annotations

from pathlib import Path

from clause_env.data.dataset import SPLITS, Dataset, read_splits
from clause_env.data.questions import write_examples
from clause_env.files import atomic_path, cache_dir, read_text, sole_writer, source_digest
from clause_env.generation.operators import generated_dataset
from clause_env.generation.phrases import read_phrasings
from clause_env.graph.build import GraphSource, cached_graph

TRIPLES = Path(__file__).with_name("world.tsv")
PHRASINGS = Path(__file__).with_name("phrasings.json")
_SAMPLE = "Which currencies are used in the countries that border Germany?"
_DEFAULTS = {"minutes": 10.0, "iterations": 10, "warm_start": 22_000, "warm_start_epochs": 4, "focus": 0.6}


def load() -> Dataset:
    text = read_text(TRIPLES)
    rows = [line.split("\t") for line in text.splitlines()[1:]]
    graph = cached_graph(["world", text], lambda: GraphSource.from_triples(rows))
    folder = cache_dir() / "world" / source_digest("clause_env")
    with sole_writer(folder):
        if not folder.exists():
            generated = generated_dataset("world", graph, 16_000, read_phrasings(PHRASINGS))
            with atomic_path(folder) as draft:
                for split in SPLITS:
                    write_examples(draft / f"{split}.jsonl", generated.split(split))
    return Dataset("world", graph, *read_splits(folder), sample=_SAMPLE, defaults=_DEFAULTS)
