"""What each part contributes, from short runs on MetaQA under tight targets."""

from __future__ import annotations

from typing import Any

import numpy as np

from clause_env.budget import Costs
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.scoring import evaluate
from clause_rllib.launcher import ray_session
from experiments.common import dataset, difference, per_hop, report, table, trained
from experiments.scripted import (
    Rule,
    likeliest_relation,
    static_subgraph,
    top_k_curation,
    walk_what_was_added,
    with_rule,
)

SEEDS = (0, 1, 2)
SHORT: dict[str, Any] = {
    "targets": Costs(8, 6, 64),
    "augment": False,
    "warm_start": 2500,
    "max_questions": 6000,
    "iterations": 30,
}
TRAINED: dict[str, dict[str, Any]] = {
    "LC-MAPPO": {},
    "No duals": {"trainer": "mappo"},
    "Fixed λ": {"trainer": "fixed-penalty"},
    "Pure COMA": {"advantage": "coma"},
    "No warm start": {"warm_start": 0},
    "Warm start, priced to the targets": {"iterations": 0},
    "One policy": {"shared_head": True},
}
SCRIPTED: dict[str, Rule] = {
    "Architect: every relation": static_subgraph,
    "Architect: the relation most like the question": likeliest_relation,
    "Navigator: walk the fan just added": walk_what_was_added,
    "Curator: top k": top_k_curation,
}
BUDGETS: dict[str, dict[str, float | None]] = {
    "Default caps, learned prices": {},
    "Caps of 12 edges and 128 tokens, no prices": {"edges": 12, "tokens": 128},
}
QUESTIONS_PER_HOP = 300


def main() -> None:
    with ray_session():
        runs = {
            name: [
                trained(f"ablation-{number}-{seed}", lambda: dataset("metaqa"), seed=seed, **SHORT | settings)
                for seed in SEEDS
            ]
            for number, (name, settings) in enumerate(TRAINED.items())
        }
    examples = per_hop(runs["LC-MAPPO"][0].examples("test"), QUESTIONS_PER_HOP)
    teams = {name: ([Retriever(run) for run in seeds], lambda episode, action: action) for name, seeds in runs.items()}
    variants: dict[str, tuple[list[Retriever], Rule]] = {
        **teams,
        **{n: (teams["LC-MAPPO"][0], rule) for n, rule in SCRIPTED.items()},
    }
    sections = []
    for title, caps in BUDGETS.items():
        results = {}
        for name, (retrievers, rule) in variants.items():
            seeds = [
                evaluate(with_rule(r, rule), r.reader, examples, r.budget.override(caps, Costs() if caps else None))
                for r in retrievers
            ]
            results[name] = {column: np.stack([seed.columns[column] for seed in seeds]) for column in seeds[0].columns}
        full = results["LC-MAPPO"]
        rows = [
            [
                name,
                *(cell for c in ("em", "f1", "edges") for cell in (r[c].mean(), difference(r[c], full[c]))),
                r["tokens"].mean(),
            ]
            for name, r in results.items()
        ]
        sections += [
            f"## {title}",
            table(["Variant", "Hits@1", "Change", "F1", "Change", "Edges", "Change", "Tokens"], rows),
        ]
    method = (
        f"MetaQA, {QUESTIONS_PER_HOP} test questions per hop count. Each variant is trained with {len(SEEDS)} "
        "seeds for "
        f"{SHORT['iterations']} iterations, with targets of 8 edges and 64 tokens. Changes are against LC-MAPPO, "
        "with 95% intervals from a paired bootstrap over seeds and questions. The last four put a rule from "
        "`experiments/scripted.py` in one agent's place; the other two agents are not retrained."
    )
    report("ablations", "Ablations", method, *sections)


if __name__ == "__main__":
    main()
