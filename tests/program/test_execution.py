"""Programs against SPARQL, on seeded random graphs."""

import random
from itertools import count

import pyoxigraph as rdf
import pytest

from clause_env.graph.values import Span
from clause_env.importing.loading import load_graph
from clause_env.program import operators as op
from clause_env.program.execution import answers, apply, completed, execute, narrowed, report
from clause_env.program.operators import Comparison, Statistic
from clause_env.program.plan import plan
from clause_env.program.proof import proof
from clause_env.program.steps import OPERATORS, steps_of
from clause_env.rules.trails import forward

LINKS, MEASURES, TYPES = ("knows", "owns"), ("size", "age"), ("tool", "shop")
SIGNS = dict(zip(Comparison, ("<", "<=", "=", "!=", ">=", ">"), strict=True))
FUNCTIONS = dict(zip(Statistic, ("SUM", "AVG", "MIN", "MAX"), strict=True))


class World:
    """One random graph, as a store and as RDF."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.names = [f"{stem}{number}" for stem in ("ab", "Cd") for number in range(6)]
        triples = [(chance.choice(self.names), r, chance.choice(self.names)) for r in LINKS for _ in range(16)]
        triples += [(chance.choice(self.names), r, str(chance.randint(-2, 6))) for r in MEASURES for _ in range(12)]
        triples += [(name, "type", TYPES[index % 2]) for index, name in enumerate(self.names)]
        self.graph, self.store, self.fresh = load_graph(triples), rdf.Store(), map("?v{}".format, count())
        terms = (f"<n:{h}> <r:{r}> {t if r in MEASURES else f'<n:{t}>'} ." for h, r, t in triples)
        self.store.update(f"INSERT DATA {{ {' '.join(terms)} }}")

    def relation(self, names=LINKS):
        return 2 * self.graph.relations.index(self.chance.choice(names)) + (names is LINKS) * self.chance.randrange(2)

    def node(self, names):
        return self.graph.node_with_key(self.chance.choice(names))

    def random_set(self, depth):
        pick, flag = self.chance.choice, self.chance.random() < 0.5
        if not depth:
            topic = op.Topic(tuple({self.node(self.names) for _ in range(pick([1, 1, 2]))}))
            return pick([topic, op.OfType(self.node(TYPES)), op.Having(self.relation())])
        source, other = self.random_set(depth - 1), self.random_set(self.chance.randrange(depth))
        link, measure, kind = self.relation(), self.relation(MEASURES), self.node(TYPES)
        low = self.chance.randint(0, 3)
        literal = op.Literal(Span(low, low + pick([0, 0, 2])), "some")
        operand = pick([literal, op.Aggregate(other, self.relation(MEASURES), pick(list(Statistic)))])
        return pick(
            [
                op.Hop(source, link, flag),
                op.Link(source, link, self.node(self.names)),
                op.Closure(source, link),
                op.And(source, other),
                op.Or(source, other),
                op.ButNot(source, other),
                op.KeepType(source, kind, flag),
                op.KeepHaving(source, link, flag),
                op.KeepLinked(source, other, link, flag),
                op.KeepValue(source, measure, pick(list(Comparison)), operand),
                op.KeepDegree(source, link, pick(list(Comparison)), literal, pick([None, kind])),
                op.KeepText(source, pick(["c", "B1", "3"]), pick([None, link]), flag),
                op.BestValue(source, measure, flag, pick([1, 3])),
                op.BestDegree(source, link, flag, pick([1, 3]), pick([None, kind])),
            ]
        )

    def random_program(self):
        source = self.random_set(self.chance.randint(1, 3))
        aggregate = op.Aggregate(source, self.relation(MEASURES), self.chance.choice(list(Statistic)))
        return self.chance.choice([source, source, source, op.Count(source), op.Exists(source), aggregate])

    def iri(self, node):
        return f"<n:{self.graph.name(node)}>"

    def path(self, relation):
        return "^" * (relation & 1) + f"<r:{self.graph.relation_name(relation)}>"

    def set(self, program, x):
        return f"{{ SELECT DISTINCT {x} WHERE {{ {self.pattern(program, x)} }} }}"

    def statistic(self, program, out):
        x, value, held = next(self.fresh), next(self.fresh), next(self.fresh)
        body = f"{self.set(program.source, x)} {x} {self.path(program.relation)} {value}"
        columns = f"({FUNCTIONS[program.statistic]}({value}) AS {out}) (COUNT(*) AS {held})"
        return f"{{ SELECT {columns} WHERE {{ {body} }} }} FILTER({held} > 0)"

    def measured(self, program, x, out):
        y = next(self.fresh)
        edge = f"{x} {self.path(program.relation)} {y} ."
        if isinstance(program, op.BestValue):
            function = "MAX" if program.highest else "MIN"
        else:
            function, typed = "COUNT", "" if program.kind is None else f"{y} <r:type> {self.iri(program.kind)}"
            edge = f"OPTIONAL {{ {edge} {typed} }}"
        return (
            f"{{ SELECT {x} ({function}({y}) AS {out}) WHERE {{ {self.set(program.source, x)} {edge} }} GROUP BY {x} }}"
        )

    def pattern(self, p, x):
        y, z, w = (next(self.fresh) for _ in range(3))
        edge = f"{x} {self.path(p.relation)} {y} ." if getattr(p, "relation", None) is not None else ""
        left_out = "".join(f" FILTER({x} != {self.iri(node)})" for node in p.origin)

        def kept(condition, negated=False):
            return f"{self.set(p.source, x)} {'MINUS' * negated} {{ {condition} }}"

        def passes(value, low, high):
            within = f"({value} >= {low} && {value} <= {high})"
            sign = SIGNS[p.comparison]
            test = {"=": within, "!=": f"!{within}"}.get(sign, f"{value} {sign} {low if sign in ('<', '>=') else high}")
            return f"FILTER({test})"

        match p:
            case op.Topic():
                return f"VALUES {x} {{ {' '.join(map(self.iri, p.nodes))} }}"
            case op.OfType():
                return f"{x} <r:type> {self.iri(p.kind)}"
            case op.Having():
                return edge
            case op.Hop():
                return f"{self.set(p.source, y)} {y} {self.path(p.relation)} {x} . {left_out * (not p.returning)}"
            case op.Link():
                return f"{self.set(p.source, y)} {y} {self.path(p.relation)} {x} . FILTER({x} = {self.iri(p.target)})"
            case op.Closure():
                return f"{self.set(p.source, y)} {y} ({self.path(p.relation)})+ {x} . {left_out}"
            case op.And() | op.ButNot():
                return kept(self.set(p.other, x), isinstance(p, op.ButNot))
            case op.Or():
                return f"{self.set(p.source, x)} UNION {self.set(p.other, x)}"
            case op.KeepType():
                return kept(f"{x} <r:type> {self.iri(p.kind)}", p.negated)
            case op.KeepHaving():
                return kept(edge, p.negated)
            case op.KeepLinked():
                return kept(f"{edge} {self.set(p.other, y)}", p.negated)
            case op.KeepValue(operand=op.Literal()):
                return f"{kept(edge)} {passes(y, *p.operand.span)}"
            case op.KeepValue():
                return f"{kept(edge)} {self.statistic(p.operand, z)} {passes(y, z, z)}"
            case op.KeepDegree():
                return f"{self.measured(p, x, z)} {passes(z, *p.operand.span)}"
            case op.KeepText():
                holds = f'FILTER(CONTAINS(LCASE(STR({y if edge else x})), "{p.text.lower()}"))'
                return kept(f"{edge or self.set(p.source, x)} {holds}", p.negated)
        rivals = f"OPTIONAL {{ {self.measured(p, y, w)} FILTER({w} {'>' if p.highest else '<'} {z}) }}"
        few = f"GROUP BY {x} HAVING(COUNT({y}) < {p.count})"
        return f"{{ SELECT {x} WHERE {{ {self.measured(p, x, z)} {rivals} }} {few} }}"

    def expected(self, program):
        if isinstance(program, op.Aggregate):
            return {
                round(float(row[0].value), 4)
                for row in self.store.query(f"SELECT ?x {{ {self.statistic(program, '?x')} }}")
            }
        source = program.source if isinstance(program, op.Report) else program
        names = {row[0].value.removeprefix("n:") for row in self.store.query(f"SELECT ?x {self.set(source, '?x')}")}
        return {op.Count: {str(len(names))}, op.Exists: {"yes" if names else "no"}}.get(type(program), names)


@pytest.mark.parametrize("seed", range(8))
def test_programs_give_what_sparql_gives(seed):
    world, seen = World(seed), set()
    for _ in range(200):
        program = world.random_program()
        found = answers(world.graph, program)
        found = {round(float(text), 4) for text in found} if isinstance(program, op.Aggregate) else set(found)
        assert found == world.expected(program), plan(world.graph, program)
        seen.update(step.operator for step in steps_of(program) if found)
    assert set(OPERATORS) - seen <= {"Overview", "Connection"}


@pytest.mark.parametrize("seed", range(4))
def test_a_set_that_was_cut_anywhere_never_claims_more_than_it_knows(seed):
    world = World(seed)
    graph, doubted = world.graph, 0

    def cut(program):
        found = apply(graph, program, tuple(map(cut, program.inputs)))
        return narrowed(found, world.chance.choice([1, 2, 99, 99])) if not isinstance(program, op.Topic) else found

    for _ in range(300):
        program = world.random_program()
        source = program.source if isinstance(program, op.Report) else program
        part, whole = cut(source), execute(graph, source).members.keys()
        assert (not part.sound or part.members.keys() <= whole) and (not part.complete or part.members.keys() >= whole)
        assert completed(graph, part).members.keys() == whole
        if isinstance(program, op.Report) and (result := report(graph, program, part)).exact:
            assert [result.text] * (result.text is not None) == answers(graph, program)
        doubted += not part.sound
    assert doubted


def test_every_proof_is_made_of_the_graphs_own_triples():
    world = World(0)
    triples, edges = set(map(tuple, world.graph.triples().tolist())), set()
    for _ in range(300):
        found = execute(world.graph, world.random_set(3))
        edges.update(forward(edge) for node in found.members for edge in proof(world.graph, found, node))
    assert len(edges) > len(triples) / 2 and edges <= triples


def test_an_overview_and_a_connection():
    graph = load_graph(
        [("Ann", "leads", "Ops"), ("Bob", "in", "Ops"), ("Ann", "age", "40"), ("Bob", "age", "40"), ("Cy", "age", "40")]
    )
    ann, bob, cy = (op.Topic((graph.node_with_key(name),)) for name in ("Ann", "Bob", "Cy"))
    assert answers(graph, op.Overview(ann)) == ["Ops", "40"] and answers(graph, op.Connection(ann, cy)) == []
    way = proof(graph, execute(graph, op.Connection(ann, bob)), *bob.nodes)
    assert [graph.name(target) for _, _, target in way] == ["Ops", "Bob"]


def test_past_the_limit_on_scans_a_count_is_not_given(monkeypatch):
    monkeypatch.setattr("clause_env.program.execution.MAX_SCAN", 3)
    world = World(0)
    tools = op.OfType(world.graph.node_with_key("tool"))
    assert answers(world.graph, op.Count(tools)) is None and answers(world.graph, op.Exists(tools)) == ["yes"]
