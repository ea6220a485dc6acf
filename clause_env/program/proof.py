"""The edges that show why a node is in a set."""

from __future__ import annotations

from clause_env.graph.store import ANYTHING, Graph
from clause_env.program import operators as op
from clause_env.program.execution import Edge, NodeSet

_COUNTED_EDGES_SHOWN = 3


def proof(graph: Graph, found: NodeSet, node: int) -> list[Edge]:
    """In the order of the program. A type, and the lack of an edge, are left for the plan to state."""
    if not found.inputs:
        return []
    if found.members[node] is not None:
        path = way_to(found, node)
        return [*proof(graph, found.inputs[0], path[0][0]), *path]
    if isinstance(found.program, op.Or):
        return proof(graph, found.inputs[node not in found.inputs[0].members], node)
    return [*proof(graph, found.inputs[0], node), *_reason(graph, found, node)]


def way_to(found: NodeSet, node: int) -> list[Edge]:
    """The edges by which this one operator reached the node."""
    path, edge = [], found.members[node]
    while edge:
        path.append(edge)
        edge = found.between.get(edge[0]) if found.between else None
    return path[::-1]


def edges_of(graph: Graph, node: int, relation: int, limit: int = _COUNTED_EDGES_SHOWN) -> list[Edge]:
    return [(node, relation, target) for target in graph.neighbours(node, relation)[:limit]]


def absent_edge(found: NodeSet) -> Edge | None:
    """For an empty set, the edge that a topic was found to lack, if it is that simple."""
    match found.program:
        case op.Hop(op.Topic([node, *_]), relation):
            return node, relation, ANYTHING
        case op.KeepLinked(op.Topic([node, *_]), op.Topic([other, *_]), relation, False):
            return node, relation, other
    return None


def refutation(graph: Graph, found: NodeSet) -> list[Edge]:
    """For an empty set, the values by which a topic failed its test."""
    match found.program:
        case op.KeepValue(op.Topic([node, *_])) if not found.members:
            return _reason(graph, found, node)
    return []


def _reason(graph: Graph, found: NodeSet, node: int) -> list[Edge]:
    other = found.inputs[-1]
    match found.program:
        case op.And():
            return proof(graph, other, node)
        case op.KeepLinked(_, _, relation, False):
            target = graph.neighbours_among(node, relation, other.members)[0]
            # Seen from the target, so that the nodes that share it share a line of the context.
            return [*proof(graph, other, target), (target, relation ^ 1, node)]
        case op.KeepHaving(_, relation, False):
            return edges_of(graph, node, relation, 1)
        case op.KeepValue(_, relation, _, op.Aggregate(op.Topic(nodes), measure)):
            return [*edges_of(graph, nodes[0], measure), *edges_of(graph, node, relation)]
        case op.KeepText(_, text, int(relation), False):
            targets = graph.neighbours(node, relation)
            return [next((node, relation, t) for t in targets if text.casefold() in graph.name(t).casefold())]
        case op.KeepValue(_, relation) | op.BestValue(_, relation) | op.KeepText(_, _, int(relation)):
            return edges_of(graph, node, relation)
        case op.KeepDegree(_, relation, kind=None) | op.BestDegree(_, relation, kind=None):
            return edges_of(graph, node, relation)
    return []
