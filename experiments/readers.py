"""Which reader is most accurate on HotpotQA's gold evidence?"""

from __future__ import annotations

import time

import numpy as np

from clause_env.answers.metrics import score
from clause_env.data.questions import Example, limited
from clause_env.graph.documents import CONTAINS
from clause_env.graph.store import Graph
from clause_env.readers import get_reader
from clause_env.rules.context import Context, Item
from clause_env.text.tokenizer import get_token_counter
from experiments.common import dataset, difference, report, table

CANDIDATES = (
    "google/flan-t5-base",
    "google/flan-t5-large",
    "google/flan-t5-small",
    "deepset/roberta-base-squad2",
    "distilbert/distilbert-base-cased-distilled-squad",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
QUESTIONS = 150


def gold_context(graph: Graph, example: Example) -> Context:
    sentences = (node for passage in example.question.scope for node in graph.neighbours(passage, CONTAINS))
    wanted = [n for n in sentences if (graph.name(graph.passage(n)), graph.position(n)) in example.gold.support]
    return Context(graph, get_token_counter()).extended(map(Item, wanted))


def main() -> None:
    hotpot = dataset("hotpotqa")
    examples = limited(hotpot.validation, QUESTIONS)
    contexts = [gold_context(hotpot.graph, example) for example in examples]
    yes_no = np.array([example.gold.answers[0] in ("yes", "no") for example in examples])
    comparison = np.array([example.group == "comparison" for example in examples])
    rows, matches = [], []
    for model in CANDIDATES:
        reader, began = get_reader(f"hf:{model}"), time.perf_counter()
        answers = reader.read([example.question.text for example in examples], contexts)
        milliseconds = round(1000 * (time.perf_counter() - began) / len(examples))
        scores = [score(a, c, e.gold, free_text=True) for a, c, e in zip(answers, contexts, examples, strict=True)]
        em, f1 = (100 * np.array([row[name] for row in scores]) for name in ("em", "f1"))
        matches.append(em)
        rows.append(
            [
                model,
                em.mean(),
                difference(em, matches[0]),
                f1.mean(),
                em[comparison].mean(),
                em[yes_no].mean(),
                milliseconds,
            ]
        )
    header = [
        "Reader",
        "EM",
        "Against the first",
        "F1",
        f"EM, comparison ({comparison.sum()})",
        f"EM, yes/no ({yes_no.sum()})",
    ]
    report(
        "readers",
        "Readers on HotpotQA's gold evidence",
        f"{len(examples)} validation questions, a slice of the training file. The first reader is the default.",
        table([*header, "ms per question"], rows),
    )


if __name__ == "__main__":
    main()
