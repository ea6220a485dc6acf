"""The context that the reader gets: its evidence, its text and its exact size in tokens."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from clause_env.answers.forms import ENTITIES, Form
from clause_env.budget import Costs
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.program.execution import Edge, NodeSet
from clause_env.program.proof import absent_edge, proof
from clause_env.rules.trails import forward
from clause_env.text.tokenizer import TokenCounter

_SENTENCES = -1
_NOTHING, _INEXACT = "nothing", " (not exact: from a list that was cut)"


class Triple(NamedTuple):
    head: str
    relation: str
    tail: str
    holds: bool = True  # False for the finding that the graph has no such triple.


class Sentence(NamedTuple):
    title: str
    number: int
    text: str


class Evidence(NamedTuple):
    """One selected path or sentence."""

    end: str | None  # The entity that a path leads to.
    triples: tuple[Triple, ...] = ()
    sentence: Sentence | None = None

    def as_dict(self) -> dict[str, object]:
        if self.sentence:
            return self.sentence._asdict()
        return {"end": self.end, "triples": [triple._asdict() for triple in self.triples]}


class Item(NamedTuple):
    """Evidence by node number: a node with the edges of its proof, or a sentence."""

    end: int
    path: tuple[Edge, ...] = ()
    holds: bool = True


def evidence(graph: Graph, found: NodeSet, known: dict[int, Item]) -> Iterator[Item]:
    """Each member with its proof or, for an empty set, the edge that is absent. `known` keeps the proofs."""
    if not found.members and (edge := absent_edge(found)):
        yield Item(edge[0], (edge,), holds=False)
    for end in found.members:
        if (item := known.get(end)) is None:
            item = known[end] = Item(end, tuple(proof(graph, found, end)))
        yield item


_Line = tuple[int, int, bool]  # (node, relation, holds): the facts that share these share a line of text.


class Context:
    """An immutable selection of evidence. Each fact is written once, and facts about one node share a line."""

    def __init__(self, graph: Graph, counter: TokenCounter, form: Form = ENTITIES) -> None:
        self.graph, self.form, self._counter = graph, form, counter
        self.items: tuple[Item, ...] = ()
        self.item_set: frozenset[Item] = frozenset()
        self.ends: frozenset[int] = frozenset()
        self.text, self.tokens = "", 0
        self.answer_ends: frozenset[int] = frozenset()  # The nodes that it lists as answers.
        self.total: float = 0  # The length of the whole list, from the time that it is first cut.
        self.heading = ""  # The plan, if its last line states the result.
        self.value: str | None = None  # That result, unless it is a list. Empty if there is none.
        self.exact = True  # False if the result was worked out from a cut set.
        self._facts: set[Edge] = set()
        self._lines: dict[_Line, tuple[list[int], str]] = {}  # Each with its entries and its text.

    def headed(self, heading: str, exact: bool, value: str | None = None) -> Context:
        """With a last line that gives the plan's result, so that a reader need not count or compare."""
        new = copy(self)
        new.heading, new.exact, new.value = heading, exact, value
        return new.extended(())

    def extended(self, items: Iterable[Item], total: float = 0) -> Context:
        """With more evidence. If that leaves it short of `total` answers, its last line says so."""
        new, added, position = copy(self), tuple(items), self.graph.position
        new.items, new.item_set = self.items + added, self.item_set.union(added)
        new.ends = self.ends.union([item.end for item in added])
        new._facts, changed = set(self._facts), dict[_Line, list[int]]()
        for item in added:
            for line, entry in self._new_entries(item, new._facts):
                if line not in changed:
                    changed[line] = list(self._lines[line][0]) if line in self._lines else []
                changed[line].append(entry)
        new._lines = self._lines | {line: (entries, self._write(line, entries)) for line, entries in changed.items()}
        if self.value is None:
            new.answer_ends = self.answer_ends.union([end for end, _, holds in added if holds and position(end) < 0])
        # The tally stays once the list is whole, so that a pick never has a negative cost.
        new.total = total if self.exact and (self.total or len(new.answer_ends) < total) else 0
        lines = [text for _, text in new._lines.values()]
        if new.heading:
            lines.append(new._result_line())
        if new.total:
            lines.append(_tally(len(new.answer_ends), new.total))
        new.text = "\n".join(lines)
        new.tokens = self._counter.count(new.text)
        return new

    def _result_line(self) -> str:
        result = ("; ".join(self._listed()) if self.value is None else self.value) or _NOTHING
        return f"{self.heading} = {result}{'' if self.exact else _INEXACT}".replace("\n", " ")

    def _listed(self) -> list[str]:
        return list(
            dict.fromkeys(
                [self.graph.name(item.end) for item in self.items if item.end in self.answer_ends and item.holds]
            )
        )

    def quote(self, items: Iterable[Item], limit: float, heading: str = "") -> list[int]:
        """The tokens that the first 1, 2, ... items would add, for as long as that is within `limit`.

        Quotes add up the counts of names and separators, which is quick. They are too high where a tokenizer
        merges neighbouring punctuation; what is charged is always the count of the whole text.
        """
        facts, lines, count = set(self._facts), set(self._lines), self._counter.count_piece
        total, quotes = count(f"{heading} =") + self._counter.line_break - 1 if heading else 0, []
        for item in items:
            for line, entry in self._new_entries(item, facts):
                total += self._entry_tokens(line, entry, lines)
                lines.add(line)
            if heading:
                total += count(" " + self.graph.name(item.end)) + 1
            if total > limit:
                break
            quotes.append(total)
        return quotes

    def quote_heading(self, heading: str) -> int:
        """The quote for saying that a plan finds nothing."""
        return self._counter.count_piece(f"{heading} = {_NOTHING}")

    def affordable(self, items: Iterable[Item], caps: Costs) -> Iterator[Item]:
        """The items that keep the facts and the quoted tokens within the caps. One that does not fit is skipped."""
        facts, lines, tokens = set(self._facts), set(self._lines), self.tokens
        for item in items:
            fresh = [(line, entry) for line, entry in self._new_entries(item, set()) if _fact(line, entry) not in facts]
            cost = sum(self._entry_tokens(line, entry, lines) for line, entry in fresh)
            if tokens + cost <= caps.tokens and len(facts) + len(fresh) <= caps.edges:
                tokens += cost
                facts.update(_fact(line, entry) for line, entry in fresh)
                lines.update(line for line, _ in fresh)
                yield item

    def quote_sentence(self, sentence: int) -> int:
        """The quote for one sentence that the context lacks."""
        return self._entry_tokens((self.graph.passage(sentence), _SENTENCES, True), sentence, self._lines)

    def quote_tally(self) -> int:
        """The quote for saying that the list is cut."""
        return 0 if self.total else self._counter.count_piece(_tally(1, 2)) + self._counter.line_break

    def fitted(self, items: list[Item], cap: float, total: float = 0) -> Context:
        """This context with as many of the leading items as keep its exact size within `cap`."""
        for taken in range(len(items), 0, -1):
            if (context := self.extended(items[:taken], total)).tokens <= cap:
                return context
        return self

    @property
    def fact_count(self) -> int:
        return len(self._facts)

    def evidence(self) -> list[Evidence]:
        return [self._describe(item) for item in self.items]

    def path_ends(self) -> list[str]:
        """The answers that it gives: its result, or the names that its paths lead to, in the order of selection."""
        if not self.exact:
            return []
        return self._listed() if self.value is None else [self.value] * bool(self.value)

    def sentence_ids(self) -> set[tuple[str, int]]:
        graph = self.graph
        return {(graph.name(graph.passage(end)), graph.position(end)) for end in self.ends if graph.position(end) >= 0}

    def _describe(self, item: Item) -> Evidence:
        graph = self.graph
        if graph.position(item.end) >= 0:
            title = graph.name(graph.passage(item.end))
            return Evidence(None, sentence=Sentence(title, graph.position(item.end), graph.name(item.end)))
        triples = tuple(
            Triple(graph.name(head), graph.relation_name(relation), graph.name(tail), item.holds)
            for head, relation, tail in map(forward, item.path)
        )
        return Evidence(graph.name(item.end) if item.holds else None, triples)

    def _new_entries(self, item: Item, facts: set[Edge]) -> list[tuple[_Line, int]]:
        """What the item adds to `facts`, which is updated."""
        end, path, holds = item
        entries, is_sentence = [], not path and self.graph.position(end) >= 0
        for edge in [(self.graph.passage(end), _SENTENCES, end)] if is_sentence else path:
            fact = forward(edge) if path else edge
            if fact not in facts:
                facts.add(fact)
                entries.append(((edge[0], edge[1], holds), edge[2]))
        return entries

    def _parts(self, line: _Line, entries: str) -> tuple[str, str, str]:
        node, relation, holds = line
        name = self.graph.name(node)
        if relation == _SENTENCES:
            return name, ":", entries
        label = _label(self.graph.relation_name(relation), holds)
        return (entries, label, name) if relation & 1 else (name, label, entries)

    def _write(self, line: _Line, entries: list[int]) -> str:
        name = self.graph.name
        joined = " ".join(map(name, sorted(entries))) if line[1] == _SENTENCES else "; ".join(map(name, entries))
        # A line break inside a name must not pass for a fact of its own.
        return "{}{} {}".format(*self._parts(line, joined)).replace("\n", " ")

    def _entry_tokens(self, line: _Line, entry: int, lines: Collection[_Line]) -> int:
        count, name = self._counter.count_piece, self.graph.name(entry)
        if line in lines:
            return count(" " + name) + (line[1] != _SENTENCES)
        left, label, right = self._parts(line, name)
        return count(left) + count(label) + count(" " + right) + (self._counter.line_break if lines else 0)


def _fact(line: _Line, entry: int) -> Edge:
    edge = (line[0], line[1], entry)
    return edge if line[1] == _SENTENCES else forward(edge)


def _tally(shown: int, total: float) -> str:
    return f"({shown} of {total} shown)" if total < math.inf else f"({shown} shown; there may be more)"


@lru_cache(maxsize=1 << 16)
def _label(relation: str, holds: bool) -> str:
    return f" | {'' if holds else 'NOT '}{relation_words(relation)} |"
