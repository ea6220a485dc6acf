"""FactKG (Kim, Park, Kwon, Jo, Thorne and Choi, ACL 2023): claims to verify over DBpedia."""

from __future__ import annotations

import pickle
from array import array
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from clause_env.data.dataset import Dataset
from clause_env.data.questions import REFUTED, SUPPORTED, Example, Gold, Question
from clause_env.errors import ClauseError
from clause_env.files import file_digest
from clause_env.graph.build import GraphSource, cached_graph
from clause_env.graph.store import Graph

_GRAPH = "dbpedia_2015_undirected_light.pickle"
_SPLITS = ("factkg_train.pickle", "factkg_dev.pickle", "factkg_test.pickle")
# A claim may have several of FactKG's tags. It is reported under the first of these that it has.
_TYPES = ("negation", "multi hop", "existence", "multi claim", "num1")


def load(folder: Path) -> Dataset:
    if not all((folder / name).is_file() for name in (_GRAPH, *_SPLITS)):
        raise ClauseError(
            f"FactKG cannot be downloaded for you. Get {_GRAPH}, {', '.join(_SPLITS)} from the folder linked at "
            f"github.com/jiho283/FactKG and put them in {folder}."
        )
    graph = cached_graph(["factkg", file_digest(folder / _GRAPH)], lambda: _read_graph(folder / _GRAPH))
    train, dev, test = (read_claims(folder / name, graph) for name in _SPLITS)
    return Dataset("factkg", graph, train, dev, test, claims=True)


def read_claims(path: Path, graph: Graph) -> list[Example]:
    """Entities that the graph lacks are left out of a claim's topics."""
    examples = []
    try:
        for claim, record in _plain_data(path).items():
            names = [_name(key) for key in record["Entity_set"]]
            topics = tuple(node for name in names for node in graph.names.find(name) if graph.name(node) == name)
            paths = [path for paths in (record.get("Evidence") or {}).values() for path in paths]
            relations = tuple(dict.fromkeys(relation.removeprefix("~") for path in paths for relation in path))
            gold = Gold(({True: SUPPORTED, False: REFUTED}[record["Label"][0]],), relations=relations)
            kind = next((kind for kind in _TYPES if kind in record.get("types", ())), "")
            examples.append(Example(Question(claim, topics), gold, kind))
    except (LookupError, TypeError, AttributeError) as error:
        raise ClauseError(f"{path} is not a file of FactKG claims ({type(error).__name__}: {error})") from error
    return examples


class _PlainUnpickler(pickle.Unpickler):
    """Without classes or functions to call, a pickle cannot run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain data is loaded")


def _plain_data(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return _PlainUnpickler(file).load()
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise ClauseError(f"refused to load {path}: {error}") from error


def _name(key: str) -> str:
    return key.replace("_", " ")


def _read_graph(path: Path) -> GraphSource:
    nodes: dict[str, int] = {}
    relations: dict[str, int] = {}
    triples, entities = array("i"), _plain_data(path)
    try:
        for entity, edges in entities.items():
            source = nodes.setdefault(_name(entity), len(nodes))
            for label, others in edges.items():
                plain = label.removeprefix("~")
                relation = relations.setdefault(plain, len(relations))
                for other in others:
                    # Each triple is listed again under "~relation", which matters only if its head has no entry.
                    if label == plain:
                        triples.extend((source, relation, nodes.setdefault(_name(other), len(nodes))))
                    elif plain not in entities.get(other, ()):
                        triples.extend((nodes.setdefault(_name(other), len(nodes)), relation, source))
    except (TypeError, AttributeError) as error:
        raise ClauseError(f"{path} is not a graph of the form graph[entity][relation] -> [tail] ({error})") from error
    heads, kinds, tails = np.asarray(triples).reshape(-1, 3).T
    return GraphSource(list(nodes), list(relations), heads, kinds, tails)
