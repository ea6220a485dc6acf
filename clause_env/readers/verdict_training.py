"""Training the verdict reader, on contexts of every quality so that it is fair to any way of gathering them."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from clause_env.data.questions import SUPPORTED, Example, limited
from clause_env.files import cache_dir, digest
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.readers.verdict import VerdictModel, describe
from clause_env.rules.claims import usual_checks
from clause_env.rules.context import Context, Item
from clause_env.text.tokenizer import get_token_counter

_MAX_CLAIMS, _EPOCHS, _BATCH = 20_000, 4, 128
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.1
_VERSION = "1"


def trained_verdict_reader(linker: Linker, examples: Sequence[Example]) -> Path:
    """The file of a reader trained on these claims. It is cached."""
    examples = limited(examples, _MAX_CLAIMS)
    identity = chain([_VERSION, linker.encoder.name, linker.graph.summary()], map(repr, examples))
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


def _contexts(linker: Linker, query: Query, chance: random.Random) -> Iterator[Context]:
    """The usual checks; then either part of them, or their true facts among others, as text search would give."""
    graph, empty = linker.graph, Context(linker.graph, get_token_counter(), claim=True)
    checks = usual_checks(graph, query)
    items = [Item.of(graph, trail, end) for trail in checks for end in trail.ends]
    yield empty.extended(items)
    if chance.random() < 0.5 or not query.anchors:
        yield empty.extended(chance.sample(items, chance.randint(0, max(len(items) - 1, 0))))
        return
    found = [item for item in items if item.holds and chance.random() < 0.9]
    for anchor in chance.choices(query.anchors, k=chance.randint(1, 8)):
        relation = chance.choice(list(graph.groups(anchor.node)))
        target = chance.choice(graph.neighbours(anchor.node, relation))
        found.append(Item(target, ((anchor.node, relation, target),)))
    yield empty.extended(found)
