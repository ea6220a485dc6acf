"""Public data sets' questions, which come without their graphs, as small schemas with templates."""

from __future__ import annotations

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from clause_env.errors import ClauseError
from clause_env.graph.connectivity import connected_groups
from clause_env.spreading import in_parts
from pretraining.meaning import Meaning, Stage, kind_of
from pretraining.notation import Domain, Template
from pretraining.schema import DATE, FLAG, NUMBER, VALUE_KINDS, Kind, Relation, Schema

# The other sets have no forms, or forms that leave out part of what is asked.
_FILES = ("simplequestions", "simplequestions_wikidata", "webquestions", "grailqa", "lcquad2", "free917", "qald")
_PLAIN_KINDS = ("1-hop", "2-hop", "3-hop", "constraint", "count")
_FREEBASE_VALUES = {"type.int": NUMBER, "type.float": NUMBER, "type.datetime": DATE, "type.boolean": FLAG}
_WIKIDATA_VALUES = (
    (DATE, re.compile(r"\bdate\b|(start|end|point in) time|^inception$")),
    (NUMBER, re.compile(r"^number of|population|^(height|length|area|mass|duration|width|depth)$|^elevation")),
)
_ODD_RELATION = re.compile(r":|^instance of$| ID\b")  # Statements' records, types, and other databases' keys.
_COUNTING = re.compile("how many|number|count", re.IGNORECASE)
_PER_PATTERN, _PATTERNS_TOGETHER, _ALIASES, _ENOUGH_NAMES = 40, 12, 3, 6

Triple = tuple[str, str, str]
End = tuple[str, int]  # A relation's head, 0, or its tail, 1.


class Pattern(NamedTuple):
    """A query. Its variables begin with ?, and its topics are $ and their number."""

    triples: tuple[Triple, ...]
    target: str
    function: tuple[str, str] = ("", "")  # count, argmax or argmin, and its variable.


class _Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._freebase = {row["relation"]: row for row in read_rows(folder / "freebase_schema.jsonl")}
        self._aliases = {
            row["label"]: row.get("aliases", []) for row in read_rows(folder / "wikidata_properties.jsonl")
        }
        self.seen: defaultdict[End, list[str]] = defaultdict(list)  # The names that questions have at each end.

    def canonical(self, head: str, relation: str, tail: str) -> Triple:
        """A relation and its reverse must not be rivals."""
        reverse = self._freebase.get(relation, {}).get("reverse")
        return (tail, reverse, head) if reverse and reverse < relation else (head, relation, tail)

    def names(self, relation: str) -> tuple[str, ...]:
        if about := self._freebase.get(relation):
            return _last(relation), *(["~" + _last(about["reverse"])] if about.get("reverse") else [])
        # The label comes several times, because the aliases are looser.
        return *[_last(relation)] * _ALIASES, *self._aliases.get(relation, [])[:_ALIASES]

    def type_at(self, end: End) -> str:
        return self._freebase.get(end[0], {}).get(("domain", "range")[end[1]], "")

    def value_kind(self, relation: str) -> str | None:
        if relation in self._freebase:
            return _FREEBASE_VALUES.get(self.type_at((relation, 1)))
        return next((kind for kind, words in _WIKIDATA_VALUES if words.search(relation)), None)


def public_domains(folder: Path) -> list[Domain]:
    """Questions about one type of thing share a schema, so that each one's relations are the others' rivals."""
    vocabulary, chance = _Vocabulary(folder), random.Random(0)
    texts: defaultdict[Pattern, list[str]] = defaultdict(list)
    for row in chain.from_iterable(read_rows(folder / f"{name}.jsonl") for name in _FILES):
        if read := _read(row, vocabulary):
            texts[read[0]].append(read[1])

    def subject(pattern: Pattern) -> str:
        return vocabulary.type_at(_ends(pattern).get("$0", _ends(pattern)[pattern.target])[0])

    patterns = sorted(chance.sample(list(texts), len(texts)), key=subject)
    kept = {p: chance.sample(texts[p], min(len(texts[p]), _PER_PATTERN)) for p in patterns}
    domains = (_domain({p: kept[p] for p in part}, vocabulary) for part in in_parts(patterns, _PATTERNS_TOGETHER))
    return [domain for domain in domains if domain.templates]


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    if not path.exists():
        raise ClauseError(f"pretraining needs {path}")
    return map(json.loads, path.read_text("utf-8").splitlines())


def _last(name: str) -> str:
    return name.rpartition(".")[2] if " " not in name else name


