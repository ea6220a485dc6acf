"""What each relation leads to, in words, for graphs that do not say what their nodes are."""

from __future__ import annotations

from heapq import nlargest

from clause_env.graph.connectivity import connected_groups
from clause_env.graph.likeness import likeness_of
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.graph.values import Kind

_VALUE_WORDS = {Kind.NUMBER: "a number", Kind.DATE: "a date", Kind.TRUTH: "yes or no"}
_MAX_CLASSES, _EXAMPLES, _EXAMPLES_READ, _EXAMPLE_LETTERS, _RELATIONS_SHOWN = 128, 2, 512, 24, 3


class Ends:
    """Relations that the same nodes hold make a class, which is described by a few of those nodes and relations."""

    def __init__(self, graph: Graph) -> None:
        self._graph, likeness = graph, likeness_of(graph)
        directions = range(2 * len(graph.relations))
        held = {r: len(graph.holders(r)) for r in directions if r ^ 1 not in graph.kinds and r & ~1 not in graph.typing}
        groups = connected_groups(((r, peer) for r in held for peer in likeness.peers(r) if peer in held), held)
        sizes = {group: max(held[r] for r in group) for group in dict.fromkeys(groups.values())}
        texts = {
            group: self._described(sorted(group, key=lambda r: (-held[r], r)))
            for group in nlargest(_MAX_CLASSES, sizes, key=sizes.__getitem__)
        }
        self.texts = {r ^ 1: texts[group] for r, group in groups.items() if group in texts}
        self.texts |= {relation: _VALUE_WORDS[kind] for relation, kind in graph.kinds.items()}
        # How much of their class have the relation.
        self.holder_shares = [held[r] / max(sizes[groups[r]], 1) if r in held else 1.0 for r in directions]

    def _described(self, relations: list[int]) -> str:
        graph = self._graph
        # The best-connected nodes are the likeliest to stay the same when the graph is updated.
        examples = nlargest(_EXAMPLES, graph.holders(relations[0])[:_EXAMPLES_READ], key=graph.degree)
        own = [relation_words(graph.relation_name(r)) for r in relations if not r & 1][:_RELATIONS_SHOWN]
        return ", ".join(graph.name(node)[:_EXAMPLE_LETTERS] for node in examples) + f": {', '.join(own)}" * bool(own)
