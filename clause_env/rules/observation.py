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
    """What holds of a move for as long as it is offered. The last few say what its program leaves of the question."""

    size: float = 0  # Its edges, or the nodes that it lists.
    widest: float = 0
    whole: float = 0
    cost: float = 0
    empty: float = 0
    ends: float = 0  # Of the set that it starts from.
    sources: float = 0
    source_share: float = 0
    share_bought: float = 0
    exact_set: float = 0
    walked: float = 0
    skips_topic: float = 0
    relation_score: float = 0
    relation_named: float = 0
    kind_score: float = 0  # Of the type that it asks for or leads to.
    kind_named: float = 0
    term_repeated: float = 0
    from_topic: float = 0
    anchor_exact: float = 0
    anchor_strong: float = 0
    anchor_is_first: float = 0
    other_exact: float = 0
    other_is_later: float = 0
    branch_waiting: float = 0
    topics_unused: float = 0
    mentions_unused: float = 0
    constants_unused: float = 0
    terms_unused: float = 0
    negation_unused: float = 0


class StandingFeatures(NamedTuple):
    """How a move stands to the Navigator's position, which changes from turn to turn."""

    from_here: float
    from_new_topic: float


VERB_FEATURES = ("stop", "add", "delete", "continue", "backtrack", "refine", "select", "report")
STATE_FEATURES = StateFeatures._fields
CHOICE_FEATURES = (*VERB_FEATURES, *MoveFeatures._fields, *StandingFeatures._fields)
