"""A program in words."""

from __future__ import annotations

from clause_env.graph.names import relation_words
from clause_env.graph.store import Graph
from clause_env.program import operators as op
from clause_env.program.operators import Program


def plan(graph: Graph, program: Program) -> str:
    """Such as "Peru > borders, highest population". `>` follows a relation and `<` goes back along it."""
    source = plan(graph, program.inputs[0]) if program.inputs else ""
    match program:
        case op.Topic(nodes):
            return " or ".join(dict.fromkeys(map(graph.name, nodes)))
        case op.Literal(_, text):
            return text
        case op.OfType(kind):
            return f"every {graph.name(kind)}"
        case op.Having(relation):
            return f"anything {_hop(graph, relation ^ 1)}"
        case op.Hop(_, relation, returning):
            return f"{source} {_hop(graph, relation)}" + " (topic included)" * returning
        case op.Link(_, relation, target):
            return f"{source} {_hop(graph, relation)} ({graph.name(graph.passage(target))})"
        case op.Closure(_, relation):
            return f"{source} {_hop(graph, relation)} at any depth"
        case op.Overview():
            return f"facts on {source}"
        case op.Connection(_, other):
            return f"path from {source} to {plan(graph, other)}"
        case op.And(_, other) | op.Or(_, other) | op.ButNot(_, other):
            word = {op.And: "and", op.Or: "or", op.ButNot: "but not"}[type(program)]
            return f"({source}) {word} ({plan(graph, other)})"
        case op.Count():
            return f"count of ({source})"
        case op.Exists():
            return f"any ({source})"
        case op.Aggregate(_, relation, statistic):
            words = _words(graph, relation)
            return (
                f"{source}'s {words}" if isinstance(program.source, op.Topic) else f"{statistic} {words} of ({source})"
            )
    return f"{source}, {_condition(graph, program)}"


def _condition(graph: Graph, program: Program) -> str:
    match program:
        case op.KeepType(_, kind, negated):
            return f"{'not' if negated else 'only'} {graph.name(kind)}"
        case op.KeepHaving(_, relation, negated):
            return f"{'without' if negated else 'with'} {_words(graph, relation)}"
        case op.KeepLinked(_, other, relation, negated):
            return f"{'without' if negated else 'with'} {_words(graph, relation)} {_nested(graph, other)}"
        case op.KeepValue(_, relation, comparison, operand):
            return f"with {_words(graph, relation)} {comparison} {plan(graph, operand)}"
        case op.KeepDegree(_, relation, comparison, operand, kind):
            return f"with number of {_counted(graph, relation, kind)} {comparison} {operand.text}"
        case op.KeepText(_, text, relation, negated):
            place = "the name" if relation is None else _words(graph, relation)
            return f'{"without" if negated else "with"} "{text}" in {place}'
        case op.BestValue(_, relation, highest, count):
            return f"{count} " * (count > 1) + f"{'highest' if highest else 'lowest'} {_words(graph, relation)}"
        case op.BestDegree(_, relation, highest, count, kind):
            return (
                f"{count} with " * (count > 1) + f"{'most' if highest else 'fewest'} {_counted(graph, relation, kind)}"
            )
    raise TypeError(f"{program!r} is not an operator")


def _nested(graph: Graph, program: Program) -> str:
    return plan(graph, program) if isinstance(program, op.Topic) else f"({plan(graph, program)})"


def _hop(graph: Graph, relation: int) -> str:
    return f"{'<' if relation & 1 else '>'} {relation_words(graph.relation_name(relation))}"


def _words(graph: Graph, relation: int) -> str:
    return "incoming " * (relation & 1) + relation_words(graph.relation_name(relation))


def _counted(graph: Graph, relation: int, kind: int | None) -> str:
    return _words(graph, relation) + ("" if kind is None else f" ({graph.name(kind)})")
