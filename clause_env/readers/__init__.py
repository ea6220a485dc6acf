"""Readers, which turn a question and its context into answers."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from clause_env.errors import ClauseError
from clause_env.plugins import is_plugin, plugin_instance
from clause_env.readers.base import CutAnswers, LanguageModel, PathReader, Reader, read_answers

__all__ = ["CutAnswers", "LanguageModel", "PathReader", "Reader", "get_reader", "read_answers"]

VERDICT_PREFIX = "verdict:"  # Then the file of a trained verdict reader.


@cache
def get_reader(name: str) -> Reader:
    """The reader called `path`, `hf:MODEL`, `openai:MODEL`, `verdict:FILE` or `py:MODULE:CLASS`."""
    kind, _, model = name.partition(":")
    if name == "path":
        return PathReader()
    if is_plugin(name):
        return plugin_instance(name, Reader)  # type: ignore[type-abstract]
    if kind == "hf" and model:
        from clause_env.readers.huggingface import load_reader

        return load_reader(model)
    if kind == "openai" and model:
        from clause_env.readers.openai_server import OpenAIReader

        return OpenAIReader(model)
    if name.startswith(VERDICT_PREFIX):
        from clause_env.readers.verdict import VerdictReader

        return VerdictReader(Path(model))
    raise ClauseError(f"unknown reader {name!r}; use path, hf:MODEL, openai:MODEL or py:MODULE:CLASS")
