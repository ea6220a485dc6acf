"""From the names and constants in a question to its anchors and its masked wording."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clause_env.data.questions import Example, Question
from clause_env.graph.names import relation_words, split_words, without_qualifier, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.constants import Found, find_constants
from clause_env.linking.framing import without_framing
from clause_env.linking.mentions import BRACKETED, Mention, MentionFinder
from clause_env.linking.query import Anchor, Constant
from clause_env.linking.terms import Terms
from clause_env.text.encoder import Encoder

MAX_ANCHORS, MAX_CONSTANTS = 8, 4
MASK = "X"
_PIECE = re.compile(r"\w+|[^\w\s]")
_IDENTIFIER_WORDS = {"id", "identifier", "code", "key", "number", "no", "sku", "isbn", "ref", "reference"}


class Links(NamedTuple):
    masked: str
    anchors: tuple[Anchor, ...]  # Best first.
    constants: tuple[Constant, ...] = ()
    unknown: tuple[str, ...] = ()


def without_brackets(text: str) -> str:
    return BRACKETED.sub(r"\1", text)


def unmarked(example: Example) -> Example:
    return example._replace(question=Question(without_brackets(example.question.text)))


class EntityLinker:
    def __init__(self, graph: Graph, encoder: Encoder, terms: Terms) -> None:
        self._graph = graph
        self.mentions = MentionFinder(graph, encoder, terms)

    def link(self, text: str, given: Sequence[int] = ()) -> Links:
        """`given` entities are the anchors."""
        if given:
            return self._link_given(text, list(dict.fromkeys(given))[:MAX_ANCHORS])
        text = without_framing(text, self._graph.names)
        constants = find_constants(text, self._graph.day_first)
        mentions, unknown = self.mentions.find(text, constants)
        if unknown:
            # A topic that the graph lacks cannot be made up for by the other topics.
            return Links(text, (), unknown=unknown)
        # A quoted name may also be meant as part of other names.
        quoted = {found[:2]: found.constant for found in constants if found.is_text}
        constants = [found for found in constants if not any(m.overlaps(found) for m in mentions)][:MAX_CONSTANTS]
        masks = [MASK if m.strong or not index else text[m.start : m.end] for index, m in enumerate(mentions)]
        masks += [_mask_of(text, found) for found in constants]
        spans = [(m.start, m.end) for m in mentions] + [(found.start, found.end) for found in constants]
        masked, places = _masked(text, spans, masks)
        anchors = [
            Anchor(nodes, index, exact, mention.strong or not index, places[index])
            for index, mention in enumerate(mentions)
            for nodes, exact in self._readings(text, mention, mentions)
        ]
        numbered = [
            found.constant._replace(mention=index, place=places[index])
            for index, found in enumerate(constants, len(mentions))
        ]
        anchors += [
            Anchor(nodes, constant.mention, strong=False, place=constant.place)
            for constant in numbered
            if (nodes := self._as_text(constant.text))
        ]
        numbered += [
            quoted[m.start, m.end]._replace(required=False, mention=index, place=places[index])
            for index, m in enumerate(mentions)
            if (m.start, m.end) in quoted
        ]
        return Links(masked, tuple(anchors[:MAX_ANCHORS]), tuple(numbered))

    def _readings(self, text: str, mention: Mention, mentions: list[Mention]) -> list[tuple[tuple[int, ...], bool]]:
        """The mention's share of the anchors. Of too many readings, those next to another topic come first."""
        graph, written = self._graph, without_brackets(text[mention.start : mention.end]).strip()
        groups: defaultdict[tuple, list[int]] = defaultdict(list)
        for node in mention.nodes:
            name, keys = graph.name(node), word_keys(written)
            exact, by_alias = written in (name, without_qualifier(name)), word_keys(without_qualifier(name)) != keys
            if (holder := self._identified_by(node)) is not None:
                groups[None, "", exact].append(holder)
                exact = False
            groups[
                max(graph.types_of(node), key=graph.degree, default=None),
                "alias" if by_alias and not exact else name,
                exact,
            ].append(node)
        readings = [(tuple(nodes), exact) for (_, _, exact), nodes in groups.items()]
        if len(readings) > (share := max(1, MAX_ANCHORS // len(mentions))):
            others = {node for other in mentions if other is not mention for node in other.nodes}

            def is_apart(nodes: tuple[int, ...]) -> bool:
                return not any(graph.neighbours_among(n, r, others) for n in nodes for r in graph.relations_at(n))

            readings.sort(key=lambda reading: is_apart(reading[0]))
        return readings[:share]

    def _as_text(self, name: str) -> tuple[int, ...]:
        """A relation that stayed text has its numbers only as names."""
        graph = self._graph
        return tuple(n for n in graph.names.find(name) if graph.name(n) == name and not graph.is_value(n))

    def _identified_by(self, node: int) -> int | None:
        """The entity whose id this node is."""
        graph = self._graph
        if graph.degree(node) != 1 or not (relation := graph.relations_at(node)[0]) & 1:
            return None
        is_id = relation_words(graph.relation_name(relation)).split()[-1] in _IDENTIFIER_WORDS
        return graph.neighbours(node, relation)[0] if is_id else None

    def _link_given(self, text: str, nodes: list[int]) -> Links:
        words = split_words(text)
        runs = self._graph.names.scan([word.key for word in words])
        named = {at for first, stop, found in runs if not set(found).isdisjoint(nodes) for at in range(first, stop)}
        for at in sorted(named, reverse=True):
            begins_run = at - 1 not in named
            start = words[at].start if begins_run else words[at - 1].end
            text = text[:start] + MASK * begins_run + text[words[at].end :]
        return Links(text, tuple(Anchor((node,), index) for index, node in enumerate(nodes)))


def _mask_of(text: str, found: Found) -> str:
    """A stand-in of the same kind, which the encoder reads better than a symbol."""
    constant = found.constant
    if not constant.required or constant.is_rank:
        return text[found.start : found.end]
    mask = "abc" if found.is_text else "2000" if constant.date else "5"
    return f"{mask} and {mask}" if " to " in constant.text and not found.is_text else mask


def _masked(text: str, spans: list[tuple[int, int]], masks: list[str]) -> tuple[str, list[float]]:
    """The text with each span replaced, and where each then stands among its tokens, from 0 to 1."""
    masked, end, before = "", 0, [0] * len(spans)
    for index in sorted(range(len(spans)), key=spans.__getitem__):
        masked += text[end : spans[index][0]]
        before[index] = len(_PIECE.findall(masked))
        masked, end = masked + masks[index], spans[index][1]
    masked += text[end:]
    # Most encoders add a token at each end.
    return masked, [(count + 1.5) / (len(_PIECE.findall(masked)) + 2) for count in before]
