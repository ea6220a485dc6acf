"""Local Hugging Face models as readers: extractive, sequence-to-sequence or causal."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import transformers

from clause_env.errors import ClauseError
from clause_env.progress import progress_bar
from clause_env.readers.base import LanguageModel, Reader, require_questions
from clause_env.rules.context import Context
from clause_env.text.models import best_device, fast_dtype, load_pretrained, quieten_transformers

_BATCH = 8
_MAX_NEW_TOKENS = 32
_LONGEST_SPAN = 30
_WINDOW_OVERLAP = 96

Input = TypeVar("Input")


def load_reader(model: str) -> Reader:
    quieten_transformers()
    config = load_pretrained(transformers.AutoConfig.from_pretrained, model)
    if any(name.endswith("ForQuestionAnswering") for name in config.architectures or ()):
        return ExtractiveReader(model)
    return GenerativeReader(model, config.is_encoder_decoder)


class _LocalModel:
    def __init__(self, name: str, model_class: Any, **tokenizer_options: object) -> None:
        self.tokenizer = name
        self._tokenize = load_pretrained(transformers.AutoTokenizer.from_pretrained, name, **tokenizer_options)
        self._model = load_pretrained(model_class.from_pretrained, name, dtype=fast_dtype()).to(best_device()).eval()
        self._lock = threading.Lock()

    def _in_batches(self, inputs: Sequence[Input], run: Callable[[list[Input]], list[str]]) -> list[str]:
        """`run` over batches of similar length, which need little padding."""
        order = sorted(range(len(inputs)), key=lambda index: len(str(inputs[index])))
        replies: dict[int, str] = {}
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
        require_questions(contexts)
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
        self._echoes_prompt = not encoder_decoder

    def complete(self, prompts: Sequence[str]) -> list[str]:
        return self._in_batches(prompts, self._generate)

    def _generate(self, prompts: list[str]) -> list[str]:
        chat = bool(self._tokenize.chat_template)
        if chat:
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self._tokenize.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        inputs = self._tokenize(prompts, padding=True, add_special_tokens=not chat, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        limit = getattr(self._model.config, "max_position_embeddings", None)
        if limit and length + _MAX_NEW_TOKENS > limit:
            raise ClauseError(
                f"{self.tokenizer} reads {limit} tokens at most, but a prompt has {length}; lower --tokens"
            )
        output = self._model.generate(
            **inputs.to(self._model.device),
            max_new_tokens=_MAX_NEW_TOKENS,
            do_sample=False,
            pad_token_id=self._tokenize.pad_token_id,
        )
        return self._tokenize.batch_decode(output[:, length * self._echoes_prompt :], skip_special_tokens=True)
