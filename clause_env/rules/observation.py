"""What an agent sees, as numbers. Labels cannot reach it: an episode never holds any.

Rows are packed as float32 bytes, which are joined far more quickly than small arrays are filled.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from functools import cache, lru_cache
from math import inf, log1p
from operator import add
from struct import Struct

from clause_env.budget import DEFAULT_CAPS, Costs
from clause_env.graph.connectivity import connected_groups
from clause_env.linking.query import Anchor
from clause_env.linking.text_scores import TEXT_FEATURES
from clause_env.rules.actions import Choice, Verb
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.paths import NO_RELATION, Shape
from clause_env.rules.text_progress import PROGRESS_FEATURES

STATE_FEATURES = (
    "edges_left", "steps_left", "tokens_left", "edge_price", "step_price", "token_price",
    "edges_spent", "steps_spent", "tokens_spent", "depth", "ends_here", "unwalked_fans", "trails",
    "picks", "has_context", "ends_chosen", "passes", "turn", "topics",
)  # fmt: skip
CHOICE_FEATURES = (
    "stop", "add", "delete", "continue", "backtrack", "select",
    "size", "widest", "whole", "cost", "cost_share", "sources", "source_share", "relation_score",
    "skips_anchor", "returns", "join", "absent", "from_here", "walked", "share_bought", "overlap",
    "anchor_exact", "anchor_strong", "anchor_is_first", "topics_unused",
)  # fmt: skip
CLAIM_FEATURES = ("bridge", "between_topics", "already_joined", "topics_touched", "score_gap", "has_fans")

# Beyond these, more room changes nothing that a policy could have learned; a lifted cap reads the same.
_PLENTY_EDGES, _PLENTY_STEPS, _PLENTY_TOKENS = 4096, 32, 16384

# A choice's features lie in three runs around the only two that change from one turn to the next.
_COST_SHARE, _FROM_HERE = CHOICE_FEATURES.index("cost_share"), CHOICE_FEATURES.index("from_here")
_PLACE_BYTES, _REST_BYTES = 4 * (_FROM_HERE - _COST_SHARE - 1), 4 * (len(CHOICE_FEATURES) - _FROM_HERE - 1)
_pack_choice = Struct(f"{4 * _COST_SHARE}sf{_PLACE_BYTES}sf").pack
_pack_state, _pack_four, _pack_three = (Struct(f"{count}f").pack for count in (len(STATE_FEATURES), 4, 3))


def feature_count(rules: Rules) -> int:
    over_documents = TEXT_FEATURES + PROGRESS_FEATURES
    return len(CHOICE_FEATURES) + over_documents * rules.graph.has_documents + len(CLAIM_FEATURES) * rules.claims


def state_row(episode: Episode) -> bytes:
    budget, here = episode.budget, episode.position
    (edges, steps, tokens), (edge_cap, step_cap, token_cap) = episode.spent, budget.caps
    edges_left, steps_left, tokens_left = edge_cap - edges, step_cap - steps, token_cap - tokens
    topics = episode.query.topics
    return _pack_state(
        log1p(edges_left if edges_left < _PLENTY_EDGES else _PLENTY_EDGES) / 2 - 2,
        log1p(steps_left if steps_left < _PLENTY_STEPS else _PLENTY_STEPS) - 2,
        log1p((tokens_left if tokens_left < _PLENTY_TOKENS else _PLENTY_TOKENS) / 8) / 2 - 2,
        *_price_features(budget.prices),
        log1p(edges) / 3,
        log1p(steps) / 2,
        log1p(tokens / 8) / 2,
        len(here.relations) / 2 if here else 0.0,
        log1p(len(here.ends)) / 2 if here else 0.0,
        log1p(len(episode.unwalked)),
        log1p(len(episode.pool)),
        log1p(episode.picks),
        1.0 if episode.picks else 0.0,
        log1p(len(episode.context.items)) / 2,
        episode.passes / 2,
        len(episode.moves) / episode.rules.max_turns,
        topics - 1.0 if topics < 4 else 3.0,
    )


def choice_rows(episode: Episode, choices: list[Choice], agent: int) -> list[bytes]:
    """The `feature_count` features of each of the agent's choices."""
    position, room = episode.position, episode.remaining(agent) or inf
    rows = []
    for choice in choices:
        if (packed := choice.packed_features) is None:
            packed = choice.packed_features = _lasting_features(episode, choice)
        amounts, cost, place, rest = packed
        trail = choice.trail
        from_here = 1.0 if trail and (trail is position or position is None) else 0.0
        rows.append(_pack_choice(amounts, cost / room, place, from_here) + rest)
    if episode.text_progress:
        subjects = [choice.subject for choice in choices]
        return list(map(add, rows, episode.text_progress.rows(subjects, episode.pool, episode.context.ends)))
    return list(map(add, rows, _claim_rows(episode, choices))) if episode.rules.claims else rows


