"""The built-in data sets, by name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from clause_env.data import factkg, hotpotqa, metaqa, world
from clause_env.data.dataset import Dataset
from clause_env.data.own import spelled_as_in
from clause_env.data.questions import Example, Question, read_examples
from clause_env.errors import ClauseError
from clause_env.files import data_dir
from clause_env.graph.store import Graph
from clause_env.plugins import is_plugin, plugin_function

BUILT_IN: dict[str, Callable[[Path], Dataset]] = {
    "world": lambda _: world.load(),
    "metaqa": metaqa.load,
    "hotpotqa": hotpotqa.load,
    "hotpotqa-full": hotpotqa.load_full,
    "factkg": factkg.load,
}


def load_dataset(name: str, data: str | Path | None = None) -> Dataset:
    """`data` holds one folder per data set. It defaults to $CLAUSE_DATA, then to the user's cache folder."""
    if is_plugin(name):
        if not isinstance(dataset := plugin_function(name)(), Dataset):
            raise ClauseError(f"{name} must return a clause_env.data.dataset.Dataset; got {type(dataset).__name__}")
        return dataset
    if name not in BUILT_IN:
        raise ClauseError(f"unknown data set {name!r}; choose from {', '.join(BUILT_IN)} or py:MODULE:FUNCTION")
    return BUILT_IN[name](data_dir(data) / name)


def load_questions(path: Path, graph: Graph, own_passages: bool = True) -> tuple[Graph, list[Example]]:
    """Questions in any known format, and the graph to ask them over.

    That is `graph`, unless the questions come with passages, as HotpotQA's do, and `own_passages` is set.
    """
    suffix = path.suffix.lower()
    if suffix == ".pickle":
        return graph, factkg.read_claims(path, graph)
    if graph.has_documents and suffix in (".json", ".parquet"):
        if own_passages:
            return hotpotqa.read_questions(path)
        return graph, [Example(Question(r.question), r.gold, r.kind) for r in hotpotqa.read_records(path)]
    return graph, spelled_as_in(
        graph, metaqa.read_questions(path) if suffix in (".txt", ".tsv") else read_examples(path)
    )
