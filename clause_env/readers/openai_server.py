"""Any OpenAI-compatible server as a reader: vLLM, Ollama, llama.cpp or a hosted API."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import httpx2
import openai
from anyio.from_thread import start_blocking_portal

from clause_env.errors import ClauseError
from clause_env.readers.base import MAX_REPLY_TOKENS, LanguageModel, Reply, reader_limit, without_thinking
from clause_env.text.cache import DiskCache
from clause_env.text.tokenizer import DEFAULT_TOKENIZER

log = logging.getLogger(__name__)

_DEFAULTS = {"concurrency": 8, "timeout": 120, "retries": 4, "max_tokens": MAX_REPLY_TOKENS}
_UNFINISHED = {
    "length": "the reply was cut off; raise CLAUSE_READER_MAX_TOKENS",
    "content_filter": "the server's filter stopped the reply",
    "abort": "the server gave up on the reply",
    "error": "the server gave up on the reply",
}


class OpenAIReader(LanguageModel):
    """The address and key come from OPENAI_BASE_URL and OPENAI_API_KEY. Replies are cached on disk.

    Each of `concurrency`, `timeout` (seconds), `retries` and `max_tokens` can be given here or in a variable such
    as CLAUSE_READER_TIMEOUT. A call that still fails after its retries raises, so it is never scored as wrong.
    """

    def __init__(self, model: str, **limits: int) -> None:
        key, address = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
        if not key and not address:
            raise ClauseError("set OPENAI_BASE_URL to your server (ending in /v1), or OPENAI_API_KEY for OpenAI's own")
        self._model, self._key = model, key or "unused"
        self._limits = {name: limits.get(name, reader_limit(name, value)) for name, value in _DEFAULTS.items()}
        self._url = openai.OpenAI(api_key=self._key).base_url
        self._address = str(self._url.copy_with(userinfo=b"", query=None))
        self._cache = DiskCache("replies", "finished", self._address, model)
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": self._limits["max_tokens"]}

    @cached_property
    def tokenizer(self) -> str:  # type: ignore[override]
        """A server's model may be private, so its name is never sent to the hub."""
        log.warning("Tokens are counted with %s; --tokenizer chooses another.", DEFAULT_TOKENIZER)
        return DEFAULT_TOKENIZER

    def complete(self, prompts: Sequence[str]) -> list[Reply]:
        replies = {prompt: reply.decode() for prompt, reply in self._cache.get(prompts).items()}
        if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in replies]:
            # The loop has a thread of its own, because the caller's may already run one.
            with start_blocking_portal() as portal:
                replies.update(zip(missing, portal.call(self._ask_all, missing), strict=True))
        return [Reply(replies[prompt]) for prompt in prompts]

    async def _ask_all(self, prompts: list[str]) -> list[str]:
        slots = asyncio.Semaphore(max(1, self._limits["concurrency"]))

        async def ask(prompt: str) -> str:
            async with slots:
                return await self._ask(client, prompt)

        async with openai.AsyncOpenAI(
            api_key=self._key,
            base_url=self._url,
            timeout=self._limits["timeout"],
            max_retries=self._limits["retries"],
            http_client=_DeadlineClient(self._limits["timeout"]),
        ) as client:
            try:
                async with asyncio.TaskGroup() as group:
                    calls = [group.create_task(ask(prompt)) for prompt in prompts]
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
        return [call.result() for call in calls]

    async def _ask(self, client: openai.AsyncOpenAI, prompt: str) -> str:
        try:
            reply = _answer_in(await self._request(client, prompt))
            content = reply.encode()
        except (openai.OpenAIError, ValueError, AttributeError, LookupError, TypeError) as error:
            cause = str(error) if isinstance(error, ClauseError) else f"{type(error).__name__}: {error}"
            # Servers echo the key in some errors, so neither their text nor the exception is passed on as it is.
            cause = cause.replace(self._key, "***")[:300]
            raise ClauseError(
                f"{self._model} at {self._address} failed ({cause}). The replies so far are cached."
            ) from None
        self._cache.put({prompt: content})
        return reply

    async def _request(self, client: openai.AsyncOpenAI, prompt: str) -> Any:
        """OpenAI's reasoning models refuse both usual options, and Ollama ignores the newer name of `max_tokens`."""
        options = self._options
        while True:
            try:
                return await client.chat.completions.create(
                    model=self._model, messages=[{"role": "user", "content": prompt}], **options
                )
            except openai.BadRequestError as error:
                refused = next((name for name in ("max_tokens", "temperature") if _refuses(error, name)), None)
                if refused not in options:
                    raise
                renamed = {"max_completion_tokens": options[refused]} if refused == "max_tokens" else {}
                options = self._options = {name: value for name, value in options.items() if name != refused} | renamed


class _DeadlineClient(openai.DefaultAsyncHttpxClient):
    """The client's own time-out is for each read, so a server that drips bytes would never meet it."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds

    async def send(self, request: Any, **options: Any) -> Any:
        try:
            async with asyncio.timeout(self._seconds):
                return await super().send(request, **options)
        except TimeoutError:
            raise httpx2.ReadTimeout("no whole reply in time", request=request) from None


def _refuses(error: openai.BadRequestError, option: str) -> bool:
    message = str(error).lower()
    return f"'{option}'" in message and "support" in message


def _answer_in(response: Any) -> str:
    if not getattr(response, "choices", None):
        raise ClauseError("the reply is not a chat completion; does OPENAI_BASE_URL end in /v1?")
    choice = response.choices[0]
    if choice.finish_reason in _UNFINISHED:
        raise ClauseError(_UNFINISHED[choice.finish_reason])
    if refusal := getattr(choice.message, "refusal", None):
        raise ClauseError(f"the model refused: {refusal}")
    if not (reply := without_thinking(choice.message.content or "")):
        raise ClauseError("the reply holds no answer")
    return reply
