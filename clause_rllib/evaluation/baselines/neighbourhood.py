"""The part of a graph around a question, for the baselines that search its structure."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.program.execution import Edge

_HUB_EDGES = 100  # Past the first hop, a relation with more edges than this at one node is not followed.
_MAX_EDGES = 4000
_SEED_PASSAGES = 2


class Neighbourhood(NamedTuple):
    seeds: list[int]
    edges: list[Edge]  # In breadth-first order, each leading away from the seeds.
    paths: dict[int, tuple[Edge, ...]]  # A shortest path to each node.


def seeds_of(query: Query) -> list[int]:
    """The topics or, over documents, the passages that the question names and those that match it best."""
    if not (scores := query.text_scores):
        return [node for anchor in query.anchors for node in anchor.nodes]
    ranked = sorted(query.anchors, key=lambda anchor: -scores.relevance[scores.rows[anchor.node]])
    return [anchor.node for rank, anchor in enumerate(ranked) if anchor.exact or rank < _SEED_PASSAGES]


def expand(graph: Graph, query: Query, seeds: list[int], hops: int) -> Neighbourhood:
    paths: dict[int, tuple[Edge, ...]] = dict.fromkeys(seeds, ())
    edges: list[Edge] = []
    level, scores, expanded = seeds, query.text_scores, set()
    for hop in range(hops):
        reached = []
        for node in level:
            for relation in graph.relations_at(node):
                if scores:
                    targets = graph.neighbours_among(node, relation, scores.rows)
                elif len(edges) < _MAX_EDGES and (hop == 0 or len(graph.neighbours(node, relation)) <= _HUB_EDGES):
                    targets = list(graph.neighbours(node, relation)[:_MAX_EDGES])
                else:
                    continue
                for target in targets:
                    if target not in expanded:
                        edges.append((node, relation, target))
                    if target not in paths:
                        paths[target] = (*paths[node], edges[-1])
                        reached.append(target)
            expanded.add(node)
        level = reached
    return Neighbourhood(seeds, edges, paths)


def edge_scores(graph: Graph, query: Query, edges: list[Edge]) -> np.ndarray:
    """How well each edge's relation or, over documents, its sentence matches the question."""
    if not (scores := query.text_scores):
        return np.array([query.wording.term_scores[relation >> 1] for _, relation, _ in edges])
    sentences = [target if relation in (CONTAINS, MENTIONS ^ 1) else source for source, relation, target in edges]
    return scores.relevance[[scores.rows[node] for node in sentences]]
