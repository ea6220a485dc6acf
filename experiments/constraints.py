"""Do the multipliers hold the mean costs to their targets, and at what accuracy?"""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from clause_env.budget import NO_CAPS, Costs
from clause_env.data.dataset import Dataset
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.launcher import ray_session
from experiments.common import RESULTS, by_hop, dataset, difference, history, per_hop, report, scored, table, trained

# Steps are held just above the three that the questions need, so that RCPO's sum has no slack to spend.
TARGETS = Costs(15, 3.1, 128)
COMMON: dict[str, Any] = {
    "caps": NO_CAPS,
    "augment": False,
    "warm_start": 3000,
    "max_questions": 8000,
    "varied_share": 0.0,
    "iterations": 80,
}
TRAINERS: dict[str, dict[str, Any]] = {
    "LC-MAPPO": {},
    "LC-MAPPO, PID": {"trainer": "lc-mappo-pid"},
    "RCPO": {"trainer": "rcpo"},
    "Fixed penalty 0.003": {"trainer": "fixed-penalty", "fixed_prices": Costs(0.003)},
    "Fixed penalty 0.01": {"trainer": "fixed-penalty", "fixed_prices": Costs(0.01)},
    "MAPPO": {"trainer": "mappo"},
    "Warm start, priced to the targets": {"iterations": 0},
}
TEST_QUESTIONS = 4000

Columns = dict[str, np.ndarray]


@cache
def three_hops() -> Dataset:
    data = dataset("metaqa")
    train, validation, test = (per_hop(s, None, ["3-hop"]) for s in (data.train, data.validation, data.test))
    return Dataset(data.name, data.graph, train, validation, test)


def learned_price(run: Run, cost: str) -> float:
    """The price that the kept policy answers with."""
    return getattr(run.load_policy()[1], cost)


def mixed(dear: Columns, cheap: Columns, edges: float) -> Columns:
    """The expected results of drawing one of two policies for each question, so as to spend `edges` on average."""
    low, high = cheap["edges"].mean(), dear["edges"].mean()
    share = float(np.clip((edges - low) / (high - low), 0, 1))
    return {name: share * dear[name] + (1 - share) * cheap[name] for name in dear}


def edge_target(runs: dict[str, Run]) -> list[str]:
    examples = per_hop(runs["LC-MAPPO"].examples("test"), TEST_QUESTIONS, ["3-hop"])
    results = {name: scored(Retriever(run), examples).columns for name, run in runs.items()}
    ours = results["LC-MAPPO"]
    penalised = results["Fixed penalty 0.003"], results["Fixed penalty 0.01"]
    results["The two fixed penalties, mixed to LC-MAPPO's edges"] = mixed(*penalised, ours["edges"].mean())
    rows = [
        [
            name,
            c["f1"].mean(),
            difference(ours["f1"], c["f1"]),
            f"{c['edges'].mean():.2f}",
            c["tokens"].mean(),
            *(f"{learned_price(runs[name], cost):.4f}" if name in runs else "" for cost in ("edges", "tokens")),
        ]
        for name, c in results.items()
    ]
    return [
        "## MetaQA 3-hop, targets of 15 edges and 128 tokens\n\nSet-F1 reward, no caps, one seed, "
        f"{len(examples):,} test questions. Only rows with like mean edges can be compared on F1.",
        table(["Trainer", "F1", "LC-MAPPO's lead", "Edges", "Tokens", "λ edges", "λ tokens"], rows),
        "![Multipliers and costs over training](constraints.png)",
    ]


def step_target(run: Run) -> list[str]:
    retriever = Retriever(run)
    result = scored(retriever, per_hop(run.examples("test"), TEST_QUESTIONS // 2))
    c = result.columns
    row = [f"{c['steps'].mean():.3f}", c["em"].mean(), by_hop(result, "em"), f"{learned_price(run, 'steps'):.3f}"]
    return [
        f"## MetaQA, a target of 1.5 steps\n\nNo caps, one seed, {TEST_QUESTIONS // 2:,} test questions per hop count.",
        table(["Steps", "Hits@1", "Hits@1, 1 / 2 / 3 hops", "λ steps"], [row]),
    ]


def plot(runs: dict[str, Run], stepping: Run) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    grid = figure.subplots(2, 3, sharex="col")
    for (prices, costs), cost in zip(grid.T, ("edges", "tokens", "steps"), strict=True):
        shown = {"LC-MAPPO": stepping} if cost == "steps" else {name: runs[name] for name in list(TRAINERS)[:3]}
        for name, run in shown.items():
            rows = [row for row in history(run) if f"train/{cost}" in row]
            for axes, key in ((prices, f"price/{cost}"), (costs, f"train/{cost}")):
                axes.plot([row["iteration"] for row in rows], [row[key] for row in rows], label=name)
        costs.axhline(getattr(run.settings.targets, cost), color="black", linestyle="--", linewidth=1)
        prices.set(ylabel=f"λ, reward per {cost[:-1]}", title="all hops, 1.5 steps" if cost == "steps" else "3 hops")
        costs.set(ylabel=f"mean {cost} (dashed: target)", xlabel="iteration")
    grid[0, 0].legend()
    figure.savefig(RESULTS / "constraints.png", dpi=100)


def balanced() -> Dataset:
    """The three hop counts in equal shares, as in the test sample."""
    data = dataset("metaqa")
    return replace(data, train=per_hop(data.train, 2600), validation=per_hop(data.validation, 500))


def main() -> None:
    with ray_session():
        runs = {
            name: trained(f"constraints-{number}", three_hops, targets=TARGETS, reward="f1", **COMMON | settings)
            for number, (name, settings) in enumerate(TRAINERS.items())
        }
        stepping = trained(
            "constraints-steps",
            balanced,
            targets=Costs(64, 1.5, 320),
            **COMMON | {"varied_share": 0.3, "iterations": 120},
        )
    plot(runs, stepping)
    report("constraints", "Targets on the mean costs", *edge_target(runs), *step_target(stepping))


if __name__ == "__main__":
    main()
