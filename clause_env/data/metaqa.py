"""MetaQA (Zhang, Dai, Kozareva, Smola and Song, AAAI 2018), in its official layout."""

from __future__ import annotations

import re
from pathlib import Path

from clause_env.data.dataset import Dataset
from clause_env.data.download import download
from clause_env.data.questions import Example, Gold, Question
from clause_env.errors import ClauseError
from clause_env.files import read_text
from clause_env.graph.build import GraphSource, cached_graph

_REPOSITORY, _REVISION = "camazlucas/MetaQA", "f83854092893610686ab19f2038c039afa9bc643"
_SPLITS = ("train", "dev", "test")


def load(folder: Path) -> Dataset:
    names = {split: [f"{hops}-hop/vanilla/qa_{split}.txt" for hops in (1, 2, 3)] for split in _SPLITS}
    download(
        _REPOSITORY,
        _REVISION,
        {"kb/kb.txt": folder / "kb.txt"} | {name: folder / name for split in names.values() for name in split},
        f"Get kb.txt and the folders 1-hop, 2-hop and 3-hop from github.com/yuyuz/MetaQA and put them in {folder}.",
    )
    facts = read_text(folder / "kb.txt")
    graph = cached_graph(["metaqa", facts], lambda: _read_facts(folder / "kb.txt", facts))
    train, dev, test = ([e for name in names[split] for e in read_questions(folder / name)] for split in _SPLITS)
    return Dataset("metaqa", graph, train, dev, test, defaults={"minutes": 10.0})


def read_questions(path: Path) -> list[Example]:
    """Lines of a question, a tab, and answers separated by "|"."""
    group = next((part for part in path.resolve().parts[::-1] if re.fullmatch(r"\d-hop", part)), "")
    examples = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        question, _, answers = line.strip().partition("\t")
        if question and not answers:
            raise ClauseError(f"{path}, line {number}: expected a question, a tab, and answers separated by |")
        if question and (question.strip().lower(), answers.strip().lower().rstrip("s")) != ("question", "answer"):
            examples.append(Example(Question(question.strip()), Gold(tuple(answers.strip().split("|"))), group))
    if not examples:
        raise ClauseError(f"{path} holds no questions")
    return examples


def _read_facts(path: Path, facts: str) -> GraphSource:
    triples = {number: line.strip().split("|") for number, line in enumerate(facts.split("\n"), 1) if line.strip()}
    for number, triple in triples.items():
        if len(triple) != 3 or not all(triple):
            raise ClauseError(f"{path}, line {number}: expected head|relation|tail")
    return GraphSource.from_triples(triples.values())
