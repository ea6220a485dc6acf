"""Questions of one to three hops, drawn from a graph's own paths."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, cast

from wordfreq import top_n_list

from clause_env.data.questions import MAX_QUESTION_CHARACTERS, Example, Gold, Question
from clause_env.errors import ClauseError
from clause_env.generation.phrases import Phrasing, default_phrasing
from clause_env.graph.likeness import likeness_of
from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.program import operators as op
from clause_env.program.execution import answers
from clause_env.program.steps import steps_of

FRAMES = (
    "what is {}",
    "what are {}",
    "which are {}",
    "who is {}",
    "who are {}",
    "name {}",
    "list {}",
    "tell me {}",
    "{}",
)
# The graph does not say what its nodes are, so the noun is drawn at random and the policy learns to ignore it.
_THINGS = (
    "things", "ones", "items", "works", "people", "places", "titles", "products", "books", "companies", "songs",
    "projects", "entries", "shows", "parts", "papers", "games", "events", "pictures", "stories",
)  # fmt: skip
# A topic with a single relation needs no more than this.
_VAGUE = (
    "which <things> are related to {}", "what is {} connected with", "what is {} known for",
    "which <things> involve {}",
    "which <things> have to do with {}", "what is {} part of", "which <things> does {} belong to", "what has {} done",
)  # fmt: skip
_MAX_ANSWERS, _MAX_EDGES, _TRIES = 40, 200, 8


class Generated(NamedTuple):
    example: Example
    topics: tuple[int, ...]
    avoids_topic: bool  # Its answers would differ if paths could return through the topic.


class QuestionGenerator:
    """Paths never return through their topic: "the neighbours of the neighbours of Peru" leaves Peru out."""

    def __init__(
        self, graph: Graph, phrasings: Mapping[str, Phrasing] | None = None, topics: Sequence[int] = (), seed: int = 0
    ) -> None:
        phrasings = phrasings or {}
        if unknown := set(phrasings) - set(graph.relations):
            raise ClauseError(f"there are phrasings for relations that the graph lacks: {', '.join(sorted(unknown))}")
        self._graph = graph
        self._topics = topics
        common = top_n_list("en", 6000)[100:]
        singulars = set(common) - {key for name in graph.relations for key in word_keys(relation_words(name))}
        self._plurals = [word for word in common if word.endswith("s") and len(word) > 4 and word[:-1] in singulars]
        self._phrasings = [phrasings.get(name) or default_phrasing(name) for name in graph.relations]
        plain = (r for r in range(2 * len(graph.relations)) if r ^ 1 not in graph.kinds and r & ~1 not in graph.typing)
        self._phrased = set(filter(self._phrases, plain))
        self._random = random.Random(seed)

    def generate(self, count: int) -> list[Generated]:
        """Up to `count` distinct questions; a small graph may have fewer."""
        found, shapes = dict[str, Generated](), self._shapes()
        for _ in range(3 * count):
            shape = self._random.choices(list(shapes), list(shapes.values()))[0]
            # Some shapes seldom fit the first topic drawn, and should not be the rarer for it.
            made = next(filter(None, (self._draw(shape) for _ in range(_TRIES))), None)
            if made:
                found.setdefault(made.example.question.text, made)
            if len(found) == count:
                break
        return list(found.values())

    def _shapes(self) -> dict[str, float]:
        """With how often each is drawn."""
        return {"1-hop": 4, "2-hop": 3, "3-hop": 3}

    def _draw(self, shape: str) -> Generated | None:
        return self._chain(self._random_topic(), int(shape[0]))

    def ask_for(self, phrasing: Phrasing) -> str:
        """A question in the given phrasing about a random topic or, now and then, about something next to one."""
        topic = self._random_topic()
        phrase = self._marked(topic)
        if self._random.random() < 0.25 and (relation := self._random_relation([topic])) is not None:
            phrase = self._fill(self._phrases(relation), phrase)
        if self._random.random() < 0.5:
            return self._fill([*phrasing.questions, *phrasing.back_questions], phrase)
        return self._fill(FRAMES, self._fill(phrasing.forward, phrase))

    def ask_the_wrong_way(self) -> str | None:
        """For a relation that only leads to the topic, as in "the capital of Lima"."""
        topic, likeness = self._random_topic(), likeness_of(self._graph)
        inward = [r ^ 1 for r in self._graph.relations_at(topic) if r & 1 and {r, r ^ 1} <= self._phrased]
        lacked = [r for r in inward if not self._graph.neighbours(topic, r) and not likeness.is_recursive(r)]
        phrases = [phrase for relation in lacked for phrase in self._phrases(relation) if " of {}" in phrase]
        return self._fill(FRAMES, self._fill(phrases, self._marked(topic))) if phrases else None

    def _random_topic(self) -> int:
        if self._topics:
            return self._random.choice(self._topics)
        node = self._random.randrange(self._graph.node_count)
        # One random step, half of the time, gives the few well-connected nodes their share of the questions.
        if self._random.random() < 0.5 and (relations := self._graph.relations_at(node)):
            return self._random.choice(self._graph.neighbours(node, self._random.choice(relations)))
        return node

    def _phrases(self, relation: int) -> Sequence[str]:
        phrasing = self._phrasings[relation >> 1]
        return phrasing.backward if relation & 1 else phrasing.forward

    def _random_relation(self, nodes: Sequence[int]) -> int | None:
        relations = [r for r in self._graph.relations_at(self._random.choice(nodes)) if r in self._phrased]
        return self._random.choice(relations) if relations else None

    def _chain(self, topic: int, hops: int) -> Generated | None:
        nodes, path, edges, avoids_topic = [topic], [], 0, False
        for _ in range(hops):
            relation = self._random_relation(nodes)
            if relation is None:
                return None
            fans = [self._graph.neighbours(node, relation) for node in nodes]
            edges += sum(map(len, fans))
            if edges > _MAX_EDGES:
                return None
            targets = {target for fan in fans for target in fan}
            avoids_topic |= topic in targets
            nodes = sorted(targets - {topic})
            if not nodes:
                return None
            path.append(relation)
        text = self._word(path, self._marked(topic))
        if hops == 1 and len(self._graph.relations_at(topic)) == 1 and self._random.random() < 0.2:
            text = self._fill(_VAGUE, self._marked(topic))
        program = reduce(op.Hop, path, cast(op.Program, op.Topic((topic,))))
        return self._finish(text, program, f"{hops}-hop", avoids_topic)

    def _word(self, path: list[int], phrase: str) -> str:
        is_simple = len(path) == 1 and phrase.endswith("]") and " that " not in phrase
        while path:
            relation, *path = path
            phrasing = self._phrasings[relation >> 1]
            there_and_back = phrasing.same_head if relation & 1 else phrasing.same_tail
            questions = phrasing.back_questions if relation & 1 else phrasing.questions
            if path[:1] == [relation ^ 1] and there_and_back and self._random.random() < 0.6:
                phrase, path = self._fill(there_and_back, phrase), path[1:]
            elif not path and questions and self._random.random() < 0.5:
                return self._fill(questions, phrase)
            else:
                phrase = self._fill(self._phrases(relation), phrase)
        if is_simple and phrase.startswith("the ") and self._random.random() < 0.2:
            return self._random.choice(["which ", "what "]) + phrase[4:].replace(" that ", " ", 1)
        return self._fill(FRAMES, phrase)

    def _fill(self, templates: Sequence[str], phrase: str) -> str:
        if phrase.partition("[")[0].count(" ") > 2:
            # In "the cities in Peru's time zone", nothing tells whose time zone is meant.
            templates = [template for template in templates if "{}'s" not in template] or templates
        template = self._random.choice(templates).replace("<things>", self._things())
        return " ".join(template.split()).replace("{}", phrase)

    def _marked(self, node: int) -> str:
        """The node's name in brackets, at times behind a noun, as in "the book [Emma]"."""
        nouns = [relation_words(self._graph.name(kind)) for kind in self._graph.types_of(node)] or [
            self._things().removesuffix("s")
        ]
        lead = (
            f"the {self._random.choice(nouns)} " if self._random.random() < (0.1 if self._graph.typing else 0.3) else ""
        )
        return f"{lead}[{self._graph.name(node)}]"

    def _things(self) -> str:
        return self._random.choice(_THINGS if self._random.random() < 0.6 else self._plurals)

    def _can_be_topic(self, node: int) -> bool:
        """Not a type, nor a mere value."""
        graph = self._graph
        return any(r ^ 1 not in graph.kinds and r ^ 1 not in graph.typing for r in graph.relations_at(node))

    def _finish(
        self, text: str, program: op.Program, shape: str, avoids_topic: bool = False, empty: bool = False
    ) -> Generated | None:
        canonical = likeness_of(self._graph).canonical

        def forwards(part: Any) -> op.Program:
            return part if getattr(part, "relation", None) is None else replace(part, relation=canonical(part.relation))

        graph, program = self._graph, program.rewritten(forwards)
        names = answers(graph, program)
        topics = tuple(part.nodes[0] for part in program.parts() if isinstance(part, op.Topic))
        if names is None or len(names) > _MAX_ANSWERS or bool(names) == empty or len(text) >= MAX_QUESTION_CHARACTERS:
            return None
        if len(set(topics)) < text.count("[") or not all(map(self._can_be_topic, topics)):
            return None
        gold = Gold(tuple(names), steps=tuple(step.label(graph) for step in steps_of(program)))
        return Generated(Example(Question(text + self._random.choice(["", "?"])), gold, shape), topics, avoids_topic)
