"""Exact answer sets from programs: on `world` by operator, and on labelled graphs trained from answers alone."""

from __future__ import annotations

import sys
from dataclasses import replace

import numpy as np

from clause_env import Dataset, Example, Task, labelled_dataset, load_graph, load_questions
from clause_env.data.own import spelled_as_in
from clause_env.data.world import PHRASINGS
from clause_env.files import data_dir
from clause_env.generation.operators import OperatorGenerator
from clause_env.generation.phrases import read_phrasings
from clause_env.linking.mentions import BRACKETED
from clause_env.program.steps import OPERATORS
from clause_rllib import Retriever, Run
from experiments.common import default_run, report, scored, table, trained, training_seconds

LABELLED = ("geoquery", "worldcup", "pathquestion")
GENERATED = 8000
OUTCOMES = ("right", "wrong", "declined")


def unseen_questions(run: Run) -> list[Example]:
    """Fresh ones, because the run's own test set has few with two topics that are both held out."""

    def topics(split: str) -> set[int]:
        names = {name for example in run.examples(split) for name in BRACKETED.findall(example.question.text)}
        return {node for name in names for node in run.graph.names.find(name)}

    seen, golds = topics("train"), {example.gold for example in run.examples("train")}
    generator = OperatorGenerator(run.graph, read_phrasings(PHRASINGS), sorted(topics("test") - seen), seed=2)
    return [
        made.example
        for made in generator.generate(GENERATED)
        if (seen.isdisjoint(made.topics) if made.topics else made.example.gold not in golds)
    ]


def world() -> list[str]:
    run = default_run("world")
    test = unseen_questions(run)
    columns = scored(Retriever(run), test, {"edges": None, "tokens": None}).columns
    own = scored(Retriever(run), run.examples("test")).summary()
    uses = {name: np.array([any(s.split()[0] == name for s in e.gold.steps) for e in test]) for name in OPERATORS}
    groups = {name: rows for name, rows in uses.items() if rows.any()} | {"All": np.ones(len(test), bool)}
    return [
        f"## world\n\nTrained for {training_seconds(run)} s. Generated test questions on unseen topics, by each "
        "operator that their programs use, with no caps on edges and tokens. "
        f"Under the default caps, its own {own['questions']:,} test questions get {own['right']:.1f}% right "
        f"and EM {own['em']:.1f}.",
        table(
            ["Operator", "Questions", *OUTCOMES],
            [[name, rows.sum(), *(columns[c][rows].mean() for c in OUTCOMES)] for name, rows in groups.items()],
        ),
    ]


def labelled_run(name: str) -> Run:
    def data() -> Dataset:
        graph = load_graph(data_dir() / name / "graph.tsv")
        train, test = (load_questions(data_dir() / name / f"{split}.jsonl", graph)[1] for split in ("train", "test"))
        return replace(labelled_dataset(Task(graph).linker, train), test=spelled_as_in(graph, test))

    return trained(name, data)


def labelled(name: str) -> list[str]:
    run = labelled_run(name)
    summary = scored(Retriever(run), run.examples("test")).summary()
    columns = ("questions", *OUTCOMES, "em")
    rows = [
        [group, *(scores[c] for c in columns)]
        for group, scores in (*summary.get("groups", {}).items(), ("All", summary))
    ]
    return [
        f"## {name}\n\nTrained for {training_seconds(run)} s with the default settings.",
        table(["", *columns], rows),
    ]


def main() -> None:
    chosen = sys.argv[1:] or ("world", *LABELLED)
    if "world" in chosen:
        report("operators", "Exact answer sets by operator", *world(), target="programs")
    if sections := [part for name in chosen if name != "world" for part in labelled(name)]:
        report("programs", "Exact answer sets", *sections)


if __name__ == "__main__":
    main()
