"""`clause ask`"""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_rllib.answering.retriever import Retriever
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, chosen
from clause_rllib.cli.report import format_answer
from clause_rllib.cli.sources import chosen_graph
from clause_rllib.serving.page import write_page


def run(options: Namespace) -> None:
    retriever = Retriever(options.run, graph=chosen_graph(options), reader=options.reader, tokenizer=options.tokenizer)
    budget = retriever.budget.override(chosen(options, CAP_OPTIONS), chosen(options, PRICE_OPTIONS))

    def ask(text: str) -> None:
        findings = retriever.find([Question(text)], budget)
        answer = retriever.read(findings)[0]
        if options.html:
            write_page(options.html, findings[0].episode, answer)
        print(json.dumps(answer.as_dict()) if options.json else format_answer(answer), flush=True)

    if options.question is not None:
        ask(options.question)
        return
    failures = 0
    for text in _typed_questions():
        try:
            ask(text)
        except ClauseError as error:
            # One bad line must not end a conversation, nor shift the replies out of step with the questions.
            failures += 1
            print(json.dumps({"error": str(error)}) if options.json else "", flush=True)
            print(f"clause: error: {error}", file=sys.stderr)
    if failures:
        raise ClauseError(f"{failures} of the questions could not be asked")


def _typed_questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
