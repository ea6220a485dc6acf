"""`clause eval`"""

from __future__ import annotations

import json
from argparse import Namespace

from clause_env.data.catalog import load_questions
from clause_env.data.questions import limited
from clause_rllib.answering.evaluation import clause_method, evaluate
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, chosen
from clause_rllib.cli.report import format_scores


def run(options: Namespace) -> None:
    trained = Run(options.run)
    if options.questions:
        graph, examples = load_questions(options.questions, trained.graph)
    else:
        graph, examples = trained.graph, trained.examples("test")
    retriever = Retriever(trained, graph=graph, reader=options.reader, tokenizer=options.tokenizer)
    budget = retriever.budget.override(chosen(options, CAP_OPTIONS), chosen(options, PRICE_OPTIONS))
    summary = evaluate(clause_method(retriever), retriever.reader, limited(examples, options.limit), budget).summary()
    print(json.dumps(summary) if options.json else format_scores(summary))
