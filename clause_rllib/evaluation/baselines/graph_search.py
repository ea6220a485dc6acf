"""Baselines that search the graph around the question's topics. None of them learns from labels."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import igraph
import numpy as np

from clause_env.budget import Budget
from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.linking.query import Query
from clause_env.linking.search import top
from clause_env.rules.context import Item
from clause_rllib.evaluation.baselines.base import MAX_RANKED, Baseline, Ranking
from clause_rllib.evaluation.baselines.neighbourhood import Neighbourhood, edge_scores, expand, seeds_of


class GraphSearch(Baseline):
    """Ranks the edges within `hops` of the topics."""

    def rank(self, questions: Sequence[Question], queries: Sequence[Query], budget: Budget) -> Iterable[Ranking]:
        hops = int(min(self.settings.get("hops", 3), budget.caps.steps))
        for query, vector in zip(queries, self.vectors(queries), strict=True):
            around = expand(self.graph, query, seeds_of(query), hops)
            yield Ranking(self.rank_around(query, vector, around) if around.edges else (), hops)

    def vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return [query.wording.pooled for query in queries]

    @abstractmethod
    def rank_around(self, query: Query, vector: np.ndarray, around: Neighbourhood) -> list[Item]: ...

    def best_first(self, around: Neighbourhood, scores: np.ndarray) -> list[Item]:
        return self.corpus.evidence(around, [around.edges[index] for index in top(scores, MAX_RANKED).tolist()])


class KHop(GraphSearch):
    """Every path of up to `hops` edges, by how well its edges match the question, less `hop_penalty` per hop."""

    options: ClassVar[dict[str, Sequence[Any]]] = {"hops": (2, 1, 3), "hop_penalty": (0.25, 0.0, 0.35, 0.5)}

    def rank_around(self, query: Query, vector: np.ndarray, around: Neighbourhood) -> list[Item]:
        gains = edge_scores(self.graph, query, around.edges) - self.settings["hop_penalty"]
        return self.best_first(around, self.corpus.path_scores(around, gains, self.settings["hop_penalty"]))


class PageRank(GraphSearch):
    """Personalised PageRank from the topics, with edges weighted by exp(`sharpness` x their match to the question)."""

    options: ClassVar[dict[str, Sequence[Any]]] = {"damping": (0.85, 0.5), "sharpness": (10.0, 0.0, 25.0)}

    def rank_around(self, query: Query, vector: np.ndarray, around: Neighbourhood) -> list[Item]:
        nodes, ends = _numbered(around)
        weights = np.exp(self.settings["sharpness"] * edge_scores(self.graph, query, around.edges))
        ranks = igraph.Graph(len(nodes), ends).personalized_pagerank(
            damping=self.settings["damping"], reset_vertices=list(range(len(around.seeds))), weights=weights.tolist()
        )
        # An edge is worth the rank that flows along it.
        strength = np.bincount(ends.ravel(), np.repeat(weights, 2), len(nodes))
        return self.best_first(around, (np.array(ranks) / strength.clip(1e-12))[ends[:, 0]] * weights)


class SteinerTree(GraphSearch):
    """G-Retriever's prize-collecting Steiner tree: the `prized` best nodes and edges earn prizes by their rank."""

    options: ClassVar[dict[str, Sequence[Any]]] = {"prized": (5, 3, 20), "edge_cost": (0.5, 0.05), "hops": (3, 2)}

    def vectors(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return self.corpus.question_vectors(queries)

    def rank_around(self, query: Query, vector: np.ndarray, around: Neighbourhood) -> list[Item]:
        try:
            from pcst_fast import pcst_fast
        except ImportError as error:
            raise ClauseError("the pcst baseline needs one more package: pip install pcst-fast2") from error
        nodes, ends = _numbered(around)
        count, cost = self.settings["prized"], self.settings["edge_cost"]
        scores = query.text_scores
        by_node = (
            scores.relevance[[scores.rows[n] for n in nodes]] if scores else self.corpus.name_vectors[nodes] @ vector
        )
        by_edge = edge_scores(self.graph, query, around.edges)
        node_prizes, edge_prizes = _prizes(by_node, count), _prizes(by_edge, count)

        # The solver has no prizes on edges, so an edge worth more than it costs becomes a node between two free edges.
        rich, poor = np.flatnonzero(edge_prizes > cost), np.flatnonzero(edge_prizes <= cost)
        middles = len(nodes) + np.arange(len(rich))
        halves = [np.stack([ends[rich, side], middles], axis=1) for side in (0, 1)]
        costs = np.concatenate([cost - edge_prizes[poor], np.zeros(2 * len(rich))])
        prizes = np.concatenate([node_prizes, edge_prizes[rich] - cost])
        _, used = pcst_fast(np.concatenate([ends[poor], *halves]), prizes, costs, -1, 1, "gw", 0)
        tree = np.unique(np.concatenate([poor, rich, rich])[used])
        tree = tree[np.argsort(-(by_edge[tree] + 0.01 * by_node[ends[tree, 1]]), kind="stable")]
        return self.corpus.evidence(around, [around.edges[index] for index in tree.tolist()])


def _numbered(around: Neighbourhood) -> tuple[list[int], np.ndarray]:
    """The nodes, seeds first, and each edge's two ends as positions among them."""
    position = {node: index for index, node in enumerate(around.paths)}
    return list(position), np.array([(position[source], position[target]) for source, _, target in around.edges])


def _prizes(scores: np.ndarray, count: int) -> np.ndarray:
    """`count`, `count` - 1, ... for the best distinct scores. Ties share their prize."""
    _, level, ties = np.unique(-scores, return_inverse=True, return_counts=True)
    return (np.maximum(count - np.arange(len(ties)), 0) / ties)[level]
