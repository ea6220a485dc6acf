"""Questions that count, compare, rank, negate and combine, each with its program."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from clause_env.data.dataset import Dataset, split_by_topic
from clause_env.generation.grammar import plural_of
from clause_env.generation.groups import COMPARING, Group, GroupGenerator
from clause_env.generation.phrases import Phrasing
from clause_env.generation.questions import FRAMES, Generated
from clause_env.graph.likeness import likeness_of
from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.graph.values import Kind, Span
from clause_env.program import operators as op
from clause_env.program.operators import Statistic

_STATISTICS = {
    Statistic.SUM: ("total", "combined"),
    Statistic.MEAN: ("average", "mean"),
    Statistic.MINIMUM: ("minimum",),
    Statistic.MAXIMUM: ("maximum",),
}
_EXTREMES = {True: ("highest", "largest", "greatest", "biggest"), False: ("lowest", "smallest", "least")}


class OperatorGenerator(GroupGenerator):
    @cached_property
    def _makers(self) -> dict[str, tuple[Callable[[], tuple[str, op.Program]], float]]:
        return {
            "2 topics": (self._two_topics, 2), "both": (self._both, 2), "and": (self._and, 3), "or": (self._or, 2),
            "but not": (self._but_not, 3), "type": (self._type, 0.3), "of a type": (self._of_a_type, 0.4),
            "having": (self._having, 2), "value": (self._value, 3), "neighbours": (self._neighbours, 1),
            "text": (self._text, 0.7), "best": (self._best, 7), "most neighbours": (self._most_neighbours, 2.5),
            "count": (self._count, 2), "statistic": (self._statistic, 2), "yes or no": (self._yes_or_no, 2),
            "any depth": (self._any_depth, 0.5), "overview": (self._overview, 0.4),
            "connection": (self._connection, 0.5), "empty": (self._empty, 1),
        }  # fmt: skip

    def _shapes(self) -> dict[str, float]:
        return {"1-hop": 6, "2-hop": 4, "3-hop": 3} | {shape: weight for shape, (_, weight) in self._makers.items()}

    def _draw(self, shape: str) -> Generated | None:
        if shape not in self._makers:
            return super()._draw(shape)
        try:
            text, program = self._makers[shape][0]()
        except IndexError:  # A random choice from nothing: the graph has no such question here.
            return None
        return self._finish(
            re.sub(r"\ba (?=[aeio])", "an ", " ".join(text.split())), program, shape, empty=shape == "empty"
        )

    def _two_topics(self) -> tuple[str, op.Program]:
        return self._listing(self._linked(self._of_topic(), negated=False))

    def _both(self) -> tuple[str, op.Program]:
        graph, first = self._graph, self._random_topic()
        relation = self._pick([r ^ 1 for r in graph.relations_at(first) if self._has_clause(r ^ 1)])
        member = self._pick(graph.neighbours(first, relation ^ 1))
        second = self._pick([node for node in self._some(graph.neighbours(member, relation)) if node != first])
        names = f"{self._pick(['both ', ''])}[{graph.name(first)}] and [{graph.name(second)}]"
        program = op.KeepLinked(op.Hop(op.Topic((first,)), relation ^ 1), op.Topic((second,)), relation)
        return self._listing(self._group(program, self._fill(self._phrasings[relation >> 1].clause, names)))

    def _and(self) -> tuple[str, op.Program]:
        return self._listing(self._merged(op.And))

    def _or(self) -> tuple[str, op.Program]:
        first = self._random_topic()
        relation = self._pick([r for r in self._graph.relations_at(first) if r in self._phrased])
        second = self._pick([node for node in self._some(self._graph.holders(relation)) if node != first])
        program = op.Hop(op.Or(op.Topic((first,)), op.Topic((second,))), relation)
        names = f"[{self._graph.name(first)}] {{}} [{self._graph.name(second)}]"
        # "Countries that border Peru and Chile" asks for those that border both.
        is_described = relation & 1 or likeness_of(self._graph).is_symmetric(relation)
        if is_described and (clauses := self._phrasings[relation >> 1].clause):
            clause = self._fill(clauses, self._pick(["", "either "]) + names.replace("{}", "or", 1))
            return self._listing(self._group(program, clause))
        return self._fill(FRAMES, self._fill(self._phrases(relation), names.replace("{}", "and", 1))), program

    def _but_not(self) -> tuple[str, op.Program]:
        if (draw := self._random.random()) < 0.6:
            return self._listing(self._linked(self._of_topic() if draw < 0.5 else self._of_type(), negated=True))
        if draw < 0.85:
            return self._listing(self._merged(op.ButNot))
        group = self._of_topic()
        other = self._pick(group.members)
        text = (
            f"{self._listing(group)[0]} {self._pick(['other than', 'except', 'excluding'])} [{self._graph.name(other)}]"
        )
        return text, op.ButNot(group.program, op.Topic((other,)))

    def _type(self) -> tuple[str, op.Program]:
        return self._listing(self._of_type())

    def _of_a_type(self) -> tuple[str, op.Program]:
        topic = self._random_topic()
        kind = self._pick(self._graph.types_of(topic) if self._random.random() < 0.5 else self._graph.types)
        text = f"is [{self._graph.name(topic)}] a {relation_words(self._graph.name(kind))}"
        return text, op.Exists(op.KeepType(op.Topic((topic,)), kind))

    def _having(self) -> tuple[str, op.Program]:
        group, negated = self._any_group(), self._random.random() < 0.7
        own, end_kinds = self._graph.relations_at(group.members[0]), likeness_of(self._graph).end_kinds

        def is_clear(relation: int) -> bool:
            """A way back is worded by its ends' type, so no other relation may lead to that."""
            others = (end_kinds(other) for other in own if other != relation)
            return not relation & 1 or (
                bool(end_kinds(relation)) and all(map(set(end_kinds(relation)).isdisjoint, others))
            )

        relation = self._relation_of(group, is_clear)
        program = op.KeepHaving(group.program, relation, negated)
        wordings = ["have no {}", "do not have any {}"] if negated else ["have any {}", "have some {}"]
        narrowed = self._narrowed(group, program, self._fill(wordings, self._ends_of(relation)))
        return self._listing(self._pick([narrowed] * (narrowed.members != group.members)))

    def _value(self) -> tuple[str, op.Program]:
        return self._listing(self._compared(self._any_group()))

    def _neighbours(self) -> tuple[str, op.Program]:
        group, comparison = self._any_group(), self._pick(list(COMPARING))
        relation = self._counted(group)
        number = max(2, len(self._graph.neighbours(self._pick(group.members), relation)))
        program = op.KeepDegree(group.program, relation, comparison, op.Literal(Span(number, number), str(number)))
        clause = f"have {self._pick(COMPARING[comparison])} {number} {self._ends_of(relation)}"
        return self._listing(self._narrowed(group, program, clause))

    def _text(self) -> tuple[str, op.Program]:
        group = self._any_group()
        text = self._pick([word[:4] for word in self._graph.name(self._pick(group.members)).split() if word.isalpha()])
        clause = self._fill(['have "{}" in their name', "have a name that contains '{}'"], text)
        return self._listing(self._narrowed(group, op.KeepText(group.program, text), clause))

    def _best(self) -> tuple[str, op.Program]:
        group, highest = self._any_group(filtered=0.15), self._random.random() < 0.6
        relation, count = self._measure(group), self._pick([1, 1, 1, 1, self._random.randint(2, 5)])
        is_date, words = self._graph.kinds[relation] is Kind.DATE, self._words(relation)
        extreme = (
            self._pick(("latest", "most recent") if highest else ("earliest",))
            if is_date
            else self._pick(_EXTREMES[highest])
        )
        own = self._phrasings[relation >> 1].highest if highest else self._phrasings[relation >> 1].lowest
        program = op.BestValue(group.program, relation, highest, count)
        return self._ranked(group, program, f"the {extreme} {words}", own if self._random.random() < 0.6 else ())

    def _most_neighbours(self) -> tuple[str, op.Program]:
        group, highest = self._any_group(), self._random.random() < 0.75
        relation = self._counted(group)
        extreme = self._pick(["most", "largest number of"] if highest else ["fewest", "least"])
        return self._ranked(
            group, op.BestDegree(group.program, relation, highest), f"the {extreme} {self._ends_of(relation)}"
        )

    def _count(self) -> tuple[str, op.Program]:
        group = self._any_group(filtered=0.35)
        phrase, plural = self._phrase(group), plural_of(group.noun)
        asked = [f"how many {plural} {' and '.join(group.clauses)}"] * 3 if group.clauses else []
        asked += [f"how many {phrase} are there", f"what is the number of {phrase}", f"count the {phrase}"]
        return self._pick(asked), op.Count(group.program)

    def _statistic(self) -> tuple[str, op.Program]:
        group, statistic = self._any_group(filtered=0.15), self._pick([*Statistic, Statistic.SUM, Statistic.MEAN])
        relation = self._pick([r for r in [self._measure(group)] if self._graph.kinds[r] is Kind.NUMBER])
        measure = f"the {self._pick(_STATISTICS[statistic])} {self._words(relation)}"
        text = self._fill(FRAMES, f"{measure} of {self._pick(['the', 'all', 'all the'])} {self._phrase(group)}")
        return text, op.Aggregate(group.program, relation, statistic)

    def _yes_or_no(self) -> tuple[str, op.Program]:
        topic = self._random_topic()
        alone = Group("", (), op.Topic((topic,)), [topic])
        peers = alone._replace(members=self._some(self._graph.holders(self._relation_of(alone, lambda r: not r & 1))))
        asked = alone if self._random.random() < 0.5 else peers
        group = self._compared(peers) if self._random.random() < 0.25 else self._linked(asked, negated=False)
        verb, _, rest = group.clauses[0].partition(" ")
        name = f"[{self._graph.name(topic)}]"
        text = (
            f"{'is' if verb == 'are' else 'was'} {name} {rest}"
            if verb in ("are", "were")
            else f"does {name} {verb} {rest}"
        )
        return text, op.Exists(group.program)

    def _any_depth(self) -> tuple[str, op.Program]:
        topic, likeness = self._random_topic(), likeness_of(self._graph)
        relation = self._pick(
            [r for r in self._graph.relations_at(topic) if r in self._phrased and likeness.is_recursive(r)]
        )
        depth = self._pick(["directly or indirectly", "at any depth", "transitively"])
        phrase = self._fill(self._phrases(relation), self._marked(topic))
        return f"{self._fill(FRAMES, phrase)}, {depth}", op.Closure(op.Topic((topic,)), relation)

    def _overview(self) -> tuple[str, op.Program]:
        topic = self._random_topic()
        asked = ["tell me about {}", "describe {}", "what do we know about {}", "summarize {}"]
        return self._fill(asked, self._marked(topic)), op.Overview(op.Topic((topic,)))

    def _connection(self) -> tuple[str, op.Program]:
        first = second = self._random_topic()
        for _ in range(2):
            second = self._pick(
                self._graph.neighbours(second, self._relation_of(Group("", (), op.Program(), [second])))
            )
        names = f"[{self._graph.name(first)}] and [{self._graph.name(second)}]"
        asked = ["how are {} related", "what connects {}", "what is the connection between {}"]
        return self._fill(asked, names), op.Connection(op.Topic((first,)), op.Topic((second,)))

    def _empty(self) -> tuple[str, op.Program]:
        """The same wordings as questions that have answers."""
        if self._random.random() < 0.4:
            group = self._of_topic()
            peers = self._some(self._graph.holders(self._relation_of(group, lambda r: not r & 1)))
            return self._listing(self._linked(group._replace(members=peers), negated=False))
        topic, peers_of = self._random_topic(), likeness_of(self._graph).peers
        held = set(self._graph.relations_at(topic))
        lacked = [
            r for r in self._some(sorted(self._phrased)) if r not in held and 2 * len(held & peers_of(r)) >= len(held)
        ]
        relation = self._pick(lacked)
        return self._word([relation], self._marked(topic)), op.Hop(op.Topic((topic,)), relation)


def generated_dataset(name: str, graph: Graph, count: int, phrasings: Mapping[str, Phrasing] | None = None) -> Dataset:
    """Generated questions, split so that no topic of a validation or test question is a topic in training."""
    generated = OperatorGenerator(graph, phrasings).generate(count)
    # A question without a topic is held out by its answers, with all its other wordings.
    apart = {key: -1 - index for index, key in enumerate(dict.fromkeys(made.example.gold for made in generated))}
    return split_by_topic(
        name, graph, [(made.example, made.topics or (apart[made.example.gold],)) for made in generated]
    )
