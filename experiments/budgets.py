"""One checkpoint under other prices, caps outside its training range, and a graph with edges missing."""

from __future__ import annotations

import random

from clause_env.data.questions import Example
from clause_env.importing.loading import load_graph
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from experiments.common import (
    by_hop,
    default_run,
    difference,
    history,
    per_hop,
    report,
    scored,
    table,
    triples_of,
)

PRICES = {
    "edges": (0, 0.002, 0.008, 0.03, 0.12),
    "steps": (0, 0.1, 0.2, 0.4, 0.8),
    "tokens": (0, 0.0003, 0.001, 0.004, 0.015),
}
# Training draws 2 to 1,024 edges, 1 to 16 steps and 24 to 4,096 tokens.
UNUSUAL_CAPS: tuple[dict[str, float | None], ...] = (
    {"edges": 1},
    {"tokens": 12},
    {"tokens": 20},
    {"edges": 3000, "steps": 100, "tokens": 12_000},
)
QUESTIONS_PER_HOP, HOTPOT_QUESTIONS = 400, 150


def price_table(retriever: Retriever, examples: list[Example], score: str) -> str:
    rows = []
    for cost, prices in PRICES.items():
        results = [scored(retriever, examples, prices={cost: price}).columns for price in prices]
        cells = [
            f"{p:g}: **{r[cost].mean():.2f}** ({r[score].mean():.1f})" for p, r in zip(prices, results, strict=True)
        ]
        rows.append([cost, *cells])
    return table(["Cost", *(f"Price {number}" for number in range(1, 6))], rows)


def learning_row(run: Run) -> list[object]:
    scores = {int(row["iteration"]): 100 * row["validation/score"] for row in history(run) if "validation/score" in row}
    return [
        run.dataset,
        scores[0],
        max(score for at, score in scores.items() if at),
        max(scores, key=scores.__getitem__),
    ]


def main() -> None:
    run, hotpot = default_run("metaqa"), default_run("hotpotqa")
    retriever, examples = Retriever(run), per_hop(run.examples("test"), QUESTIONS_PER_HOP)
    usual = scored(retriever, examples)
    cases = {"Default": usual} | {f"Caps {caps}": scored(retriever, examples, caps) for caps in UNUSUAL_CAPS}
    triples, chance = triples_of(run.graph), random.Random(0)
    for share in (0.1, 0.5):
        thinned = load_graph(chance.sample(triples, round((1 - share) * len(triples))))
        cases[f"{share:.0%} of edges removed"] = scored(Retriever(run, graph=thinned), examples)
    rows = [
        [
            name,
            by_hop(e, "em"),
            difference(e.columns["em"], usual.columns["em"]),
            by_hop(e, "f1"),
            by_hop(e, "no_evidence"),
            e.summary()["violations"],
        ]
        for name, e in cases.items()
    ]
    documents = Retriever(hotpot, reader="path", tokenizer=hotpot.settings.reader.removeprefix("hf:"))
    report(
        "budgets",
        "One checkpoint under other budgets",
        "## Prices\n\nOne price varies at a time, under the default caps. Cells are price: **mean cost** (score).",
        f"MetaQA, {QUESTIONS_PER_HOP} test questions per hop count; the score is F1.",
        price_table(retriever, examples, "f1"),
        f"HotpotQA, {HOTPOT_QUESTIONS} dev questions; the score is support F1.",
        price_table(documents, hotpot.examples("test")[:HOTPOT_QUESTIONS], "support_f1"),
        "## What reinforcement learning adds\n\nThe default runs' validation scores, which pick their checkpoints: the "
        "reward less the priced costs, under the default budget and varied ones. Iteration 0 is the warm start.",
        table(["Run", "Warm start", "Best after it", "Iteration kept"], map(learning_row, (run, hotpot))),
        "## Unusual caps and missing edges\n\nThe same MetaQA questions and labels. Cells are 1 / 2 / 3 hops.",
        table(["Setting", "Hits@1", "Against default", "F1", "No evidence, %", "Violations"], rows),
    )


if __name__ == "__main__":
    main()
