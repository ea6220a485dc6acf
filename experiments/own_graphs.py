"""Users' own data: another graph, no labels, questions without an answer, and a pooled corpus."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from clause_env.data import hotpotqa
from clause_env.data.dataset import Dataset
from clause_env.data.own import unlabelled_dataset
from clause_env.data.questions import Example, Gold, Question
from clause_env.files import data_dir
from clause_env.graph.store import Graph
from clause_env.importing.loading import load_graph
from clause_env.linking.entities import unmarked
from clause_env.linking.passages import PassageLinker
from clause_env.linking.search import top
from clause_rllib.answering.retriever import Retriever
from clause_rllib.evaluation.baselines.tuning import Methods
from clause_rllib.evaluation.scoring import evaluate
from experiments.common import (
    by_hop,
    default_run,
    difference,
    per_hop,
    report,
    scored,
    table,
    trained,
    training_seconds,
    triples_of,
)
from experiments.programs import labelled_run

# Model-written, and used for nothing but this measurement.
FOREIGN_QUESTIONS = (
    "who produced [{}]", "what is the running time of [{}]", "how much money did [{}] earn",
    "who edited the movie [{}]",
    "in which country was [{}] shot", "what is the tagline of [{}]", "which festival premiered [{}]",
    "what age certificate does [{}] have", "who owns the rights to [{}]", "what camera was used on [{}]",
    "which songs are on the soundtrack of [{}]", "who designed the poster for [{}]", "where can I stream [{}]",
    "how many Oscars did [{}] get", "who performed the stunts in [{}]", "what is the aspect ratio of [{}]",
    "which company did the special effects of [{}]", "who was the casting agent for [{}]",
    "how many tickets did [{}] sell", "which city is [{}] set in",
)  # fmt: skip


def path_question() -> list[str]:
    run = labelled_run("pathquestion")
    summary = scored(Retriever(run), run.examples("test")).summary()
    return [
        f"## PathQuestion\n\n`--graph` and `--questions` with default settings; trained for {training_seconds(run)} s.",
        table(
            ["Questions", "EM", "F1", "Edges", "Tokens"],
            [[summary[c] for c in ("questions", "em", "f1", "edges", "tokens")]],
        ),
    ]


def without_labels() -> list[str]:
    labelled = default_run("metaqa")
    run = trained("metaqa-unlabelled", lambda: unlabelled_dataset(load_graph(data_dir() / "metaqa" / "kb.txt")))
    examples, caps = per_hop(labelled.examples("test"), 300), {"tokens": 256}
    ours = scored(Retriever(run), examples, caps)
    whole = scored(Retriever(run), labelled.examples("test"), caps)
    rows = [
        ["`clause`, whole test sets", by_hop(whole, "em"), by_hop(whole, "f1"), ""],
        ["`clause`", by_hop(ours, "em"), by_hop(ours, "f1"), ""],
    ]
    retriever = Retriever(labelled)
    methods, budget = Methods(retriever), retriever.budget.override(caps)
    for name in ("bm25", "dense", "hybrid", "khop", "ppr", "pcst"):
        theirs = evaluate(methods.get(name, budget), retriever.reader, examples, budget)
        rows.append(
            [
                f"`{name}`",
                by_hop(theirs, "em"),
                by_hop(theirs, "f1"),
                difference(ours.columns["em"], theirs.columns["em"]),
            ]
        )
    return [
        f"## MetaQA without questions\n\n`--graph kb.txt` alone, trained for {training_seconds(run)} s. `path` "
        "reader, 256 "
        "tokens, 300 test questions per hop count. The baselines' settings were chosen on labelled validation "
        "questions.",
        table(["Method", "Hits@1, 1 / 2 / 3 hops", "F1", "CLAUSE's lead in Hits@1"], rows),
    ]


def abstaining() -> list[str]:
    run, chance = default_run("metaqa"), random.Random(0)
    retriever, triples = Retriever(run), triples_of(run.graph)
    examples = per_hop(run.examples("test"), 1000)
    episodes = retriever.play([example.question for example in examples], retriever.budget)
    cases = {"Ordinary test questions": (retriever, examples)}
    asked = per_hop(examples, 150)
    gone = {e.question.text.partition("[")[2].rpartition("]")[0].lower() for e in asked}
    remaining = [triple for triple in triples if not {triple[0].lower(), triple[2].lower()} & gone]
    cases["The topic was removed from the graph"] = (Retriever(run, graph=load_graph(remaining)), asked)
    for relation in ("written_by", "has_genre", "in_language"):
        needing = [
            example
            for example, episode in zip(examples, episodes, strict=True)
            if any(triple.relation == relation for piece in episode.context.evidence()[:1] for triple in piece.triples)
        ]
        lacking = load_graph([triple for triple in triples if triple[1] != relation])
        cases[f"`{relation}`, which they need, was removed"] = (
            Retriever(run, graph=lacking),
            needing[:: max(1, len(needing) // 200)],
        )
    films = sorted({head for head, _, _ in triples})
    foreign = [
        Example(Question(text.format(chance.choice(films))), Gold(())) for text in FOREIGN_QUESTIONS for _ in range(15)
    ]
    cases[f"{len(FOREIGN_QUESTIONS)} model-written wordings of relations that it never had"] = (retriever, foreign)
    rows = []
    for name, (answering, questions) in cases.items():
        plain = list(map(unmarked, questions))
        rows.append(
            [name, len(questions), *(scored(answering, q).columns["no_evidence"].mean() for q in (questions, plain))]
        )
    return ['## "No evidence found" on MetaQA', table(["Questions", "Count", "With brackets, %", "Without, %"], rows)]


def pooled(name: str) -> tuple[Graph, list[Example]]:
    graph, examples = hotpotqa.read_questions(data_dir() / "hotpotqa" / name)
    return graph, [example._replace(question=Question(example.question.text)) for example in examples]


def rankings(retriever: Retriever, examples: Sequence[Example], dense_weight: float) -> list[list[int]]:
    finder = retriever.linker.finder
    assert isinstance(finder, PassageLinker)
    texts = [example.question.text for example in examples]
    wordings = retriever.linker.wordings(texts, keep=True)
    scores = finder.search(texts, np.array([wordings[text].pooled for text in texts]), dense_weight)
    return [finder.passages[top(row, 5)].tolist() for row in scores]


def recall_at(count: int, graph: Graph, ranked: Sequence[Sequence[int]], examples: Sequence[Example]) -> np.ndarray:
    titles = [list(dict.fromkeys(map(graph.name, nodes)))[:count] for nodes in ranked]
    wanted = [{title for title, _ in example.gold.support} for example in examples]
    return 100 * np.array(
        [len(gold.intersection(found)) / len(gold) for found, gold in zip(titles, wanted, strict=True)]
    )


def pooled_corpus() -> list[str]:
    def data() -> Dataset:
        graph, examples = pooled("hotpot_train_v1.1.json")
        examples = random.Random(0).sample(examples, len(examples))
        return Dataset("pooled", graph, examples[250:], examples[:250], examples[:250])

    run = trained("hotpotqa-pooled", data, reader="path", iterations=40)
    home, held_out = Retriever(run), run.examples("validation")
    weight = max((0.25, 0.5, 0.75), key=lambda w: recall_at(2, run.graph, rankings(home, held_out, w), held_out).mean())
    graph, examples = pooled("hotpot_dev_distractor_v1.json")
    retriever = Retriever(run, graph=graph)
    hybrid = rankings(retriever, examples, weight)
    ours = [
        [
            *(graph.passage(item.end) for item in episode.context.items),
            *(graph.passage(end) for trail in episode.pool for end in trail.ends),
            *rest,
        ]
        for episode, rest in zip(retriever.play([e.question for e in examples], retriever.budget), hybrid, strict=True)
    ]
    rows = []
    for count in (2, 5):
        first, second = (recall_at(count, graph, ranked, examples) for ranked in (ours, hybrid))
        rows.append([f"Recall@{count}", first.mean(), second.mean(), difference(first, second)])
    return [
        f"## HotpotQA as one corpus\n\nTrained for {training_seconds(run)} s on the training questions over their "
        "own pooled "
        f"paragraphs, then pointed at the dev paragraphs ({graph.summary()}) with {len(examples):,} questions. "
        "CLAUSE's ranking is the paragraphs that it selected from, then those that it opened, then `hybrid`'s.",
        table(["Paragraphs", "`clause`", "`hybrid`", "Lead"], rows),
    ]


def main() -> None:
    report(
        "own-graphs",
        "Users' own graphs and documents",
        *path_question(),
        *without_labels(),
        *abstaining(),
        *pooled_corpus(),
    )


if __name__ == "__main__":
    main()
