"""Ways to say a relation in English, given by the user or worked out from its name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from wordfreq import zipf_frequency

from clause_env.errors import ClauseError
from clause_env.files import read_json
from clause_env.graph.names import relation_words

_PREPOSITIONS = {"by", "in", "of", "to", "at", "on", "with", "for", "from", "as", "into"}
_AUXILIARIES = {"has", "have", "is", "was", "are"}
_TIME_WORDS = {"year", "date", "time", "day"}
_PLACE_WORDS = {"place", "location", "located"}


@dataclass(frozen=True)
class Phrasing:
    """Templates for one relation. `{}` stands for a name or another phrase, and `<things>` for any plural noun."""

    forward: Sequence[str] = ()  # The tails of a head: "the capital of {}".
    backward: Sequence[str] = ()  # The heads of a tail: "the country whose capital is {}".
    clause: Sequence[str] = ()  # Said of heads, given a tail: "border {}".
    questions: Sequence[str] = ()  # Whole questions for the tails: "what borders {}".
    back_questions: Sequence[str] = ()  # Whole questions for the heads.
    same_tail: Sequence[str] = ()  # Other heads that share a tail with this one.
    same_head: Sequence[str] = ()  # Other tails that share a head with this one.
    highest: Sequence[str] = ()  # For a number or a date, given the kind of head: "the most populous {}".
    lowest: Sequence[str] = ()
    more: Sequence[str] = ()  # Said of heads, given a value or another head: "have more people than {}".
    less: Sequence[str] = ()


def read_phrasings(path: Path) -> dict[str, Phrasing]:
    content, keys = read_json(path), {field.name for field in fields(Phrasing)}
    if not isinstance(content, dict):
        raise ClauseError(f"{path} must hold an object with one entry per relation")
    for relation, entry in content.items():
        valid = isinstance(entry, dict) and set(entry) <= keys
        if not valid or not all(isinstance(t, str) and t.count("{}") == 1 for ts in entry.values() for t in ts):
            raise ClauseError(f"{path}: {relation!r} must map any of {sorted(keys)} to lists of texts with one {{}}")
    return {relation: Phrasing(**entry) for relation, entry in content.items()}


def default_phrasing(relation: str) -> Phrasing:
    """General English patterns around the words of a relation's name."""
    words = relation_words(relation).replace("/", " ").replace(".", " ").replace("{}", " ").split() or [relation]
    if len(words) > 1 and words[0] in _AUXILIARIES:
        words = words[1:]
    parts: list[Phrasing] = []
    if len(words) > 1 and words[-1] == "by":
        verb = " ".join(words[:-1])
        parts = [_passive(verb), *map(_noun, _agent_nouns(words[-2]))]
    elif len(words) > 1 and words[-1] in _PREPOSITIONS:
        parts = [_prepositional(" ".join(words[:-1]), words[-1])]
    elif len(words) > 1 and words[0] in _PREPOSITIONS:
        parts = [_noun(" ".join(words[1:])), _prepositional("", words[0], " ".join(words[1:]))]
    elif len(words) > 1 and words[0].endswith("ed"):
        parts = [_noun(" ".join(words[1:])), _active(words[0], " ".join(words[1:]))]
    elif len(words) == 1 and words[0].endswith("ed"):
        parts = [_active(words[0], "<things>")]
    else:
        parts = [_noun(" ".join(words))]
        if len(words) == 2 and zipf_frequency(done := words[0].removesuffix("e") + "ed", "en") >= 3.5:
            # "purchase price" is also asked as "at what price was it purchased".
            openings = ("what", "in which", "at what")
            parts.append(Phrasing(questions=[f"{opening} {words[1]} was {{}} {done}" for opening in openings]))
        if len(words) == 1 and words[0].endswith("s"):
            parts.append(_active(words[0], "<things>"))
    if words[-1] not in _PREPOSITIONS - {"by"} and (verbs := _base_verbs(words)):
        parts.append(_doing(verbs))
    for marks, asking in ((_TIME_WORDS, "when"), (_PLACE_WORDS, "where")):
        if marks & set(words):
            rest = " ".join(word for word in words if word not in marks | _PREPOSITIONS)
            parts.append(
                Phrasing(
                    questions=[
                        f"{asking} was {{}} {rest}",
                        f"{asking} did {{}} {rest}",
                        f"{asking} is the {rest} of {{}}",
                    ]
                )
            )
    return Phrasing(*([t for part in parts for t in getattr(part, field.name)] for field in fields(Phrasing)))


