"""What a question means, as a pipeline of stages over a schema. written/README.md has the notation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from clause_env.errors import ClauseError
from pretraining.schema import DATE, FLAG, NUMBER, TEXT, VALUE_KINDS, Schema

CONSTANTS = {"number": NUMBER, "count": NUMBER, "year": DATE, "month": DATE, "day": DATE, "text": TEXT}
REPORTS = ("count", "exists", "sum", "avg", "maxof", "minof", "about", "path", "none")
_OPERAND = r"(?P<operands>\$\d(?: (?:or )?\$\d)*|\(.*\)|avg|true|false|\d+)"
_RELATION, _SIGN = r"(?P<relation>~?\w+)", "(?P<sign>[<>!]=|[<>=]|between)"
_STAGES = [
    (verb, re.compile(pattern))
    for verb, pattern in (
        ("start", r"(?P<operands>\$\d(?: or \$\d)*|\(.*\))"),
        ("all", r"all (?P<relation>\w+)"),
        ("hop", r"(?P<sign>[<>]) (?P<relation>\w+)"),
        ("closure", r"(?P<sign><<|>>) (?P<relation>\w+)"),
        ("degree", rf"#{_RELATION} {_SIGN} {_OPERAND}"),
        ("filter", rf"{_RELATION} {_SIGN} {_OPERAND}"),
        ("contains", rf"{_RELATION} (?P<sign>contains|lacks) {_OPERAND}"),
        ("", rf"(?P<verb>has|no|sum|avg|maxof|minof) {_RELATION}"),
        ("", rf"(?P<verb>max|min|most|fewest) {_RELATION}(?: (?P<operands>\$\d))?"),
        ("", rf"(?P<verb>or|except|path) {_OPERAND}"),
        ("", "(?P<verb>count|exists|about|none)"),
    )
]


class Stage(NamedTuple):
    verb: str
    relation: str = ""  # For `all`, the kind.
    backward: bool = False
    sign: str = ""
    operands: tuple[int | str | Meaning, ...] = ()  # Slots by position, words such as avg, or whole meanings.


Meaning = tuple[Stage, ...]


def parse_meaning(text: str) -> Meaning:
    return tuple(map(_stage, _outer_parts(text)))


def _outer_parts(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == "|" and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [" ".join(part.split()) for part in parts]


def _stage(text: str) -> Stage:
    for verb, pattern in _STAGES:
        if match := pattern.fullmatch(text):
            parts = match.groupdict("")
            relation, sign, operands = (parts.get(name, "") for name in ("relation", "sign", "operands"))
            if verb in ("hop", "closure"):
                return Stage(verb, relation, "<" in sign)
            return Stage(verb or parts["verb"], relation.lstrip("~"), "~" in relation, sign, _operands(operands))
    raise ClauseError(f"{text!r} is not a stage")


def _operands(text: str) -> tuple[int | str | Meaning, ...]:
    if text.startswith("("):
        return (parse_meaning(text[1:-1]),)
    return tuple(int(word[1]) - 1 if word[0] == "$" else word for word in text.split() if word != "or")


def stages_in(meaning: Meaning) -> list[Stage]:
    """With those of the meanings inside it."""
    inner = (operand for stage in meaning for operand in stage.operands if isinstance(operand, tuple))
    return [*meaning, *(stage for operand in inner for stage in stages_in(operand))]


def kind_of(meaning: Meaning, schema: Schema, slots: Sequence[str]) -> str:
    """The kind of the set that it ends with. It raises where the stages do not fit together."""

    def of(operand: int | str | Meaning) -> str:
        if isinstance(operand, tuple):
            return kind_of(operand, schema, slots)
        if isinstance(operand, str):
            return FLAG if operand in ("true", "false") else NUMBER
        _require(0 <= operand < len(slots), f"there is no slot ${operand + 1}")
        return CONSTANTS.get(slots[operand], slots[operand])

    kind = ""
    for position, stage in enumerate(meaning):
        verb, given = stage.verb, set(map(of, stage.operands))
        _require((verb in ("start", "all", "none")) == (position == 0), "it begins with $N, all KIND or (...), once")
        _require(verb not in REPORTS or position == len(meaning) - 1, f"{verb} comes last")
        if verb == "start":
            _require(len(given) == 1 and given <= set(schema.kinds), "it starts from topics of one kind")
            (kind,) = given
        elif verb == "all":
            _require((kind := stage.relation) in schema.kinds, f"there is no kind {kind}")
        elif verb in ("or", "except"):
            _require(given == {kind}, f"{verb} needs a {kind}")
        elif stage.relation and (verb, stage.relation) != ("contains", "name"):
            tail = _tail(stage, kind, schema)
            _require(_fits(stage, kind, tail, given), f"{verb} does not go with {stage.relation} and that operand")
            kind = tail if verb == "hop" else kind
    return kind


def _tail(stage: Stage, kind: str, schema: Schema) -> str:
    _require(stage.relation in schema.relations, f"there is no relation {stage.relation}")
    head, tail = schema.relations[stage.relation][:2][:: -1 if stage.backward else 1]
    _require(head == kind and head not in VALUE_KINDS, f"that way, {stage.relation} starts from {head}, not {kind}")
    return tail


def _fits(stage: Stage, kind: str, tail: str, given: set[str]) -> bool:
    match stage.verb:
        case "closure":
            return tail == kind
        case "max" | "min" | "maxof" | "minof":
            return tail in (NUMBER, DATE)
        case "sum" | "avg":
            return tail == NUMBER
        case "most" | "fewest" | "degree":
            return tail not in (NUMBER, DATE, FLAG) and given <= {NUMBER}
        case "contains":
            return given == {TEXT}
        case "filter" if tail in (NUMBER, DATE):
            # A year is a number too, and a topic stands for its own value.
            return given <= {tail, kind, DATE} and len(stage.operands) == 1 + (stage.sign == "between")
        case "filter":
            return given == {tail} and stage.sign in ("=", "!=")
    return True


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise ClauseError(message)
