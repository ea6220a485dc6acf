"""Answering one warm question, a batch, and from a cold start."""

from __future__ import annotations

import random
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.common import Check, latencies, publish, seconds
from clause_env.data.questions import Question, limited
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.baselines.tuning import Methods
from experiments.common import default_run, per_hop, table

QUESTIONS_PER_HOP, BATCH, COLD_STARTS = 150, 2000, 5


def warm_times(run: Run, encoder: SentenceTransformer) -> dict[str, np.ndarray]:
    retriever = Retriever(run)
    methods = Methods(retriever)
    ppr, pcst = (methods.get(name, retriever.budget) for name in ("ppr", "pcst"))
    texts = [example.question.text for example in per_hop(run.examples("test"), QUESTIONS_PER_HOP)]
    random.Random(0).shuffle(texts)
    calls: dict[str, Callable[[int], object]] = {
        "`Retriever.answer`": lambda at: retriever.answer(texts[at]),
        "Bare encoder": lambda at: encoder.encode(texts[at]),
        "`ppr`": lambda at: ppr([Question(texts[at])], retriever.budget),
        "`pcst`": lambda at: pcst([Question(texts[at])], retriever.budget),
    }
    return latencies(calls, len(texts))


def batch_rates(run: Run, encoder: SentenceTransformer) -> tuple[float, float]:
    """Questions per second of `retrieve_batch` and of the bare encoder, on questions that neither has seen."""
    retriever, texts = Retriever(run), [example.question.text for example in limited(run.examples("test"), BATCH)]
    retriever.retrieve_batch([example.question.text for example in run.examples("validation")[:32]])
    ours, bare = (len(texts) / seconds(partial(call, texts)) for call in (retriever.retrieve_batch, encoder.encode))
    return ours, bare


def cold_times(run: Run) -> dict[str, np.ndarray]:
    clause = Path(sys.executable).with_name("clause")
    commands: dict[str, list] = {
        "`import sentence_transformers`": [sys.executable, "-c", "import sentence_transformers"],
        "`clause --help`": [clause, "--help"],
        "`clause ask`": [clause, "ask", run.path, run.examples("test")[0].question.text],
    }

    def start(command: list, _: int) -> None:
        subprocess.run(command, check=True, capture_output=True)

    return latencies({name: partial(start, command) for name, command in commands.items()}, COLD_STARTS + 1, 1)


def run() -> bool:
    metaqa = default_run("metaqa")
    encoder = SentenceTransformer(metaqa.settings.encoder)
    times = warm_times(metaqa, encoder) | cold_times(metaqa)
    ours, bare, ppr, pcst, importing, helping, asking = (float(np.median(column)) for column in times.values())
    batches = {name: batch_rates(default_run(name), encoder) for name in ("metaqa", "world", "hotpotqa")}
    checks = [
        Check.at_most("A warm question's median time, over the bare encoder's", ours / bare, 2),
        Check.at_least("Its speed, over `ppr`'s", ppr / ours, 2),
        Check.at_least("Its speed, over `pcst`'s", pcst / ours, 2),
        *(Check.at_least(f"Batch rate on `{n}`, over the encoder's", a / b, 0.5) for n, (a, b) in batches.items()),
        Check.at_most("`clause --help`, over importing `sentence_transformers`", helping / importing, 0.1),
        Check.at_most("`clause ask` from a cold start, over the same", asking / importing, 1.3),
    ]
    return publish(
        "answering",
        "Speed of answering",
        checks,
        "MetaQA test questions, asked one at a time and each for the first time; then new processes.",
        table(
            ["Call", "Calls", "Median, ms", "p99, ms"],
            [[n, len(t), *np.percentile(t, [50, 99])] for n, t in times.items()],
        ),
        f"Up to {BATCH:,} test questions in one batch. Questions that differ only in their topic share one encoder "
        "call, which favours MetaQA's templates. HotpotQA's are searched for among all the run's passages.",
        table(
            ["Questions per second", "`retrieve_batch`", "Bare encoder"], [[f"`{n}`", *r] for n, r in batches.items()]
        ),
    )
