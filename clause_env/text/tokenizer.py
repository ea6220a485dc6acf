"""Exact token counts."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

from clause_env.text.models import load_pretrained, load_tokenizer

DEFAULT_TOKENIZER = "openai-community/gpt2"
_LINE_BREAK = re.compile(r"\n(?<=\S\n)")
# With the gap before it. Tokenizers differ on what else is white space, so it ends only at a space or a line break.
_WORD = re.compile(r"\s*\S+(?:[^\S \n]\s*\S*)*|\s+")


class TokenCounter:
    """Counts with a Hugging Face tokenizer, given by hub name or folder. Special tokens are not counted."""

    def __init__(self, name: str = DEFAULT_TOKENIZER, definition: str | None = None) -> None:
        self.name = name
        self._tokenizer = Tokenizer.from_str(definition) if definition else _load(name)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._adds_up = _keeps_words(self._tokenizer)
        self._count_word = lru_cache(maxsize=1 << 18)(self._encoded_length)
        self._count_line = lru_cache(maxsize=1 << 14)(self._sum_of_words)
        self.count_piece = lru_cache(maxsize=1 << 18)(self._sum_of_words if self._adds_up else self._encoded_length)
        self.line_break = self.count("a\na") - 2

    def __reduce__(self) -> tuple[Any, ...]:
        return get_token_counter, (self.name,)

    def definition(self) -> str:
        """The whole tokenizer as JSON, for a machine that does not have it."""
        return self._tokenizer.to_str()

    def count(self, text: str) -> int:
        """The counts of lines and words are reused wherever their sum is exact, because contexts repeat them."""
        if not self._adds_up:
            return self._encoded_length(text)
        first, *others = _LINE_BREAK.split(text)
        return self._count_line(first) + sum([self._count_line("\n" + line) for line in others])

    def _sum_of_words(self, text: str) -> int:
        return sum(map(self._count_word, _WORD.findall(text)))

    def _encoded_length(self, text: str) -> int:
        # Unlike `encode`, this does not work out each token's offsets.
        return len(self._tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])


def _keeps_words(tokenizer: Tokenizer) -> bool:
    """True for GPT-2's kind, where no token runs from a visible character into the gap after it."""
    splitter = tokenizer.pre_tokenizer
    plain = isinstance(splitter, ByteLevel) and splitter.use_regex and not splitter.add_prefix_space
    spans_a_gap = any(
        t.rstrip or t.content.split() != [t.content] for t in tokenizer.get_added_tokens_decoder().values()
    )
    return plain and tokenizer.normalizer is None and not spans_a_gap


def _load(name: str) -> Tokenizer:
    if name == DEFAULT_TOKENIZER:  # This spares importing transformers, which takes seconds.
        return load_pretrained(Tokenizer.from_pretrained, name)
    return load_tokenizer(name).backend_tokenizer


@cache
def get_token_counter(name: str = DEFAULT_TOKENIZER) -> TokenCounter:
    return TokenCounter(name)