def _lasting_features(episode: Episode, choice: Choice) -> tuple[bytes, float, bytes, bytes]:
    """Those before `cost_share`, the cost itself, those up to `from_here`, and those after it.

    `Menu` must replace a choice whenever one of them changes.
    """
    trail, offer, query = choice.trail, choice.offer, episode.query
    text = query.text_scores.packed(choice.subject) if query.text_scores else b""
    if trail is None:
        return _amounts(choice.verb, 0, 0, 0), 0, bytes(_PLACE_BYTES), bytes(_REST_BYTES) + text
    ends, joined, share, overlap = len(trail.ends), len(trail.mentions), trail.share, 0.0
    if offer:
        size, shape, joined = offer.size, offer.shape, joined + (offer.other is not None)
        share *= choice.widest / size
    else:
        size, shape = ends, trail.shape
        if episode.picks:
            overlap = len(episode.context.ends.intersection(trail.ends)) / size
    cost, relation = choice.quotes[0] if choice.quotes[0] > 0 else 0, choice.last_relation
    place = _pack_four(
        log1p(ends) / 2,
        offer.sources / ends if offer else 0.0,
        0.0 if relation == NO_RELATION else 2 * query.wording.relation_scores[relation >> 1],
        1.0 if offer and offer.skips_anchor else 0.0,
    ) + _shape_features(shape, trail.returns)
    walked = 1.0 if choice.fan and choice.fan.walked else 0.0
    rest = _pack_three(walked, share, overlap) + _anchor_features(trail.anchor, query.topics - joined)
    return _amounts(choice.verb, size, choice.widest, cost), cost, place, rest + text


def floats(*values: float) -> bytes:
    return array("f", values).tobytes()


@lru_cache(maxsize=1 << 12)
def _price_features(prices: Costs) -> tuple[float, ...]:
    return (
        min(log1p(prices[0] * DEFAULT_CAPS[0] * 4) / 2, 4),
        min(log1p(prices[1] * DEFAULT_CAPS[1]), 4),
        min(log1p(prices[2] * DEFAULT_CAPS[2] * 4) / 2, 4),
    )


@lru_cache(maxsize=1 << 14)
def _amounts(verb: Verb, size: int, widest: int, cost: int) -> bytes:
    flags = [verb is other for other in Verb]
    return floats(*flags, min(log1p(size) / 2, 5), log1p(widest) / 2, widest >= size > 0, log1p(cost) / 3)


@cache
def _shape_features(shape: Shape, returns: bool) -> bytes:
    return floats(returns or shape is Shape.RETURNING, shape is Shape.JOIN, shape is Shape.ABSENT)


@lru_cache(maxsize=1 << 14)
def _anchor_features(anchor: Anchor, topics_unused: int) -> bytes:
    return floats(anchor.exact, anchor.strong, anchor.mention == 0, min(max(topics_unused, 0), 3))


def _claim_rows(episode: Episode, choices: list[Choice]) -> Iterator[bytes]:
    """How each offer stands to what has been bought: a claim's topics need to be joined only once."""
    assert isinstance(episode.frontier, ClaimFrontier)
    scores = episode.frontier.scores
    bought = (fan.offer.topics for start in episode.starts for fan in start.fans)
    groups = connected_groups(filter(None, bought), (anchor.mention for anchor in episode.query.anchors))
    best = max((scores[choice.offer.relation >> 1] for choice in choices if choice.offer), default=0)
    for choice in choices:
        trail, offer = choice.trail, choice.offer
        if trail is None or (last := offer or (trail.fan.offer if trail.fan else None)) is None:
            yield bytes(4 * len(CLAIM_FEATURES))
            continue
        other, own = last.other or last.toward, groups[trail.anchor.mention]
        yield floats(
            last.toward is not None,
            other is not None,
            other is not None and other.mention in own,
            (len(own) > 1) + (other is not None and len(groups[other.mention]) > 1),
            10 * (scores[last.relation >> 1] - best) if offer else 0,
            any((fan.offer.shape is Shape.ABSENT) == (last.shape is Shape.ABSENT) for fan in last.trail.fans),
        )
