"""Random sets of nodes, each with its program and its description in English."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple, TypeVar

import numpy as np

from clause_env.generation.grammar import negated_clause, plural_of, singular_clause
from clause_env.generation.questions import FRAMES, QuestionGenerator
from clause_env.graph.likeness import likeness_of
from clause_env.graph.names import relation_words
from clause_env.graph.values import Kind, Span, format_number, year_span
from clause_env.program import operators as op
from clause_env.program.execution import execute
from clause_env.program.operators import Comparison, Statistic

_MAX_GROUP, _MAX_HOP = 5000, 200
COMPARING = {
    Comparison.MORE: ("over", "above", "more than", "greater than"),
    Comparison.LESS: ("under", "below", "less than", "fewer than"),
    Comparison.AT_LEAST: ("at least",),
    Comparison.AT_MOST: ("at most",),
    Comparison.EQUAL: ("exactly",),
}
_DATING = {Comparison.MORE: "after", Comparison.LESS: "before", Comparison.AT_LEAST: "since", Comparison.EQUAL: "in"}

Picked = TypeVar("Picked")


class Group(NamedTuple):
    """A set with its description: a noun and clauses such as "border Peru"."""

    noun: str
    clauses: tuple[str, ...]
    program: op.Program
    members: list[int]


class GroupGenerator(QuestionGenerator):
    """Where a graph has no such set, a random choice from nothing raises IndexError."""

    def _any_group(self, filtered: float = 0.0) -> Group:
        group = self._of_type() if self._random.random() < 0.3 else self._of_topic()
        if self._random.random() < filtered:
            return (
                self._compared(group)
                if self._random.random() < 0.5
                else self._linked(group, self._random.random() < 0.3)
            )
        return group

    def _of_type(self) -> Group:
        graph = self._graph
        if not graph.types or self._random.random() < 0.15:
            # Where the relation is named as a type is, "every currency" means the type.
            taken = {relation_words(graph.name(kind)) for kind in graph.types}
            plain = (r for r in sorted(self._phrased) if not r & 1 and r not in graph.kinds)
            relation = self._pick([r for r in plain if self._words(r) not in taken and self._has_noun(r)])
            return self._group(op.Having(relation ^ 1))._replace(noun=self._words(relation))
        kind = self._pick(self._graph.types)
        return self._group(op.OfType(kind))._replace(noun=relation_words(self._graph.name(kind)))

    def _of_topic(self) -> Group:
        graph, topic = self._graph, self._random_topic()
        relations = [r for r in graph.relations_at(topic) if r & 1 and self._has_clause(r ^ 1)]
        relation = self._pick([r for r in relations if 1 < len(graph.neighbours(topic, r)) <= _MAX_GROUP])
        clause = self._fill(self._phrasings[relation >> 1].clause, self._marked(topic))
        group = self._group(op.Hop(op.Topic((topic,)), relation), clause)
        kind = self._pick(graph.types_of(self._pick(group.members)) or [None])
        if kind is not None and not all(kind in graph.types_of(node) for node in group.members):
            return self._group(op.KeepType(group.program, kind), clause)._replace(noun=relation_words(graph.name(kind)))
        return group

    def _linked(self, group: Group, negated: bool) -> Group:
        relation, topic = self._link_of(group)
        clause = self._fill(self._phrasings[relation >> 1].clause, self._marked(topic))
        program = op.KeepLinked(group.program, op.Topic((topic,)), relation, negated)
        return self._narrowed(group, program, negated_clause(clause) if negated else clause)

    def _merged(self, merge: type[op.And | op.ButNot]) -> Group:
        """With a condition that takes two hops, such as bordering the countries in Asia."""
        group = self._of_topic()
        relation, middle = self._link_of(group)
        onward, topic = self._link_of(Group("", (), op.Program(), [middle]))
        inner = self._group(
            op.Hop(op.Topic((topic,)), onward ^ 1), self._fill(self._phrasings[onward >> 1].clause, self._marked(topic))
        )
        if (
            sum(len(self._graph.neighbours(node, relation ^ 1)) for node in inner.members) + len(group.members)
            > _MAX_HOP
        ):
            raise IndexError
        clause = self._fill(
            self._phrasings[relation >> 1].clause,
            self._pick([f"a {self._phrase(inner, one=True)}", self._phrase(inner)]),
        )
        program = merge(group.program, op.Hop(inner.program, relation ^ 1))
        return self._narrowed(group, program, negated_clause(clause) if merge is op.ButNot else clause)

    def _compared(self, group: Group) -> Group:
        relation, draw = self._measure(group), self._random.random()
        words, phrasing, more = self._words(relation), self._phrasings[relation >> 1], self._random.random() < 0.55
        member = self._pick(group.members)
        columns = (self._graph.values(np.array([node]), relation) for node in (member, self._pick(group.members)))
        values = sorted(self._pick(column.values.tolist()) for column in columns)
        comparison, own = (Comparison.MORE, phrasing.more) if more else (Comparison.LESS, phrasing.less)
        operand: op.Literal | op.Aggregate
        if self._graph.kinds[relation] is Kind.DATE:
            year, comparison = date.fromordinal(int(values[0])).year, self._pick(list(_DATING))
            operand, clause = op.Literal(year_span(year), str(year)), f"have a {words} {_DATING[comparison]} {year}"
        elif draw < 0.25:
            operand = op.Aggregate(op.Topic((member,)), relation, Statistic.MAXIMUM)
            usual = [
                f"have a {word} {words} than {{}}" for word in (("higher", "larger") if more else ("lower", "smaller"))
            ]
            clause = self._fill([*usual, *(t for t in own if t.endswith("{}"))], self._marked(member))
        elif draw < 0.35 and not isinstance(group.program, op.Topic):
            operand = op.Aggregate(group.program, relation, Statistic.MEAN)
            clause = f"have a {words} {self._pick(COMPARING[comparison][:3])} {self._pick(['', 'the'])} average"
        elif draw < 0.5 and (ends := list(map(_round, values)))[0] < ends[1]:
            low, high = map(format_number, ends)
            operand, comparison = op.Literal(Span(*ends), f"{low} to {high}"), Comparison.EQUAL
            clause = f"have a {words} between {low} and {high}"
        else:
            comparison = comparison if draw < 0.8 else self._pick(list(COMPARING))
            value = values[0] if comparison is Comparison.EQUAL else _round(values[0])
            operand = op.Literal(Span(value, value), format_number(value))
            plain = f"have a {words} {self._pick(['', 'of'])} {self._pick(COMPARING[comparison])} {{}}"
            clause = self._fill([plain, plain, *(own if draw < 0.8 else ())], operand.text)
        return self._narrowed(group, op.KeepValue(group.program, relation, comparison, operand), clause)

    def _group(self, program: op.Program, *clauses: str) -> Group:
        members = list(execute(self._graph, program).members)
        if len(members) > _MAX_GROUP:
            raise IndexError
        kinds = self._graph.types_of(members[0]) if members else []
        noun = (
            relation_words(self._graph.name(max(kinds, key=self._graph.degree)))
            if kinds
            else self._things().removesuffix("s")
        )
        return Group(noun, clauses, program, members)

    def _narrowed(self, group: Group, program: op.Program, clause: str) -> Group:
        return self._group(program, *group.clauses, clause)._replace(noun=group.noun)

    # Words.

    def _phrase(self, group: Group, one: bool = False, clauses: int | None = None) -> str:
        """Such as "countries that border Peru", with its first few `clauses`."""
        noun, own = group.noun if one else plural_of(group.noun), group.clauses[:clauses]
        if (
            own
            and own[0].startswith(("are ", "were "))
            and not own[0].startswith("are not")
            and self._random.random() < 0.8
        ):
            noun, own = f"{noun} {own[0].partition(' ')[2]}", own[1:]
        if len(own) == 1 and own[0].startswith("have ") and self._random.random() < 0.6:
            return f"{noun} with {own[0][5:]}"
        said = [singular_clause(clause) for clause in own] if one else own
        return f"{noun} that {' and '.join(said)}" if own else noun

    def _listing(self, group: Group) -> tuple[str, op.Program]:
        opening, clauses = self._pick(["which", "which", "what"]), group.clauses
        if not clauses or self._random.random() < 0.3:
            return self._fill(
                FRAMES, f"{self._pick(['the', 'the', 'all', 'all the'])} {self._phrase(group)}"
            ), group.program
        if len(clauses) == 1 or self._random.random() < 0.5:
            return f"{opening} {self._phrase(group, clauses=-1)} {clauses[-1]}", group.program
        first, last = clauses[0].partition("[")[0], clauses[-1].partition("[")[0]
        if len(clauses) == 2 and first == last and "[" in clauses[0]:
            joined = f"{first}{self._pick(['both ', ''])}{clauses[0][len(first) :]} and {clauses[1][len(last) :]}"
        else:
            joined = (" but " if " not " in clauses[-1] and self._random.random() < 0.6 else " and ").join(clauses)
        return f"{opening} {plural_of(group.noun)} {joined}", group.program

    def _ranked(
        self, group: Group, best: op.BestValue | op.BestDegree, quality: str, own: Sequence[str] = ()
    ) -> tuple[str, op.Program]:
        """Asks for the best or, now and then, for something about it."""
        one = best.count == 1
        noun = self._phrase(group, one)
        if own and (one or own[0].endswith("{}")):
            phrase = self._fill([t for t in own if t.endswith("{}") or not group.clauses], noun)
            phrase = phrase if one else phrase.replace("the ", f"the {best.count} ", 1)
        else:
            phrase = f"the {noun if one else f'{best.count} {noun}'} with {quality}"
            if self._random.random() < 0.4:
                return f"which {noun} has {quality}" if one else f"which {best.count} {noun} have {quality}", best
        if one and self._random.random() < 0.5:
            relation = self._relation_of(self._group(best))
            return self._word([relation], phrase), op.Hop(best, relation)
        return self._fill(FRAMES, phrase), best

    def _words(self, relation: int) -> str:
        return relation_words(self._graph.relation_name(relation))

    def _ends_of(self, relation: int) -> str:
        """A plural for what the relation leads to."""
        kinds = likeness_of(self._graph).end_kinds(relation)
        if not relation & 1 or not kinds:
            return plural_of(self._words(relation))
        return plural_of(
            relation_words(self._graph.name(self._pick([kind for kind, share in kinds.items() if share == 1])))
        )

    # Random parts.

    def _pick(self, options: Sequence[Picked]) -> Picked:
        return self._random.choice(options)

    def _some(self, nodes: Sequence[int]) -> list[int]:
        return self._random.choices(nodes, k=16)

    def _has_noun(self, relation: int) -> bool:
        return f"the {self._words(relation)} of {{}}" in self._phrasings[relation >> 1].forward

    def _has_clause(self, relation: int) -> bool:
        is_plain = relation not in self._graph.kinds and relation not in self._graph.typing
        return not relation & 1 and is_plain and bool(self._phrasings[relation >> 1].clause)

    def _relation_of(self, group: Group, fits: Callable[[int], bool] = lambda relation: True) -> int:
        return self._pick(
            [r for r in self._graph.relations_at(self._pick(group.members)) if r in self._phrased and fits(r)]
        )

    def _link_of(self, group: Group) -> tuple[int, int]:
        """An edge of one member that a clause can state."""
        member = self._pick(group.members)
        relation = self._pick(list(filter(self._has_clause, self._graph.relations_at(member))))
        return relation, self._pick(self._graph.neighbours(member, relation))

    def _measure(self, group: Group) -> int:
        kinds = self._graph.kinds
        return self._pick(
            [
                r
                for r in self._graph.relations_at(self._pick(group.members))
                if kinds.get(r, Kind.TRUTH) is not Kind.TRUTH
            ]
        )

    def _counted(self, group: Group) -> int:
        graph, member = self._graph, self._pick(group.members)
        relations = (r for r in graph.relations_at(member) if r in self._phrased and r not in graph.kinds)
        return self._pick(
            [r for r in relations if len(graph.neighbours(member, r)) > 1 and (not r & 1 or graph.typing)]
        )


def _round(value: float) -> float:
    return float(f"{value:.2g}") if abs(value) >= 2200 or not value.is_integer() else value
