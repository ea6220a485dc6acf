"""`clause eval`"""

from __future__ import annotations

import json
from argparse import Namespace

from clause_env.data.catalog import load_questions
from clause_env.data.questions import Question, limited
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, chosen
from clause_rllib.cli.report import format_scores
from clause_rllib.cli.sources import chosen_graph
from clause_rllib.evaluation.baselines.tuning import Methods
from clause_rllib.evaluation.scoring import evaluate


def run(options: Namespace) -> None:
    trained = Run(options.run)
    other = chosen_graph(options)
    if options.questions:
        graph, examples = load_questions(options.questions, other or trained.graph, own_passages=other is None)
    else:
        graph, examples = other or trained.graph, trained.examples("test")
        if other:
            examples = [example._replace(question=Question(example.question.text)) for example in examples]
    retriever = Retriever(trained, graph=graph, reader=options.reader, tokenizer=options.tokenizer)
    budget = retriever.budget.override(chosen(options, CAP_OPTIONS), chosen(options, PRICE_OPTIONS))
    sample = limited(examples, options.limit)
    method = Methods(retriever).get(options.method, budget)
    scores = evaluate(method, retriever.reader, sample, budget, guess=options.method != "clause")
    summary = scores.summary(trained.settings.targets)
    print(json.dumps(summary) if options.json else format_scores(summary))
