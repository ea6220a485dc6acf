"""Exact token counts."""

from __future__ import annotations

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from clause_env.text.models import load_pretrained

DEFAULT_TOKENIZER = "openai-community/gpt2"


class TokenCounter:
    """Counts with a Hugging Face tokenizer, given by hub name or folder. Special tokens are not counted."""

    def __init__(self, name: str = DEFAULT_TOKENIZER, definition: str | None = None) -> None:
        self.name = name
        self._tokenizer = Tokenizer.from_str(definition) if definition else _load(name)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.count_piece = lru_cache(maxsize=1 << 18)(self.count)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_token_counter, (self.name,)

    def definition(self) -> str:
        """The whole tokenizer as JSON, for a machine that does not have it."""
        return self._tokenizer.to_str()

    def count(self, text: str) -> int:
        # Unlike `encode`, this does not work out each token's offsets.
        return len(self._tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])


def _load(name: str) -> Tokenizer:
    local = Path(name) / "tokenizer.json"
    if local.is_file():
        return Tokenizer.from_file(str(local))
    try:
        # Unlike a download that finds its file cached, this makes no request at all.
        cached = try_to_load_from_cache(name, local.name)
        file = cached if isinstance(cached, str) else load_pretrained(hf_hub_download, name, filename=local.name)
    except ValueError:
        # Older models ship only a vocabulary, which transformers converts.
        from transformers import AutoTokenizer

        return Tokenizer.from_str(load_pretrained(AutoTokenizer.from_pretrained, name).backend_tokenizer.to_str())
    return Tokenizer.from_file(file)


@cache
def get_token_counter(name: str = DEFAULT_TOKENIZER) -> TokenCounter:
    return TokenCounter(name)
