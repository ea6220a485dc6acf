"""Accuracy of the default runs on their test sets."""

from __future__ import annotations

from clause_env.data.metaqa import read_questions
from clause_env.files import data_dir
from clause_env.linking.entities import unmarked
from clause_rllib.answering.retriever import Retriever
from clause_rllib.cli.report import format_answer
from experiments.common import (
    HOPS,
    by_hop,
    default_run,
    report,
    scored,
    table,
    training_seconds,
)

_COLUMNS = ("em", "f1", "edges", "steps", "tokens")


def metaqa() -> list[str]:
    run = default_run("metaqa")
    retriever, test = Retriever(run), run.examples("test")
    paraphrased = [e for hop in HOPS for e in read_questions(data_dir() / "metaqa" / hop / "ntm" / "qa_test.txt")]
    cases = {
        "Default caps": scored(retriever, test),
        "`--edges 512 --tokens 4096`": scored(retriever, test, {"edges": 512, "tokens": 4096}),
        "`--edges 12 --tokens 128`": scored(retriever, test, {"edges": 12, "tokens": 128}),
        "Brackets removed": scored(retriever, list(map(unmarked, test))),
        "Paraphrased (`ntm`)": scored(retriever, paraphrased),
    }
    rows = [
        [name, len(e.groups), *(by_hop(e, column) for column in _COLUMNS), e.summary()["violations"]]
        for name, e in cases.items()
    ]
    question = "who acted in the same films as [Brian Backer]"
    return [
        f"## MetaQA\n\nOne policy, trained for {training_seconds(run)} s; `path` reader. Each cell is 1 / 2 / 3 hops.",
        table(["Setting", "Questions", "Hits@1", "F1", "Edges", "Steps", "Tokens", "Violations"], rows),
        f"```text\n{question}\n{format_answer(retriever.answer(question))}\n```",
    ]


def whole_test_set(name: str, columns: tuple[str, ...]) -> list[str]:
    run = default_run(name)
    summary = scored(Retriever(run), run.examples("test")).summary()
    rows = [[group, *(scores[c] for c in columns)] for group, scores in (*summary["groups"].items(), ("all", summary))]
    return [
        f"## {name}\n\nTrained for {training_seconds(run)} s; `{run.settings.reader}` reader.",
        table(["", *columns], rows),
    ]


def main() -> None:
    support = ("support_em", "support_f1", "joint_em", "joint_f1")
    sections = [
        *metaqa(),
        *whole_test_set("hotpotqa", ("questions", "em", "f1", *support, "edges", "steps", "tokens")),
    ]
    report("accuracy", "Accuracy of the default runs", *sections)


if __name__ == "__main__":
    main()