def _read(row: dict[str, Any], vocabulary: _Vocabulary) -> tuple[Pattern, str] | None:
    """The pattern and the text, with {0} for the first topic. None unless the pattern says all that the text asks."""
    text, kind, path = row["question"], row.get("kind", "1-hop"), row.get("path", [])
    function = tuple(row.get("function") or ("count" * (kind == "count"), row.get("target", "")))
    found = [(match.span(), t) for t in row.get("topics", []) if (match := _mention(t, text))]
    if re.search("[][{}]", text) or len(found) < len(row.get("topics", [])):
        return None
    if (kind not in _PLAIN_KINDS and function[0] not in ("argmax", "argmin")) or function[0][:1] in ("<", ">"):
        return None
    if function[0] == "count" and not _COUNTING.search(text):
        return None
    triples, target = row.get("triples"), row.get("target", "?x")
    if not triples and len(path) == len(found) == 1:  # Longer paths without triples pass through unnamed records.
        triples = [(target, path[0][1:], found[0][1]) if path[0][0] == "~" else (found[0][1], path[0], target)]
    slots = {topic: f"${number}" for number, (_, topic) in enumerate(sorted(found))}
    for (start, end), topic in sorted(found, reverse=True):
        text = f"{text[:start]}{{{slots[topic][1:]}}}{text[end:]}"
    triples = [vocabulary.canonical(*triple) for triple in triples or ()]
    nodes = {node for head, _, tail in triples for node in (head, tail)}
    is_tree = len(nodes) == len(triples) + 1 and target in nodes
    is_plain = not any(_ODD_RELATION.search(relation) for _, relation, _ in triples)
    if not is_tree or not is_plain or {node for node in nodes if node[0] != "?"} != set(slots):
        return None
    for head, relation, tail in triples:
        for side, node in enumerate((head, tail)):
            vocabulary.seen[relation, side] += (
                [node] if node in slots else row.get("answers", [])[: 2 * (node == target)]
            )
    renamed = tuple((slots.get(head, head), relation, slots.get(tail, tail)) for head, relation, tail in triples)
    return Pattern(renamed, target, function if function[0] else ("", "")), text


def _mention(topic: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<!\w){re.escape(topic)}(?!\w)", text, re.IGNORECASE)


def _ends(pattern: Pattern) -> dict[str, list[End]]:
    """Those that each variable and topic stands at."""
    ends = defaultdict(list)
    for head, relation, tail in pattern.triples:
        ends[head].append((relation, 0))
        ends[tail].append((relation, 1))
    return ends


def _domain(texts: dict[Pattern, list[str]], vocabulary: _Vocabulary) -> Domain:
    relations = sorted({relation for pattern in texts for _, relation, _ in pattern.triples})
    values = {(relation, 1): kind for relation in relations if (kind := vocabulary.value_kind(relation))}
    ends = [end for relation in relations for end in ((relation, 0), (relation, 1)) if end not in values]
    firsts = [_ends(pattern)["$0"][0] for pattern in texts if "$0" in _ends(pattern)]
    alike = [own for pattern in texts for own in _ends(pattern).values()] + [firsts]
    alike += (
        [end for end in ends if vocabulary.type_at(end) == name] for name in filter(None, map(vocabulary.type_at, ends))
    )
    things = ([ends.index(end) for end in own if end not in values] for own in alike)
    groups = connected_groups(((own[0], other) for own in things for other in own), range(len(ends)))
    kind_at, kinds = values | {end: f"kind{min(groups[at])}" for at, end in enumerate(ends)}, {}
    for key in dict.fromkeys(map(kind_at.__getitem__, ends)):
        own = [end for end in ends if kind_at[end] == key]
        types = {_last(vocabulary.type_at(end)).replace("_", " ") for end in own} - {""}
        members = tuple(dict.fromkeys(name for end in own for name in vocabulary.seen[end]))
        kinds[key] = Kind(tuple(types) if len(types) == 1 else (), members if len(members) >= _ENOUGH_NAMES else ())
    links = {r: Relation(kind_at[r, 0], kind_at[r, 1], vocabulary.names(r), (r, 1) not in values) for r in relations}
    schema, templates = Schema("public", kinds, links), []
    for pattern, own_texts in texts.items():
        kind_of_node = {node: kind_at[own[0]] for node, own in _ends(pattern).items()}
        slots = [kind_of_node[node] for node in sorted(kind_of_node) if node[0] == "$"]
        meaning = (
            *_meaning(pattern, pattern.target, kind_of_node),
            *[Stage("count")] * (pattern.function[0] == "count"),
        )
        if _is_sound(meaning, schema, slots):
            templates += [Template(text.format(*(f"{{{slot}}}" for slot in slots)), meaning) for text in own_texts]
    return Domain(schema, templates)


def _meaning(pattern: Pattern, node: str, kinds: dict[str, str], came_by: Triple | None = None) -> Meaning:
    """The nodes that can stand at `node`."""
    if node[0] == "$":
        return (Stage("start", operands=(int(node[1:]),)),)
    tests, ranking = list[Stage](), list[Stage]()
    for triple in (triple for triple in pattern.triples if triple != came_by and node in triple[::2]):
        head, relation, tail = triple
        other, backward = (head, True) if tail == node else (tail, False)
        if pattern.function in (("argmax", other), ("argmin", other)):
            ranking.append(Stage(pattern.function[0][3:], relation, backward))
        elif kinds[node] in VALUE_KINDS:
            return (*_meaning(pattern, other, kinds, triple), Stage("hop", relation))
        else:
            operand = int(other[1:]) if other[0] == "$" else _meaning(pattern, other, kinds, triple)
            tests.append(Stage("filter", relation, backward, "=", (operand,)))
    return (Stage("all", kinds[node]), *tests, *ranking)


def _is_sound(meaning: Meaning, schema: Schema, slots: list[str]) -> bool:
    try:
        kind_of(meaning, schema, slots)
    except ClauseError:
        return False
    return not set(slots) & set(VALUE_KINDS)
