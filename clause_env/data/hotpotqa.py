"""HotpotQA (Yang et al., EMNLP 2018) in the distractor setting, from the official JSON or Hugging Face's Parquet."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from clause_env.data.dataset import Dataset
from clause_env.data.download import download
from clause_env.data.questions import Example, Gold, Question
from clause_env.errors import ClauseError
from clause_env.files import read_json
from clause_env.graph.documents import Passage, document_graph
from clause_env.graph.store import Graph

_REPOSITORY, _REVISION = "hotpotqa/hotpot_qa", "1908d6afbbead072334abe2965f91bd2709910ab"
_TRAIN = ("hotpot_train_v1.1.json", ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet"])
_DEV = ("hotpot_dev_distractor_v1.json", ["validation-00000-of-00001.parquet"])

# Embedding every record would take hours on a laptop.
MAX_TRAIN_RECORDS, MAX_TEST_RECORDS = 4000, 1000
_VALIDATION_SHARE, _SHARED_OUT = 0.15, 10_000


class Record(NamedTuple):
    question: str
    gold: Gold
    kind: str
    passages: list[Passage]


def load_full(folder: Path) -> Dataset:
    """Every record, from the same files."""
    dataset = load(folder.with_name("hotpotqa"), sys.maxsize, sys.maxsize)
    settings = {"max_questions": len(dataset.train), "warm_start": max(8000, len(dataset.train)), "minutes": 240.0}
    return replace(dataset, name="hotpotqa-full", defaults=settings)


def load(folder: Path, train_records: int | None = None, test_records: int | None = None) -> Dataset:
    train = _sample(folder, *_TRAIN, train_records or MAX_TRAIN_RECORDS)
    test = _sample(folder, *_DEV, test_records or MAX_TEST_RECORDS)
    graph, examples = _as_examples(train + test)
    held_out = max(1, round(_VALIDATION_SHARE * min(len(train), _SHARED_OUT)))
    return Dataset("hotpotqa", graph, examples[held_out : len(train)], examples[:held_out], examples[len(train) :])


def read_questions(path: Path) -> tuple[Graph, list[Example]]:
    """All records of a file, with the graph of their paragraphs."""
    return _as_examples(list(read_records(path)))


def _sample(folder: Path, official: str, parts: list[str], limit: int) -> list[Record]:
    if (folder / official).exists():
        paths = [folder / official]
    else:
        paths = [folder / part if (folder / part).exists() else folder / "distractor" / part for part in parts]
        download(
            _REPOSITORY,
            _REVISION,
            {f"distractor/{path.name}": path for path in paths},
            f"Get {_TRAIN[0]} and {_DEV[0]} from hotpotqa.github.io and put them in {folder}.",
        )
    records = [record for path in paths for record in read_records(path)]
    return random.Random(0).sample(records, min(limit, len(records)))


def read_records(path: Path) -> Iterator[Record]:
    try:
        rows = map(_from_parquet, pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else read_json(path)
        for row in rows:
            gold = Gold((row["answer"],), tuple((title, number) for title, number in row["supporting_facts"]))
            passages = [Passage(title, tuple(sentences)) for title, sentences in row["context"]]
            yield Record(row["question"], gold, row.get("type", ""), passages)
    except ClauseError:
        raise
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise ClauseError(f"{path} is damaged or not in HotpotQA's format ({type(error).__name__}: {error})") from error


def _from_parquet(row: dict[str, Any]) -> dict[str, Any]:
    facts, context = row["supporting_facts"], row["context"]
    return row | {
        "supporting_facts": zip(facts["title"], facts["sent_id"], strict=True),
        "context": zip(context["title"], context["sentences"], strict=True),
    }


def _as_examples(records: Sequence[Record]) -> tuple[Graph, list[Example]]:
    graph, nodes = document_graph(passage for record in records for passage in record.passages)
    return graph, [
        Example(Question(question, tuple(nodes[passage] for passage in passages)), gold, kind)
        for question, gold, kind, passages in records
    ]
