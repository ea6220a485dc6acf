"""Scoring anyone's policy or retriever under the same caps, reader and tokenizer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from clause_env.budget import Budget
from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.graph.documents import CONTAINS
from clause_env.graph.store import Graph
from clause_env.linking.entities import without_brackets
from clause_env.plugins import plugin_instance
from clause_env.rules.context import Item
from clause_env.task import Task
from clause_env.views.features import Observer
from clause_env.views.flat import Flattener
from clause_env.views.layout import Layout
from clause_rllib.evaluation.baselines.base import MAX_RANKED, Ranking, fill
from clause_rllib.evaluation.scoring import Gathered, Method


class Policy(ABC):
    """Plays all three agents."""

    @abstractmethod
    def act(self, observation: dict[str, np.ndarray], layout: Layout) -> int:
        """A legal action, for an observation as the Gymnasium view gives it."""


class Search(ABC):
    """Ranks evidence. As much as fits the caps is kept."""

    @abstractmethod
    def search(self, question: str, graph: Graph) -> Iterable[tuple[Any, ...]]:
        """Best first: (head, relation, tail), or over documents (title, sentence number).

        The `path` reader answers with each triple's tail. A relation that begins with ~ leads from tail to head.
        """


def outsider_method(name: str, task: Task) -> Method:
    outsider: Any = plugin_instance(name, Policy, Search)  # type: ignore[type-abstract]
    return partial(_played, outsider, task) if isinstance(outsider, Policy) else partial(_searched, outsider, task)


def _played(policy: Policy, task: Task, questions: Sequence[Question], budget: Budget) -> list[Gathered]:
    flattener, episodes = Flattener(task.rules, task.linker.terms), task.episodes(questions, budget)
    for episode in episodes:
        observer = Observer(episode)
        while not episode.done:
            action = policy.act(flattener.observation(observer, episode.agent), flattener.layout)
            if action is None or np.shape(action):
                raise ClauseError(f"the policy gave {action!r}, and an action is one whole number")
            episode.step(int(action))
    return [Gathered(episode.context, episode.costs) for episode in episodes]


def _searched(search: Search, task: Task, questions: Sequence[Question], budget: Budget) -> list[Gathered]:
    rankings = (search.search(without_brackets(question.text), task.graph) for question in questions)
    return [fill(task.rules, Ranking(_items(task.graph, ranking)), MAX_RANKED, budget) for ranking in rankings]


def _items(graph: Graph, ranking: Iterable[tuple[Any, ...]]) -> Iterator[Item]:
    def named(name: str) -> list[int]:
        return [node for node in graph.names.find(name) if graph.name(node) == name]

    if not isinstance(ranking, Iterable):
        raise ClauseError(f"the search gave {ranking!r}; for no evidence, give an empty list")
    for piece in ranking:
        match piece:
            case (str(head), str(name), str(tail)) if name.removeprefix("~") in graph.relations:
                relation = 2 * graph.relations.index(name.removeprefix("~")) + name.startswith("~")
                edges = (
                    (h, relation, t) for h in named(head) for t in graph.neighbours_among(h, relation, named(tail))
                )
                found = [Item(edge[2], (edge,)) for edge in edges]
            case (str(title), number):
                sentences = (node for passage in named(title) for node in graph.neighbours(passage, CONTAINS))
                found = [Item(node) for node in sentences if graph.position(node) == number]
            case _:
                found = []
        if not found:
            raise ClauseError(f"the search gave {piece!r}, which is no triple or sentence of the graph")
        yield found[0]
