"""Any OpenAI-compatible server as a reader: vLLM, Ollama, llama.cpp or a hosted API."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import openai

from clause_env.errors import ClauseError
from clause_env.readers.base import LanguageModel
from clause_env.text.cache import DiskCache
from clause_env.text.tokenizer import DEFAULT_TOKENIZER, get_token_counter

# Some chat templates open the block themselves, so that the reply holds only its end.
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_DEFAULTS = {"concurrency": 8, "timeout": 120, "retries": 4, "max_tokens": 2048}


class OpenAIReader(LanguageModel):
    """The address and key come from OPENAI_BASE_URL and OPENAI_API_KEY. Replies are cached on disk.

    Each of `concurrency`, `timeout` (seconds), `retries` and `max_tokens` can be given here or in a variable such
    as CLAUSE_READER_TIMEOUT. A call that still fails after its retries raises, so it is never scored as wrong.
    """

    def __init__(self, model: str, **limits: int) -> None:
        key, address = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
        if not key and not address:
            raise ClauseError("set OPENAI_BASE_URL to your server (ending in /v1), or OPENAI_API_KEY for OpenAI's own")
        self._model = model
        self._limits = {name: limits.get(name, _from_environment(name, value)) for name, value in _DEFAULTS.items()}
        self._client = openai.OpenAI(
            api_key=key or "unused", timeout=self._limits["timeout"], max_retries=self._limits["retries"]
        )
        self._address = str(self._client.base_url.copy_with(userinfo=b"", query=None))
        self._cache = DiskCache("replies", self._address, model)

    @cached_property
    def tokenizer(self) -> str:  # type: ignore[override]
        """The model's own, if it is named as on the Hugging Face hub."""
        try:
            return get_token_counter(self._model).name if "/" in self._model else DEFAULT_TOKENIZER
        except ClauseError:
            return DEFAULT_TOKENIZER

    def complete(self, prompts: Sequence[str]) -> list[str]:
        replies = {prompt: reply.decode() for prompt, reply in self._cache.get(prompts).items()}
        missing = [prompt for prompt in dict.fromkeys(prompts) if prompt not in replies]
        with ThreadPoolExecutor(max(1, self._limits["concurrency"])) as pool:
            replies.update(zip(missing, pool.map(self._ask, missing), strict=True))
        return [replies[prompt] for prompt in prompts]

    def _ask(self, prompt: str) -> str:
        try:
            response = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                temperature=0,
                max_tokens=self._limits["max_tokens"],
            )
            choice = response.choices[0]
            reply = _THINKING.sub("", choice.message.content or "").strip()
        except (openai.OpenAIError, ValueError, AttributeError, LookupError, TypeError) as error:
            # Servers echo the key in some errors, so neither their text nor the exception is passed on as it is.
            cause = str(error).replace(self._client.api_key, "***")[:300]
            raise self._failure(f"{type(error).__name__}: {cause}") from None
        if reply.startswith("<think") or (not reply and choice.finish_reason != "stop"):
            raise self._failure("the reply ended before any answer; raise CLAUSE_READER_MAX_TOKENS")
        self._cache.put({prompt: reply.encode()})
        return reply

    def _failure(self, cause: str) -> ClauseError:
        return ClauseError(f"{self._model} at {self._address} failed ({cause}). The replies so far are cached.")


def _from_environment(name: str, default: int) -> int:
    variable = f"CLAUSE_READER_{name.upper()}"
    value = os.environ.get(variable, str(default))
    if not value.isdecimal():
        raise ClauseError(f"{variable} must be a whole number; got {value!r}")
    return int(value)
