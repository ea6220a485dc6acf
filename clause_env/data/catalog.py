"""The built-in data sets, by name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from clause_env.data import hotpotqa, metaqa, world
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Example, read_examples
from clause_env.errors import ClauseError
from clause_env.files import data_dir
from clause_env.graph.store import Graph

_LOADERS: dict[str, Callable[[Path], Dataset]] = {
    "world": lambda _: world.load(),
    "metaqa": metaqa.load,
    "hotpotqa": hotpotqa.load,
}


def load_dataset(name: str, data: str | Path | None = None) -> Dataset:
    """`data` holds one folder per data set. It defaults to $CLAUSE_DATA, then to the user's cache folder."""
    if name not in _LOADERS:
        raise ClauseError(f"unknown data set {name!r}; choose from {', '.join(_LOADERS)}")
    return _LOADERS[name](data_dir(data) / name)


def load_questions(path: Path, graph: Graph) -> tuple[Graph, list[Example]]:
    """Questions in any known format, and the graph to ask them over: `graph`, unless they bring their own."""
    if path.suffix.lower() in (".txt", ".tsv"):
        return graph, metaqa.read_questions(path)
    if graph.has_documents and path.suffix.lower() in (".json", ".parquet"):
        return hotpotqa.read_questions(path)
    return graph, read_examples(path)
