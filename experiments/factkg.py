"""Claim verification, beside a rule that reads no relation, no context at all, and text search."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from clause_env.data.questions import Example
from clause_env.graph.names import word_keys
from clause_env.graph.store import Graph
from clause_rllib.answering.evaluation import evaluate
from clause_rllib.answering.retriever import Retriever
from clause_rllib.baselines.tuning import Methods
from experiments.common import default_run, difference, report, table, training_seconds

CAPS = {"tokens": 128}


def signature(graph: Graph, example: Example) -> tuple[int, int, bool]:
    """The number of entities, how many of them have an edge to another, and whether the claim has a negation."""
    topics = example.question.scope
    linked = {
        node
        for pair in combinations(topics, 2)
        if any(graph.neighbours_among(pair[0], relation, pair[1:]) for relation in graph.relations_at(pair[0]))
        for node in pair
    }
    return len(topics), len(linked), bool({"not", "t", "no", "never"} & set(word_keys(example.question.text)))


def rule_scores(graph: Graph, train: Sequence[Example], test: Sequence[Example]) -> np.ndarray:
    """Answer with the commonest training label among claims of the same signature."""
    labels: defaultdict[tuple, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for example in train:
        labels[signature(graph, example)][example.gold.answers] += 1
    usual = {key: counts.most_common(1)[0][0] for key, counts in labels.items()}
    return 100.0 * np.array([usual.get(signature(graph, example)) == example.gold.answers for example in test])


def main() -> None:
    run = default_run("factkg")
    retriever, test = Retriever(run), run.examples("test")
    methods, budget = Methods(retriever), retriever.budget.override(CAPS)
    results = {
        n: evaluate(methods.get(n, budget), retriever.reader, test, budget).columns
        for n in ("clause", "hybrid", "none")
    }
    ours, rule = results["clause"]["em"], rule_scores(run.graph, run.examples("train"), test)
    rows = [[f"`{name}`", c["em"].mean(), difference(ours, c["em"]), c["tokens"].mean()] for name, c in results.items()]
    rows.append(["A rule on connectivity, negation and entity count", rule.mean(), difference(ours, rule), ""])
    report(
        "factkg",
        "FactKG",
        f"{len(test):,} test claims, `verdict` reader, cap of 128 tokens; trained for {training_seconds(run)} s. "
        f"The graph has {run.graph.summary()}.",
        table(["Method", "Accuracy", "CLAUSE's lead", "Tokens"], rows),
    )


if __name__ == "__main__":
    main()
