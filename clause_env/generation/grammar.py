"""The little English grammar that generated questions need."""

from __future__ import annotations

import re


def plural_of(noun: str) -> str:
    return noun if noun.endswith("s") else noun[:-1] + "ies" if re.search("[^aeiou]y$", noun) else noun + "s"


def singular_clause(clause: str) -> str:
    verb, _, rest = clause.partition(" ")
    usual = verb if verb.endswith(("s", "ed")) else verb + "s"
    return f"{ {'are': 'is', 'were': 'was', 'have': 'has', 'do': 'does'}.get(verb, usual) } {rest}"


def negated_clause(clause: str) -> str:
    verb, _, rest = clause.partition(" ")
    return f"{verb} not {rest}" if verb in ("are", "were") else f"do not {clause}"
