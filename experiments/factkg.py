"""Claim verification, beside a rule that reads no relation, no context at all, and text search."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from clause_env.data.questions import Example
from clause_env.graph.connectivity import connected_groups
from clause_env.graph.names import word_keys
from clause_env.graph.store import Graph
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.baselines.tuning import Methods
from clause_rllib.evaluation.scoring import evaluate
from experiments.common import default_run, difference, report, table, training_seconds

CAPS = {"tokens": 128}


def signature(graph: Graph, example: Example) -> tuple[int, int, int, bool]:
    """The claim's number of entities, its groups of them one and two hops apart, and whether it has a negation."""
    topics = example.question.scope
    around = {n: {t for r in graph.relations_at(n) for t in graph.neighbours(n, r)} for n in topics}
    adjacent = [(a, b) for a, b in combinations(topics, 2) if b in around[a]]
    near = [(a, b) for a, b in combinations(topics, 2) if b in around[a] or not around[a].isdisjoint(around[b])]
    one_hop, two_hops = (len(set(connected_groups(pairs, topics).values())) for pairs in (adjacent, near))
    return len(topics), one_hop, two_hops, bool({"not", "t", "no", "never"} & set(word_keys(example.question.text)))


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
    rows = [
        [f"`{name}`", c["em"].mean(), "" if name == "clause" else difference(ours, c["em"]), c["tokens"].mean()]
        for name, c in results.items()
    ]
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
