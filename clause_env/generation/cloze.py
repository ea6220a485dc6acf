"""Questions about a corpus, made by leaving words out of its sentences."""

from __future__ import annotations

import random

from clause_env.data.dataset import Dataset, split_by_topic
from clause_env.data.questions import Example, Gold, Question
from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.names import split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.rarity import rarity

_ASKING = ("what", "which", "who", "where", "when", "how")
_MIN_WORDS, _MAX_CLUES = 4, 10


def cloze_dataset(name: str, graph: Graph, count: int) -> Dataset:
    """Each question needs one sentence, or two that a link joins. Its answer is the last one's rarest word."""
    chance, found = random.Random(0), {}
    sentences = [node for node in range(graph.node_count) if graph.position(node) >= 0 and graph.name(node)]
    for _ in range(4 * count):
        first = chance.choice(sentences)
        chain = [first]
        if (linked := graph.neighbours(first, MENTIONS)) and chance.random() < 0.7:
            chain += chance.sample(
                list(onward := graph.neighbours(chance.choice(linked), CONTAINS)[:3]), min(1, len(onward))
            )
        if example := _example(graph, chain, chance):
            found[example.question.text] = (example, (graph.passage(first),))
        if len(found) == count:
            break
    return split_by_topic(name, graph, list(found.values()))


def _example(graph: Graph, chain: list[int], chance: random.Random) -> Example | None:
    titles = [without_qualifier(graph.name(graph.passage(node))) for node in chain]
    hidden = {key for title in titles for key in word_keys(title)}
    texts = [graph.name(node) for node in chain]
    words = [[text[w.start : w.end] for w in split_words(text) if w.key not in hidden] for text in texts]
    if min(map(len, words)) < _MIN_WORDS:
        return None
    answer = max(words[-1], key=rarity)
    clues = []
    for sentence in reversed(words):
        start = chance.randrange(max(1, len(sentence) - _MAX_CLUES + 1))
        clues += [word for word in sentence[start : start + _MAX_CLUES] if word != answer and chance.random() < 0.65]
    text = " ".join([chance.choice(_ASKING), *clues, *titles[: chance.random() < 0.8]])
    support = tuple((graph.name(graph.passage(node)), graph.position(node)) for node in chain)
    return Example(Question(text[:1000] + "?"), Gold((answer,), support), f"{len(chain)}-hop")
