"""Training the verdict reader, on contexts of every quality so that it is fair to any way of gathering them."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from clause_env.answers.forms import VERDICTS
from clause_env.data.questions import SUPPORTED, Example, limited
from clause_env.files import cache_dir, digest
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.readers.verdict import Case, VerdictModel, describe
from clause_env.rules.claims import evidence_of, usual_checks
from clause_env.rules.context import Context, Item
from clause_env.text.tokenizer import get_token_counter

_MAX_CLAIMS, _EPOCHS, _BATCH = 20_000, 10, 128
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.1
_COMMON_SHARE = 0.02  # A weight for a word or relation in fewer of the lessons than this would only memorise them.
_VERSION = "2"


def trained_verdict_reader(linker: Linker, examples: Sequence[Example]) -> Path:
    """The file of a reader trained on these claims. It is cached."""
    examples = limited(examples, _MAX_CLAIMS)
    identity = chain([_VERSION, linker.encoder.identity, linker.graph.summary()], map(repr, examples))
    path = cache_dir() / "verdicts" / f"{digest(identity)}.safetensors"
    if not path.exists():
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            _fit(linker, examples).save(path)
    return path


def _fit(linker: Linker, examples: Sequence[Example]) -> VerdictModel:
    chance, queries = random.Random(0), linker.link([example.question for example in examples], keep=True)
    lessons = [
        (describe(query.text, context), float(example.gold.answers == (SUPPORTED,)))
        for example, query in zip(examples, queries, strict=True)
        for context in _contexts(linker, query, chance)
    ]
    model = VerdictModel()
    words = _common(model.words, [case.words for case, _ in lessons])
    relations = _common(model.relations, [case.held + case.absent for case, _ in lessons])
    lessons = [
        (Case(case.counts, _among(case.words, words), *(_among(r, relations) for r in case[2:])), label)
        for case, label in lessons
    ]
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    starts = range(0, len(lessons), _BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _EPOCHS * len(starts))
    for _ in range(_EPOCHS):
        chance.shuffle(lessons)
        for start in starts:
            cases, labels = zip(*lessons[start : start + _BATCH], strict=True)
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(model(cases), torch.tensor(labels)).backward()
            optimiser.step()
            schedule.step()
    return model


def _common(table: torch.nn.EmbeddingBag, rows: list[list[int]]) -> set[int]:
    """The entries that enough rows have. The others are set to zero, and training leaves them so."""
    counts = Counter(entry for row in rows for entry in set(row))
    common = {entry for entry, count in counts.items() if count >= _COMMON_SHARE * len(rows)}
    table.weight.data[sorted(set(range(table.num_embeddings)) - common)] = 0
    return common


def _among(entries: list[int], kept: set[int]) -> list[int]:
    return [entry for entry in entries if entry in kept]


def _contexts(linker: Linker, query: Query, chance: random.Random) -> Iterator[Context]:
    """The usual checks; then either part of them, or their true facts among others, as text search would give."""
    graph, empty = linker.graph, Context(linker.graph, get_token_counter(), VERDICTS)
    items = evidence_of(graph, usual_checks(graph, query))
    yield empty.extended(items)
    if chance.random() < 0.5 or not query.anchors:
        yield empty.extended(chance.sample(items, chance.randint(0, max(len(items) - 1, 0))))
        return
    found = [item for item in items if item.holds and chance.random() < 0.9]
    for anchor in chance.choices(query.anchors, k=chance.randint(1, 8)):
        relation = chance.choice(graph.relations_at(anchor.node))
        target = chance.choice(graph.neighbours(anchor.node, relation))
        found.append(Item(target, ((anchor.node, relation, target),)))
    yield empty.extended(found)
