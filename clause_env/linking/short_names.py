"""What people write in place of a whole name: its first or last words, or its initials."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from clause_env.graph.names import without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.rarity import rarity

_PART_RARITY = 4.6  # "Virginia" is a name of its own, and not short for Virginia Beach.
_PERSON_WORDS, _PEERS_READ, _USUAL_SHARE = (2, 3), 64, 0.9
_FAR_BETTER_KNOWN = 5  # Times as many edges.


class ShortNames:
    def __init__(self, graph: Graph, nodes: Sequence[int], names: Sequence[str]) -> None:
        self._graph = graph
        self._by_part: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_initials: defaultdict[str, list[int]] = defaultdict(list)
        for node, name in zip(nodes, map(without_qualifier, names), strict=True):
            if len(keys := tuple(word_keys(name))) > 1 and not graph.is_value(node):
                for part in {part for size in (1, 2) if size < len(keys) for part in (keys[:size], keys[-size:])}:
                    self._by_part[part].append(node)
                self._by_initials["".join(word[0] for word in name.split() if word[0].isupper())].append(node)

    def find(self, written: str) -> list[int]:
        """All that it may stand for. With more than one, it is not known what was meant."""
        if len(letters := written.replace(".", "")) > 1 and letters.isupper() and letters in self._by_initials:
            best, *others = sorted(self._by_initials[letters], key=self._graph.degree, reverse=True)
            return [best, *(n for n in others if _FAR_BETTER_KNOWN * self._graph.degree(n) > self._graph.degree(best))]
        nodes = self._by_part.get(tuple(word_keys(written)), [])
        is_rare = not written.islower() and max(map(rarity, written.split())) >= _PART_RARITY
        return nodes if is_rare else list(filter(self._is_person, nodes))

    def _is_person(self, node: int) -> bool:
        """Judged by the names of its peers, which for people nearly all have two or three capitalised words."""
        graph = self._graph
        relations = [relation for relation in graph.relations_at(node) if relation not in graph.typing]
        peers = graph.holders(relations[0]) if relations else [node]
        names = [graph.name(peer).replace("_", " ").split() for peer in peers[:: 1 + len(peers) // _PEERS_READ]]
        personal = [len(words) in _PERSON_WORDS and words[0].istitle() and words[-1][0].isupper() for words in names]
        return len(names) > 2 and sum(personal) >= _USUAL_SHARE * len(names)
