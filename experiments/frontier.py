"""CLAUSE against every baseline, with the same graph, reader, tokenizer and cap on tokens."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from clause_env.data.questions import Example
from clause_env.files import digest, file_digest, read_json, write_json
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.baselines.tuning import BASELINES, Methods
from clause_rllib.evaluation.scoring import Evaluation, evaluate
from experiments.common import RESULTS, code_version, default_run, difference, hardware, per_hop, report, table

CAPS = (64, 128, 256, 512)
SMALL_READER = "hf:google/flan-t5-small"

Results = dict[tuple[str, int], Evaluation]


class Panel(NamedTuple):
    title: str
    metric: str
    results: Results


def compare(
    retriever: Retriever, examples: Sequence[Example], names: Sequence[str], caps: Sequence[int] = CAPS
) -> Results:
    methods = Methods(retriever)
    setting = digest([code_version(), file_digest(Path(__file__)), file_digest(retriever.run.policy_path), hardware()])

    def measure(name: str, cap: int) -> Evaluation:
        """Reading takes long, so each finished measurement is kept with the run."""
        reader = f"{retriever.task.reader_name} {retriever.rules.counter.name}"
        key = digest([setting, name, str(cap), reader, repr(examples)])
        path = retriever.run.path / "frontier" / f"{key}.json"
        if not path.exists():
            budget = retriever.budget.override({"tokens": cap})
            method = methods.get(name, budget)
            method([examples[0].question], budget)  # Indexes are built before the clock starts.
            found = evaluate(method, retriever.reader, examples, budget, guess=name != "clause")
            write_json(path, [{column: values.tolist() for column, values in found.columns.items()}, found.seconds])
        columns, seconds = read_json(path)
        groups = np.array([example.group for example in examples])
        return Evaluation({column: np.array(values) for column, values in columns.items()}, groups, seconds)

    return {(name, cap): measure(name, caps[0] if name == "none" else cap) for name in names for cap in caps}


def panel_table(panel: Panel) -> str:
    score = {key: evaluation.columns[panel.metric] for key, evaluation in panel.results.items()}
    names = list(dict.fromkeys(name for name, _ in score))
    rows: list[list[object]] = []
    for name in names:
        last = panel.results[name, CAPS[-1]]
        cells = [
            f"{score[name, cap].mean():.1f} ({panel.results[name, cap].columns['tokens'].mean():.0f})" for cap in CAPS
        ]
        rows.append([f"`{name}`", *cells, 1000 * last.seconds / len(last.groups)])
    rivals = {cap: max((score[name, cap] for name in names[1:]), key=lambda column: column.mean()) for cap in CAPS}
    rows.append(["Lead over the best", *(difference(score["clause", cap], rivals[cap]) for cap in CAPS), ""])
    return f"## {panel.title}\n\n" + table(
        ["Method", *(f"Cap {cap}" for cap in CAPS), "ms per question, cap 512"], rows
    )


def plot(panels: Sequence[Panel]) -> None:
    figure = Figure(figsize=(11, 7.6), layout="constrained")
    colours = {name: f"C{number}" for number, name in enumerate(["clause", *BASELINES])}
    lines = {}
    for axes, panel in zip(figure.subplots(2, 2).flat, panels, strict=True):
        for name in dict.fromkeys(name for name, _ in panel.results):
            x, y = ([panel.results[name, cap].columns[c].mean() for cap in CAPS] for c in ("tokens", panel.metric))
            (lines[name],) = axes.plot(
                x, y, "o-", color=colours[name], linewidth=3 if name == "clause" else 1.2, markersize=5
            )
        axes.set(
            title=panel.title,
            xlabel="mean tokens in the context",
            ylabel=panel.metric.replace("_", " ").upper(),
            ylim=(-2, 102),
        )
        axes.title.set_fontsize(10)
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    figure.savefig(RESULTS / "frontier.png", dpi=100)


def against_hybrid(retriever: Retriever, examples: Sequence[Example]) -> str:
    ours = compare(retriever, examples, ["clause"], [512])["clause", 512].columns
    rows: list[list[object]] = [
        ["`clause`, cap 512", *(ours[c].mean() for c in ("em", "f1", "support_f1", "tokens")), ""]
    ]
    for (_, cap), evaluation in compare(retriever, examples, ["hybrid"], [128, 512]).items():
        theirs = evaluation.columns
        rows.append(
            [
                f"`hybrid`, cap {cap}",
                *(theirs[c].mean() for c in ("em", "f1", "support_f1", "tokens")),
                difference(ours["em"], theirs["em"]),
            ]
        )
    title = f"## HotpotQA against `hybrid`, flan-t5-base, {len(examples)} dev questions\n\n"
    return title + table(["Method", "EM", "F1", "Support F1", "Tokens", "CLAUSE's lead in EM"], rows)


def main() -> None:
    metaqa, hotpot = default_run("metaqa"), default_run("hotpotqa")
    everything = ["clause", *BASELINES]
    without_a_model = [name for name in everything if name not in ("none", "react")]
    multi_hop, dev = per_hop(metaqa.examples("test"), 75, ["2-hop", "3-hop"]), hotpot.examples("test")
    panels = [
        Panel(
            "MetaQA 2- and 3-hop, flan-t5-small, 150 questions",
            "em",
            compare(Retriever(metaqa, reader=SMALL_READER), multi_hop, everything),
        ),
        Panel(
            "MetaQA 1- to 3-hop, path reader, 300 questions",
            "f1",
            compare(Retriever(metaqa), per_hop(metaqa.examples("test"), 100), without_a_model),
        ),
        Panel(
            "HotpotQA, flan-t5-small, 200 questions",
            "em",
            compare(Retriever(hotpot, reader=SMALL_READER), dev[:200], everything),
        ),
        Panel(
            "HotpotQA evidence, 300 questions",
            "support_f1",
            compare(Retriever(hotpot, reader="path"), dev[:300], without_a_model),
        ),
    ]
    plot(panels)
    method = (
        "Test questions. Cells are the score (mean tokens). Each baseline chooses on validation questions how much of "
        "the cap to use. Leads have paired bootstrap 95% intervals."
    )
    report(
        "frontier",
        "The accuracy-cost frontier",
        "![Accuracy against tokens](frontier.png)",
        method,
        *map(panel_table, panels),
        against_hybrid(Retriever(hotpot), dev[:400]),
    )


if __name__ == "__main__":
    main()
