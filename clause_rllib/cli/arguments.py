"""The command line's grammar."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

CAP_OPTIONS = {"edges": "edges", "steps": "steps", "tokens": "tokens"}
PRICE_OPTIONS = {"edges": "edge_price", "steps": "step_price", "tokens": "token_price"}


def cap(text: str) -> float:
    if text.lower() == "none":
        return math.inf
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"a cap is a whole number, 0 or more, or none; got {text!r}")
    return int(text)


def price(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"a price is a finite number, 0 or more; got {text!r}")
    return float(text)


def chosen(options: argparse.Namespace, names: dict[str, str]) -> dict[str, float]:
    """The caps or prices that were given, by cost."""
    return {cost: value for cost, name in names.items() if (value := getattr(options, name)) is not None}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Options may stand between a command's other arguments, which argparse allows only without subcommands."""
    parser, commands = _parsers()
    if arguments and arguments[0] in commands:
        return commands[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(prog="clause", description="Budgeted question answering over a graph.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module, summary, add_arguments in (
        ("train", "train", "train a run on a data set, a graph or documents", _add_train),
        ("eval", "evaluate", "score a run, or a baseline, on labelled questions", _add_eval),
        ("ask", "ask", "answer a question and show its evidence and costs", _add_ask),
        ("sweep", "sweep", "try a grid of budgets or training settings on Ray Tune", _add_sweep),
    ):
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        command.set_defaults(module=module)
        add_arguments(command)
    return parser, commands.choices


def _add_train(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument_group("what to train on")
    source.add_argument(
        "dataset", nargs="?", help="world (the default), metaqa, hotpotqa, hotpotqa-full, factkg or py:MODULE:FUNCTION"
    )
    source.add_argument("--data", type=Path, metavar="DIR", help="one folder per data set (default: $CLAUSE_DATA)")
    _add_graph(source)
    source.add_argument("--questions", type=Path, metavar="FILE", help="labelled questions (default: generate some)")
    source.add_argument("--phrasings", type=Path, metavar="FILE", help="your own wording for generated questions")

    run = parser.add_argument_group("the run")
    run.add_argument("--out", type=Path, metavar="RUN", help="a new folder (default: runs/NAME, numbered if taken)")
    run.add_argument("--resume", action="store_true", help="continue RUN from its last checkpoint")
    run.add_argument("--minutes", type=float, metavar="M", help="train for this long")
    run.add_argument("--iterations", type=int, metavar="N", help="train for this many iterations")
    run.add_argument("--seed", type=int, metavar="S")

    method = parser.add_argument_group("the method")
    for cost in CAP_OPTIONS:
        method.add_argument(f"--target-{cost}", type=float, metavar="X", help=f"limit on the mean {cost} per question")
    method.add_argument("--trainer", help="lc-mappo (the default), lc-mappo-pid, mappo, fixed-penalty or rcpo")
    method.add_argument("--reward", help="evidence (the default), the reader's em or f1, or py:MODULE:FUNCTION")
    method.add_argument("--no-warm-start", dest="warm_start", action="store_const", const=0, help="skip imitation")
    method.add_argument("--encoder", metavar="MODEL", help="a sentence-transformers model or py:MODULE:CLASS")
    method.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")
    _add_budget(parser, "the run's default caps; prices are for --trainer fixed-penalty")

    where = parser.add_argument_group("where", "the defaults fit the machine or cluster; --resume may change these")
    where.add_argument("--address", metavar="HOST:PORT", help="a Ray cluster that this machine is in, or auto")
    where.add_argument("--runners", type=int, metavar="N", help="processes that sample; 0 samples in this one")
    where.add_argument("--learners", type=int, metavar="N", help="processes that learn; 0 learns in this one")
    where.add_argument("--gpus", type=float, metavar="X", help="GPUs for each learner; 0 keeps all work off them")
    where.add_argument("--runner-gpus", type=float, metavar="X", help="GPUs for each runner, for a reader's reward")


def _add_eval(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--questions", type=Path, metavar="FILE", help="default: the run's test set")
    parser.add_argument("--limit", type=int, metavar="N", help="a fixed random sample of this many questions")
    methods = "clause (the default); none, bm25, dense, hybrid, khop, ppr, pcst or react; or py:MODULE:CLASS"
    parser.add_argument("--method", default="clause", metavar="NAME", help=methods)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    _add_graph(parser.add_argument_group("another graph, such as an updated one"))
    _add_budget(parser, "default: the run's caps and learned prices")


def _add_ask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("question", nargs="?", help="[brackets] may mark a topic; default: one per line of input")
    parser.add_argument("--json", action="store_true", help="print one JSON object per question")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page that shows the search")
    _add_graph(parser.add_argument_group("another graph, such as an updated one"))
    _add_budget(parser, "default: the run's caps and learned prices")


def _add_sweep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="gives the graph, the questions and the other settings")
    axes = (
        "one axis, such as tokens=64,128. Caps, prices and method evaluate RUN; "
        "target-edges, trainer, seed or any other setting trains a new run for each value"
    )
    parser.add_argument("--grid", action="append", required=True, metavar="NAME=A,B", help=axes)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    parser.add_argument("--limit", type=int, metavar="N", help="a fixed random sample of this many questions")
    parser.add_argument("--reader", metavar="NAME", help="path, hf:MODEL, openai:MODEL or py:MODULE:CLASS")
    parser.add_argument("--metric", choices=("em", "f1", "support_f1", "joint_f1"), default="em", help="to plot")
    parser.add_argument("--cost", choices=list(CAP_OPTIONS), default="tokens", help="to plot it against")
    parser.add_argument("--address", metavar="HOST:PORT", help="a Ray cluster that this machine is in, or auto")
    parser.add_argument("--gpus", type=float, default=0, metavar="X", help="GPUs for each trial, such as 1 or 0.25")


def _add_graph(group: argparse._ArgumentGroup) -> None:
    either = group.add_mutually_exclusive_group()
    formats = "triples as CSV, TSV, pipe-separated text, Parquet, JSON Lines, N-Triples, Turtle or GraphML"
    either.add_argument("--graph", type=Path, metavar="FILE", help=formats)
    either.add_argument("--documents", type=Path, metavar="PATH", help="JSON Lines, or a folder of text and Markdown")
    group.add_argument("--nodes", type=Path, metavar="FILE", help="the node file, if --graph has Neo4j relationships")
    by = "the head, relation and tail columns, by name or by number from 1"
    group.add_argument("--columns", type=lambda text: text.split(","), metavar="H,R,T", help=by)


def _add_budget(parser: argparse.ArgumentParser, description: str) -> None:
    budget = parser.add_argument_group("budget and reader", description)
    for cost in CAP_OPTIONS:
        budget.add_argument(f"--{cost}", type=cap, metavar="N", help=f"hard cap on {cost} per question, or none")
    for cost, name in PRICE_OPTIONS.items():
        explanation = f"reward given up per {cost[:-1]}; a right answer is worth 1"
        budget.add_argument(f"--{name.replace('_', '-')}", type=price, metavar="X", help=explanation)
    budget.add_argument("--reader", metavar="NAME", help="path, hf:MODEL, openai:MODEL or py:MODULE:CLASS")
    budget.add_argument("--tokenizer", metavar="NAME", help="counts the tokens (default: the reader's, else GPT-2's)")
