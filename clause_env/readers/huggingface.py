"""Local Hugging Face models as readers: extractive, sequence-to-sequence or causal."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import transformers

from clause_env.errors import ClauseError
from clause_env.progress import progress_bar
from clause_env.readers.base import (
    MAX_REPLY_TOKENS,
    LanguageModel,
    Reader,
    Reply,
    reader_limit,
    without_thinking,
)
from clause_env.rules.context import Context
from clause_env.text.models import best_device, fast_dtype, load_pretrained, load_tokenizer

_BATCH = 8
_SHORTEST_REPLY_ROOM = 32
# T5 and its kind have no limit of their own, but their memory grows with the square of the length.
_LONGEST_RELATIVE_PROMPT = 2048
_LONGEST_SPAN = 30
_WINDOW_OVERLAP = 96

Input = TypeVar("Input")
Output = TypeVar("Output")


def load_reader(model: str) -> Reader:
    config = load_pretrained(transformers.AutoConfig.from_pretrained, model)
    if any(name.endswith("ForQuestionAnswering") for name in config.architectures or ()):
        return ExtractiveReader(model)
    return GenerativeReader(model, config.is_encoder_decoder)


class _LocalModel:
    def __init__(self, name: str, model_class: Any, **tokenizer_options: object) -> None:
        self.tokenizer = name
        self._tokenize = load_tokenizer(name, **tokenizer_options)
        self._model = load_pretrained(model_class.from_pretrained, name, dtype=fast_dtype()).to(best_device()).eval()
        self._lock = threading.Lock()

    def _in_batches(self, inputs: Sequence[Input], run: Callable[[list[Input]], list[Output]]) -> list[Output]:
        """`run` over batches of similar length, which need little padding."""
        order = sorted(range(len(inputs)), key=lambda index: len(str(inputs[index])))
        replies: dict[int, Output] = {}
        for first in progress_bar("reading", range(0, len(order), _BATCH), unit="batch"):
            batch = order[first : first + _BATCH]
            with self._lock, torch.inference_mode():
                replies.update(zip(batch, run([inputs[index] for index in batch]), strict=True))
        return [replies[index] for index in range(len(inputs))]


class ExtractiveReader(_LocalModel, Reader):
    """Answers with the likeliest span of the context. A long context is read in overlapping windows."""

    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.AutoModelForQuestionAnswering)

    def read(self, questions: Sequence[str], contexts: Sequence[Context]) -> list[list[str]]:
        if not all(context.form.needs_evidence for context in contexts):
            raise ClauseError("an extractive model cannot judge claims; use verdict, or a generative model")
        pairs = [(question, context.text) for question, context in zip(questions, contexts, strict=True)]
        return [[span] if span else [] for span in self._in_batches(pairs, self._spans)]

    def _spans(self, pairs: list[tuple[str, str]]) -> list[str]:
        questions, texts = (list(column) for column in zip(*pairs, strict=True))
        windows = self._tokenize(
            questions,
            texts,
            truncation="longest_first",
            max_length=min(self._tokenize.model_max_length, 512),
            stride=_WINDOW_OVERLAP,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        offsets, owners = windows.pop("offset_mapping"), windows.pop("overflow_to_sample_mapping").tolist()
        output = self._model(**windows.to(self._model.device))
        best = [(-torch.inf, "")] * len(pairs)
        for window, owner in enumerate(owners):
            inside = torch.tensor([part == 1 for part in windows.sequence_ids(window)])
            scores = output.start_logits[window, :, None].float() + output.end_logits[window].float()
            allowed = (inside[:, None] & inside).triu().tril(_LONGEST_SPAN)
            score, at = scores.cpu().masked_fill(~allowed, -torch.inf).flatten().max(dim=0)
            if score > best[owner][0]:
                start, end = divmod(int(at), len(inside))
                best[owner] = (float(score), texts[owner][offsets[window, start, 0] : offsets[window, end, 1]].strip())
        return [span for _, span in best]


class GenerativeReader(_LocalModel, LanguageModel):
    """Decodes greedily, through the model's chat template if it has one."""

    def __init__(self, name: str, encoder_decoder: bool) -> None:
        model_class = transformers.AutoModelForSeq2SeqLM if encoder_decoder else transformers.AutoModelForCausalLM
        super().__init__(name, model_class, padding_side="right" if encoder_decoder else "left")
        self._tokenize.pad_token = self._tokenize.pad_token or self._tokenize.eos_token
        self._echoes_prompt, self._chat = not encoder_decoder, bool(self._tokenize.chat_template)
        stops = self._model.generation_config.eos_token_id
        self._stops = {self._tokenize.eos_token_id, *(stops if isinstance(stops, list) else [stops])} - {None}
        if self._echoes_prompt and not self._chat:
            # A plain language model would go on to write questions of its own.
            pieces = self._tokenize.batch_decode([[token] for token in range(len(self._tokenize))])
            self._stops |= {token for token, piece in enumerate(pieces) if "\n" in piece}

    def complete(self, prompts: Sequence[str]) -> list[Reply]:
        return self._in_batches(prompts, self._generate)

    def _generate(self, prompts: list[str]) -> list[Reply]:
        if self._chat:
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self._tokenize.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        inputs = self._tokenize(prompts, padding=True, add_special_tokens=not self._chat, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        output = self._model.generate(
            **inputs.to(self._model.device),
            max_new_tokens=self._reply_room(length),
            do_sample=False,
            pad_token_id=self._tokenize.pad_token_id,
            eos_token_id=sorted(self._stops),
            begin_suppress_tokens=sorted(self._stops) if self._echoes_prompt and not self._chat else None,
        )
        written = output[:, length if self._echoes_prompt else 1 :].tolist()
        opening = "<think>" if prompts[0].rstrip().endswith("<think>") else ""
        texts = self._tokenize.batch_decode(written, skip_special_tokens=True)
        return [
            Reply(without_thinking(opening + text), cut=self._stops.isdisjoint(tokens))
            for text, tokens in zip(texts, written, strict=True)
        ]

    def _reply_room(self, length: int) -> int:
        """An answer repeats part of its prompt, so only thinking can take more tokens than that has."""
        thinks = "think>" in str(self._tokenize.chat_template)
        room = reader_limit("max_tokens", length + MAX_REPLY_TOKENS * thinks)
        positions = getattr(self._model.config, "max_position_embeddings", None)
        limit = positions or _LONGEST_RELATIVE_PROMPT
        shared = self._echoes_prompt and positions is not None
        if length + _SHORTEST_REPLY_ROOM * shared > limit:
            raise ClauseError(
                f"{self.tokenizer} reads {limit} tokens at most, but a prompt has {length}; lower --tokens"
            )
        return max(1, min(room, limit - length * shared))