def _noun(noun: str) -> Phrasing:
    one = noun[:-1] if noun.endswith("s") and not noun.endswith(("ss", "us")) else noun
    forms = list(dict.fromkeys([noun, one, one if one.endswith("s") else one + "s"]))

    def each(*templates: str) -> list[str]:
        return [template.replace("<noun>", form) for template in templates for form in forms]

    return Phrasing(
        each(
            "the <noun> of {}", "the <noun> of {}", "{}'s <noun>", "the <noun> for {}", "the <noun> in {}", "{} <noun>"
        ),
        each(
            "the <things> whose <noun> is {}",
            "the <things> with <noun> {}",
            "the <things> with {} as <noun>",
        ),
        each("have the <noun> {}", "have {} as their <noun>"),
        each(
            "which <noun> does {} have",
            "what <noun> is {}",
            "{} has which <noun>",
            "which <noun> fits {}",
            "what <noun> are {} in",
        ),
        each(
            "which <things> have the <noun> {}",
            "what is {} the <noun> of",
            "{} is a <noun> of which <things>",
            "which <things> was {} a <noun> for",
            "what <things> list {} as <noun>",
        ),
        each(
            "the <things> with the same <noun> as {}",
            "the <things> that have a <noun> in common with {}",
            "the <things> sharing a <noun> with {}",
            "the other <things> by the <noun> of {}",
            "the <things> whose <noun> is also that of {}",
        ),
        each("the fellow <noun> of {}", "the <noun> of the same <things> as {}", "the co-<noun> of {}"),
    )


def _passive(verb: str) -> Phrasing:
    return Phrasing(
        [f"the one who {verb} {{}}", f"the people who {verb} {{}}"],
        [f"the <things> {verb} by {{}}", f"the <things> that were {verb} by {{}}", f"the <things> that {{}} {verb}"],
        [f"were {verb} by {{}}"],
        [f"who {verb} {{}}", f"{{}} was {verb} by whom", f"by whom was {{}} {verb}", f"who has {verb} {{}}"],
        [f"what was {verb} by {{}}", f"what has {{}} {verb}", f"{{}} {verb} which <things>"],
        [f"the <things> {verb} by the same person as {{}}"],
        [f"the people who {verb} <things> together with {{}}", f"those who co-{verb} with {{}}"],
    )


def _active(verb: str, noun: str) -> Phrasing:
    return Phrasing(
        [f"the {noun} that {{}} {verb}", f"those who {verb} in {{}}"],
        [f"the <things> that {verb} {{}}", f"the <things> that {{}} {verb} in", f"the <things> {verb} by {{}}"],
        [f"{verb} {{}}"],
        [f"who {verb} in {{}}", f"{{}} {verb} whom", f"{{}} {verb} which {noun}"],
        [f"which <things> {verb} {{}}", f"what has {{}} {verb} in", f"{{}} {verb} in which <things>"],
        [f"the <things> that {verb} the same {noun} as {{}}"],
        [f"those who {verb} together with {{}}"],
    )


def _prepositional(verb: str, preposition: str, noun: str = "<things>") -> Phrasing:
    link = f"{verb} {preposition}"
    return Phrasing(
        [f"the {noun} that {{}} is {link}", f"the {noun} {preposition} which {{}} is {verb}"],
        [f"the <things> {link} {{}}", f"the <things> that are {link} {{}}"],
        [f"are {link} {{}}"],
        [f"what {noun} is {{}} {link}", f"{{}} is {link} which {noun}", f"{preposition} which {noun} is {{}} {verb}"],
        [f"what is {link} {{}}", f"who is {link} {{}}", f"which <things> are {link} {{}}"],
        [f"the <things> {link} the same {noun} as {{}}"],
    )


def _agent_nouns(participle: str) -> list[str]:
    """["director"] for "directed": the commonest word that its stem makes with -er or -or, if English has one."""
    stem = participle[:-2] if participle.endswith(("ed", "en")) else participle
    stems = {stem, stem[:-1]} if stem[-2:-1] == stem[-1:] else {stem}
    best = max(sorted(s + ending for s in stems for ending in ("er", "or")), key=lambda w: zipf_frequency(w, "en"))
    return [best] if zipf_frequency(best, "en") >= 3 else []


def _base_verbs(words: list[str]) -> list[str]:
    """What the tail of the relation does: "direct" for "directed by", "act" for "actors"."""
    verbs = []
    for word in words:
        if (stem := re.sub("(ed|en|ors?|ers?)$", "", word)) != word and len(stem) > 2:
            forms = [stem, stem + "e", *([stem[:-1], stem[:-1] + "e"] if stem[-1] == stem[-2] else [])]
            best = max(forms, key=lambda form: zipf_frequency(form, "en"))
            verbs += [best] if zipf_frequency(best, "en") >= 3.5 else []
    return verbs


def _doing(verbs: list[str]) -> Phrasing:
    asked = (
        "which <things> did {} <verb>",
        "what does {} <verb>",
        "what did {} <verb> for",
        "what <things> does {} <verb> in",
    )
    return Phrasing(back_questions=[question.replace("<verb>", verb) for question in asked for verb in verbs])
