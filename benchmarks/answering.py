"""How long a warm question takes, against the bare encoder and the graph baselines. Exits non-zero on a miss."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
from sentence_transformers import SentenceTransformer

from clause_env import ENV_ID
from clause_env.data.questions import Question
from clause_rllib.answering.retriever import Retriever
from clause_rllib.baselines.tuning import Methods
from experiments.common import dataset, default_run, per_hop, report, table

QUESTIONS_PER_HOP, WARM_UP, BATCH, EPISODES = 150, 30, 3000, 600


def latencies(calls: dict[str, Callable[[str], object]], questions: Sequence[str]) -> dict[str, np.ndarray]:
    """Milliseconds per question. The callers take turns in random order, so that all meet the same conditions."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    chance = random.Random(0)
    for question in questions:
        for name in chance.sample(list(calls), len(calls)):
            times[name].append(1000 * seconds(partial(calls[name], question)))
    return {name: np.array(values[WARM_UP:]) for name, values in times.items()}


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def environment_rates(name: str) -> list[str]:
    """Steps per second under random legal actions, resets included, through each view."""
    chance = random.Random(0)
    aec, single = pettingzoo.make("aec", ENV_ID, dataset=dataset(name)), gymnasium.make(ENV_ID, dataset=dataset(name))

    def legal(observation: dict[str, np.ndarray]) -> int:
        return int(chance.choice(np.flatnonzero(observation["action_mask"]).tolist()))

    def play_aec(question: int) -> int:
        aec.reset(options={"question": question})
        for _ in aec.agent_iter():
            observation, _, terminated, truncated, info = aec.last()
            aec.step(None if terminated or truncated else legal(observation))
        return info["decisions"]

    def play_single(question: int) -> int:
        (observation, info), over = single.reset(options={"question": question}), False
        while not over:
            observation, _, terminated, truncated, info = single.step(legal(observation))
            over = terminated or truncated
        return info["decisions"]

    rates = []
    for play in (play_aec, play_single):
        for question in range(0, 256, 64):  # Links the questions.
            play(question)
        began, steps = time.perf_counter(), sum(play(number % 256) for number in range(EPISODES))
        rates.append(f"{steps / (time.perf_counter() - began):,.0f}")
    return rates


def main() -> None:
    run = default_run("metaqa")
    retriever, encoder, test = Retriever(run), SentenceTransformer(run.settings.encoder), run.examples("test")
    methods = Methods(retriever)
    ppr, pcst = (methods.get(name, retriever.budget) for name in ("ppr", "pcst"))
    questions = [example.question.text for example in per_hop(test, QUESTIONS_PER_HOP)]
    random.Random(0).shuffle(questions)
    calls: dict[str, Callable[[str], object]] = {
        "`Retriever.answer`": retriever.answer,
        "Bare encoder": encoder.encode,
        "`ppr`": lambda text: ppr([Question(text)], retriever.budget),
        "`pcst`": lambda text: pcst([Question(text)], retriever.budget),
    }
    times = latencies(calls, questions)
    ours, bare, by_ppr, by_pcst = (float(np.median(column)) for column in times.values())
    batch = [example.question.text for example in per_hop(test, BATCH // 3)]
    batched = seconds(partial(encoder.encode, batch)) / seconds(partial(retriever.answer_batch, batch))
    checks = [
        ("Median time, over the bare encoder's", ours / bare, "at most 2", ours <= 2 * bare),
        ("Speed, over `ppr`'s", by_ppr / ours, "at least 2", by_ppr >= 2 * ours),
        ("Speed, over `pcst`'s", by_pcst / ours, "at least 2", by_pcst >= 2 * ours),
        (f"Rate on a batch of {BATCH:,}, over the batched encoder's", batched, "at least 0.5", batched >= 0.5),
    ]
    report(
        "bench",
        "Speed",
        f"MetaQA, {len(questions) - WARM_UP} test questions asked one at a time, each for the first time. In the "
        "batch, questions that differ only in their topic share one encoder call, which favours MetaQA's templates.",
        table(["Call", "Median, ms", "p99, ms"], [[n, np.median(t), np.percentile(t, 99)] for n, t in times.items()]),
        table(
            ["Ratio", "Measured", "Target", "Met"],
            [[n, f"{r:.2f}", t, "yes" if ok else "**no**"] for n, r, t, ok in checks],
        ),
        table(
            ["Random steps per second", "PettingZoo", "Gymnasium"],
            [[n, *environment_rates(n)] for n in ("metaqa", "hotpotqa")],
        ),
        folder=Path(__file__).parent / "results",
    )
    sys.exit(not all(met for *_, met in checks))


if __name__ == "__main__":
    main()
