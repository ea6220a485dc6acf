"""Reading the schemas and questions in written/. `python -m pretraining.notation FILE ...` checks files."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clause_env.errors import ClauseError
from pretraining.meaning import CONSTANTS, Meaning, kind_of, parse_meaning, stages_in
from pretraining.schema import STYLES, VALUE_KINDS, Kind, Relation, Schema

WRITTEN = Path(__file__).with_name("written")
SLOT = re.compile(r"\{(\w+)\}")
_KIND = re.compile(rf"kind (\w+)(?: \(({'|'.join(STYLES)})\))?: ([^=]+)(?:= (.+))?")
_LINK = re.compile(r"link (\w+): (\w+) (>>|>|<>) (\w+): (.+)")
_VALUE = re.compile(rf"({'|'.join(VALUE_KINDS)}|category|tags) (\w+): (\w+): ([^=]+)(?:= (.+))?")


class Template(NamedTuple):
    """A question with slots such as {wine} for its topics and constants."""

    text: str
    meaning: Meaning

    @property
    def slots(self) -> list[str]:
        return SLOT.findall(self.text)


class Domain(NamedTuple):
    schema: Schema
    templates: list[Template]


def read_domains(path: Path) -> list[Domain]:
    domains, errors = list[Domain](), []
    for number, line in enumerate(map(str.strip, path.read_text("utf-8").splitlines()), 1):
        try:
            if line.startswith("# "):
                domains.append(Domain(Schema(line[2:], {}, {}), []))
            elif line and not domains:
                raise ClauseError("a file begins with # and a title")
            elif " :: " in line:
                domains[-1].templates.extend(_templates(line, domains[-1].schema))
            elif line:
                _declare(line, domains[-1].schema)
        except ClauseError as error:
            errors.append(f"{path.name}, line {number}: {error}")
    if errors:
        raise ClauseError("\n".join(errors))
    return domains


def _templates(line: str, schema: Schema) -> Iterator[Template]:
    texts, _, notation = line.partition(" :: ")
    meaning = parse_meaning(notation)
    used = {operand for stage in stages_in(meaning) for operand in stage.operands if isinstance(operand, int)}
    for template in (Template(text.strip(), meaning) for text in texts.split(" // ")):
        slots = template.slots
        if unknown := set(slots) - {*schema.kinds, *CONSTANTS}:
            raise ClauseError(f"{{{unknown.pop()}}} is neither a kind nor a constant")
        kind_of(meaning, schema, slots)
        if meaning[0].verb != "none" and len(used) < len(slots):
            raise ClauseError(f"{template.text!r} has a slot that its meaning leaves out")
        yield template


def _declare(line: str, schema: Schema) -> None:
    if match := _KIND.fullmatch(line):
        _add_kind(schema, match[1], Kind(_listed(match[3], "|"), _listed(match[4] or "", ","), match[2] or STYLES[0]))
        return
    if match := _LINK.fullmatch(line):
        key, head, arrow, tail, names = match.groups()
        relation = Relation(head, tail, _listed(names, "|"), arrow != ">", arrow == "<>")
    elif match := _VALUE.fullmatch(line):
        form, key, head, names, members = match.groups()
        if form not in VALUE_KINDS:
            _add_kind(schema, key, Kind((), _listed(members or "", ",")))
        relation = Relation(head, form if form in VALUE_KINDS else key, _listed(names, "|"), form == "tags")
    else:
        raise ClauseError("this is neither a declaration nor a question with ::")
    if key in schema.relations or head not in schema.kinds or relation.tail not in (*schema.kinds, *VALUE_KINDS):
        raise ClauseError(f"{key} is declared twice, or before its kinds")
    schema.relations[key] = relation


def _add_kind(schema: Schema, key: str, kind: Kind) -> None:
    if key in (*schema.kinds, *CONSTANTS, *VALUE_KINDS):
        raise ClauseError(f"the name {key} is taken")
    if not kind.names and len(kind.members) < 2:
        raise ClauseError(f"{key} needs two or more values after =")
    schema.kinds[key] = kind


def _listed(text: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(separator))))


def main() -> None:
    try:
        domains = [domain for path in sys.argv[1:] for domain in read_domains(Path(path))]
    except ClauseError as error:
        sys.exit(str(error))
    templates = [template for domain in domains for template in domain.templates]
    verbs = Counter(verb for template in templates for verb in {stage.verb for stage in stages_in(template.meaning)})
    print(f"{len(domains)} schemas, {len(templates)} questions. With each stage: {dict(verbs.most_common())}")


if __name__ == "__main__":
    main()
