"""Training questions that ask a known topic for something that the graph does not record."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from wordfreq import top_n_list

from clause_env.data.questions import MAX_QUESTION_CHARACTERS, Example, Gold, Question
from clause_env.generation.operators import OperatorGenerator
from clause_env.generation.phrases import Phrasing, default_phrasing
from clause_env.generation.questions import Generated, QuestionGenerator
from clause_env.graph.names import relation_words, word_keys
from clause_env.graph.store import Graph
from clause_env.linking.mentions import BRACKETED
from clause_env.text.encoder import Encoder

# Everyday attributes from many fields. Those close to one of the graph's own relations are left out.
_ATTRIBUTES = """
address age altitude area author award blood_type brand budget calories capacity capital colour composer cost
currency customer deadline density depth diameter dosage duration editor elevation email employer engine father flag
flavour founder fuel height hobby income ingredient insurance inventor licence_plate logo manager manufacturer mascot
material mayor melting_point mother motto nationality nickname owner password phone_number population postcode price
profit publisher rank religion revenue salary shape sibling size speed sponsor spouse successor supplier symptom
teacher temperature translator voltage warranty website weight width wife husband child hometown height distance
length value score prize degree school club team party vehicle pet diet illness rival partner investor lawyer doctor
coach architect designer photographer illustrator pilot captain president king slogan anthem climate river mountain
serial_number birth_date death_date birth_place burial_place opening_time net_worth side_effect shoe_size top_speed
built_by painted_by owned_by founded_by designed_by invented_by discovered_by sold_by bought_by funded_by taught_by
killed_by repaired_by translated_by published_by sung_by hosted_by approved_by banned_by defeated_by managed_by
married_to born_in buried_in educated_at employed_at made_of grown_in sold_in named_after allergic_to afraid_of
paid_for shipped_to stored_in died_of arrested_for moved_to
"""
_VERB_QUESTIONS = ("where was {} <word>", "why was {} <word>", "how was {} <word>")
_NOUN_QUESTIONS = (
    "how <word> is {}",
    "how many <word> does {} have",
    "who did the <word> for {}",
    "what is the <word> to {}",
)
_TOO_SIMILAR = 0.5
_MAX_UNANSWERABLE, _MORE_FOR_FEW = 4000, 8


def extra_examples(
    examples: Sequence[Example], topics: Sequence[int], graph: Graph, encoder: Encoder, operators: bool
) -> list[Example]:
    """Questions that have no answer, from which a policy learns to say "no evidence found".

    Answerable questions in the same patterns come with them. Otherwise the pattern alone would tell the two apart.
    """
    generator = (OperatorGenerator if operators else QuestionGenerator)(graph, topics=topics, seed=1)
    chance = random.Random(1)
    texts = [example.question.text for example in examples]
    asked = {key for text in texts for key in word_keys(_outside_brackets(text))}
    foreign = [
        [
            _phrasing(name)
            for name in _unlike_relations(names, graph, encoder)
            if max(word_keys(name), key=len) not in asked
        ]
        for names in (sorted(set(_ATTRIBUTES.split())), _ordinary_words())
    ]
    count = min(max(len(examples) // 4, 600), _MAX_UNANSWERABLE)
    unanswerable = [generator.ask_for(chance.choice(kind)) for kind in foreign if kind for _ in range(count // 2)]
    unanswerable += filter(None, (generator.ask_the_wrong_way() for _ in range(count // 4)))
    allowed = set(topics)
    answerable = [
        made.example
        for made in generator.generate(max(count, min(_MORE_FOR_FEW * len(examples), _MAX_UNANSWERABLE)))
        if _usable(made, allowed)
    ]
    absent = [word for word in top_n_list("en", 60_000)[20_000::10] if word.isalpha() and not graph.names.find(word)]
    attributes = [relation_words(name) for name in _unlike_relations(sorted(set(_ATTRIBUTES.split())), graph, encoder)]
    for text in chance.choices([*texts, *(example.question.text for example in answerable)], k=count // 3):
        # A name in lower case that the graph lacks, or an attribute that it lacks, in an otherwise sound question.
        if "[" in text and chance.random() < 0.6:
            unanswerable.append(BRACKETED.sub(chance.choice(absent), text, count=1))
        elif named := [words for r in graph.kinds if (words := relation_words(graph.relation_name(r))) in text]:
            unanswerable.append(
                text.replace(named[0], chance.choice([a for a in attributes if " " not in a] or absent))
            )
    return answerable + [Example(Question(text[:MAX_QUESTION_CHARACTERS]), Gold(())) for text in unanswerable]


def _phrasing(name: str) -> Phrasing:
    phrasing, word = default_phrasing(name), name.split("_")[0]
    ways = _VERB_QUESTIONS if word.endswith("ed") else _NOUN_QUESTIONS
    return replace(phrasing, questions=[*phrasing.questions, *(way.replace("<word>", word) for way in ways)])


def _ordinary_words() -> list[str]:
    """Moderately common words, as the names of relations."""
    words = [word for word in top_n_list("en", 9000)[300::3] if word.isalpha() and len(word) > 3]
    return [f"{word}_by" if word.endswith("ed") else word for word in words]


def _usable(made: Generated, topics: set[int]) -> bool:
    # Whether a path may return through its topic is for the run's own labels to decide.
    return not made.avoids_topic and topics.issuperset(made.topics)


def _outside_brackets(text: str) -> str:
    return text.partition("[")[0] + text.rpartition("]")[2] if "[" in text else text


def _unlike_relations(names: list[str], graph: Graph, encoder: Encoder) -> list[str]:
    foreign, own = (
        encoder.embed(list(map(relation_words, part))).astype(np.float32) for part in (names, graph.relations)
    )
    return [name for name, close in zip(names, (foreign @ own.T).max(axis=1), strict=True) if close < _TOO_SIMILAR]
