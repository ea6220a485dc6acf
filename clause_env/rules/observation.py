"""The names of what an agent sees. Labels cannot reach it: an episode never holds any."""

from __future__ import annotations

from typing import NamedTuple


class StateFeatures(NamedTuple):
    """Amounts are on a logarithmic scale."""

    edges_left: float
    steps_left: float
    tokens_left: float
    edge_price: float
    step_price: float
    token_price: float
    edges_spent: float
    steps_spent: float
    tokens_spent: float
    depth: float
    ends_here: float
    unwalked_fans: float
    trails: float
    picks: float
    has_context: float
    ends_chosen: float
    passes: float
    turn: float
    topics: float
    constants: float
    rare_words: float


class MoveFeatures(NamedTuple):
    size: float  # Its edges, or the nodes that it lists.
    widest: float
    whole: float
    exceeds: float
    cost: float
    empty: float
    share_bought: float


class OfferFeatures(NamedTuple):
    """Of the operator that a move is about."""

    spares: float = 0
    sources: float = 0
    source_share: float = 0
    skips_topic: float = 0
    term_repeated: float = 0
    other_exact: float = 0
    other_strong: float = 0
    other_is_later: float = 0


class SetFeatures(NamedTuple):
    """Of the set that a move starts from."""

    ends: float = 0
    exact_set: float = 1
    from_topic: float = 0
    anchor_exact: float = 0
    anchor_strong: float = 0
    anchor_is_first: float = 0
    branch_waiting: float = 0


class TermFeatures(NamedTuple):
    relation_score: float
    relation_named: float
    holder_share: float
    kind_score: float  # Of the type that it asks for or leads to.
    kind_named: float


class UnusedFeatures(NamedTuple):
    """What a move's program leaves of the question."""

    topics_unused: float
    mentions_unused: float
    constants_unused: float
    terms_unused: float
    negation_unused: float


class StandingFeatures(NamedTuple):
    """How a move stands to the Navigator's position, which changes from turn to turn."""

    from_here: float
    from_new_topic: float


VERB_FEATURES = ("stop", "add", "delete", "continue", "backtrack", "refine", "select", "report", "walked")
STATE_FEATURES = StateFeatures._fields
_PARTS = (MoveFeatures, OfferFeatures, SetFeatures, TermFeatures, UnusedFeatures, StandingFeatures)
CHOICE_FEATURES = (*VERB_FEATURES, *(name for part in _PARTS for name in part._fields))
