"""`clause train`"""

from __future__ import annotations

import logging
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from clause_env.budget import COST_NAMES
from clause_env.data.questions import Example, Question, limited
from clause_env.errors import ClauseError
from clause_env.files import write_json
from clause_env.linking.entities import without_brackets
from clause_env.readers import get_reader
from clause_env.rewards import get_reward
from clause_env.text.encoder import get_encoder
from clause_env.text.tokenizer import get_token_counter
from clause_rllib.answering.retriever import Retriever
from clause_rllib.answering.run import SCORES_FILE, Run, require_unused
from clause_rllib.cli.arguments import CAP_OPTIONS, PRICE_OPTIONS, chosen
from clause_rllib.cli.report import format_answer, format_scores
from clause_rllib.cli.sources import chosen_dataset, has_source, source_name
from clause_rllib.evaluation.scoring import clause_method, evaluate
from clause_rllib.launcher import ray_session
from clause_rllib.settings import PLACEMENT, Settings, default_settings, parse_setting
from clause_rllib.training.loop import train

log = logging.getLogger(__name__)

_RUNS = Path("runs")
_QUESTIONS_READ_BY_A_MODEL = 1000
_SAMPLE_LENGTH = 45  # Characters.


def run(options: Namespace) -> None:
    # A cluster is joined first, so that a wrong address costs no time and leaves no run behind.
    with ray_session(address=options.address) if options.address else nullcontext():
        trained = _existing_run(options) if options.resume else _new_run(options)
        try:
            train(trained)
        except KeyboardInterrupt:
            log.info("To go on: %s", trained.resume_command)
            raise
    _show_results(trained)


def _hide_unwanted_gpus(settings: Settings) -> None:
    """From the encoder and the reader too, which otherwise take any that they find."""
    if settings.gpus == 0 and not settings.runner_gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _existing_run(options: Namespace) -> Run:
    trained = Run(options.out or _latest_folder(source_name(options)))
    asked = apply_options(trained.settings, options)
    trained.settings = replace(trained.settings, **{name: getattr(asked, name) for name in PLACEMENT})
    if asked != trained.settings:
        raise ClauseError(f"--resume continues with the settings in {trained.path / 'run.json'}; it cannot change them")
    _hide_unwanted_gpus(trained.settings)
    if not has_source(trained, options):
        raise ClauseError(f"--resume continues on the graph and questions in {trained.path}; it cannot change them")
    return trained


def _new_run(options: Namespace) -> Run:
    _hide_unwanted_gpus(apply_options(Settings(), options))  # This also reports a bad option before the slow part.
    if options.out:
        require_unused(options.out)
    dataset = chosen_dataset(options)
    defaults = default_settings(dataset, **_plain_settings(options))
    settings = apply_options(defaults, options)
    # A part that cannot be loaded should not leave an empty run behind.
    reader = get_reader("path" if settings.claims and settings.reader == "verdict" else settings.reader)
    get_reward(settings.reward)
    get_token_counter(settings.tokenizer or reader.tokenizer)
    get_encoder(settings.encoder).encode_questions(["?"])
    return Run.create(
        options.out or next(f for f in _folders(source_name(options)) if not f.exists()), dataset, settings
    )


def _folders(name: str) -> Iterator[Path]:
    return (_RUNS / (name if number == 1 else f"{name}-{number}") for number in count(1))


def _latest_folder(name: str) -> Path:
    return [_RUNS / name, *takewhile(Path.exists, _folders(name))][-1]


def _plain_settings(options: Namespace) -> dict[str, Any]:
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    return {name: value for name, value in given.items() if value is not None} | dict(map(parse_setting, options.set))


def apply_options(settings: Settings, options: Namespace) -> Settings:
    targets = chosen(options, {cost: f"target_{cost}" for cost in COST_NAMES})
    settings = replace(
        settings,
        **_plain_settings(options),
        caps=settings.caps._replace(**chosen(options, CAP_OPTIONS)),
        targets=settings.targets._replace(**targets),
        fixed_prices=settings.fixed_prices._replace(**chosen(options, PRICE_OPTIONS)),
    )
    if chosen(options, PRICE_OPTIONS) and settings.trainer != "fixed-penalty":
        raise ClauseError("training learns its prices; to fix them instead, add --trainer fixed-penalty")
    return settings


def _show_results(trained: Run) -> None:
    retriever = Retriever(trained)
    examples = limited(trained.examples("test"), _QUESTIONS_READ_BY_A_MODEL if retriever.reader.free_text else None)
    summary = evaluate(clause_method(retriever), retriever.reader, examples, retriever.budget).summary(
        trained.settings.targets
    )
    write_json(trained.path / SCORES_FILE, summary)
    print(f"\nTest scores\n{format_scores(summary)}\n")
    sample = Question(trained.sample) if trained.sample else _plainest(examples)
    answer = retriever.read(retriever.find([sample], retriever.budget))[0]
    print(f"Question: {without_brackets(sample.text)}\n{format_answer(answer)}")
    print(f'\nAsk your own: clause ask {shlex.quote(str(trained.path))} "..."')


def _plainest(examples: Sequence[Example]) -> Question:
    """Of generated questions, the short ones that have the form of a question read best."""
    asking = [e for e in examples if e.question.text.lower().startswith("wh") and 0 < len(e.gold.answers) <= 5]
    return min((e.question for e in asking or examples), key=lambda question: abs(len(question.text) - _SAMPLE_LENGTH))
