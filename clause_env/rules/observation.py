"""What an agent sees, as numbers. Labels cannot reach it: an episode never holds any."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import lru_cache
from math import inf, log1p
from typing import NamedTuple

import numpy as np

from clause_env.budget import DEFAULT_CAPS, Costs
from clause_env.graph.connectivity import connected_groups
from clause_env.linking.text_scores import TEXT_FEATURES
from clause_env.rules.actions import CUTS, Choice, Verb
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.episode import Episode, Rules, subject_node
from clause_env.rules.paths import MAX_HOPS, Shape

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
NO_RELATION = -1

# Beyond these, more room changes nothing that a policy could have learned; a lifted cap reads the same.
_PLENTY = (4096, 32, 16384)
_VERB_FLAGS = [tuple(float(verb is other) for other in Verb) for verb in Verb]
_PADDING = [(NO_RELATION,) * (MAX_HOPS - hops) for hops in range(MAX_HOPS + 1)]
_pack_state = struct.Struct(f"{len(STATE_FEATURES)}f").pack
_pack_choice = struct.Struct(f"{len(CHOICE_FEATURES) + MAX_HOPS + CUTS}f").pack
_COST_SHARE = CHOICE_FEATURES.index("cost_share")


class Turns(NamedTuple):
    """The current turn of several episodes. The choices of all turns are laid end to end, without padding."""

    agent: np.ndarray  # [turn]
    state: np.ndarray  # [turn, STATE_FEATURES]
    counts: np.ndarray  # [turn] Its number of choices.
    features: np.ndarray  # [choice, feature]
    relations: np.ndarray  # [choice, MAX_HOPS] The path that the choice makes or selects, padded with NO_RELATION.
    quotes: np.ndarray  # [choice, CUTS] The cost of each cut, or ILLEGAL.


def feature_count(rules: Rules) -> int:
    return len(CHOICE_FEATURES) + TEXT_FEATURES * rules.graph.has_documents + len(CLAIM_FEATURES) * rules.claims


def observe(episodes: Sequence[Episode], agent: int | None = None) -> Turns:
    """What the acting agent of each episode sees, or what `agent` would see if it were its turn."""
    states, rows, extras, counts, rooms = [], [], [], [], []
    for episode in episodes:
        choices = episode.choices if agent is None else episode.choices_of(agent)
        rooms.append(episode.remaining(episode.agent if agent is None else agent) or inf)
        states.append(_state(episode))
        rows += _choice_rows(episode, choices)
        counts.append(len(choices))
        if episode.query.text_scores:
            extras.append(_text_rows(episode, choices))
        elif episode.rules.claims:
            extras.append(_claim_rows(episode, choices))
    table = _table(rows)
    sizes, features = np.array(counts), table[:, : len(CHOICE_FEATURES)]
    features[:, _COST_SHARE] /= np.array(rooms, np.float32).repeat(sizes)
    return Turns(
        np.array([episode.agent if agent is None else agent for episode in episodes]),
        _table(states),
        sizes,
        np.concatenate([features, np.concatenate(extras)], axis=1) if extras else features,
        table[:, len(CHOICE_FEATURES) : -CUTS].astype(np.int64),
        table[:, -CUTS:],
    )


def _table(rows: list[bytes]) -> np.ndarray:
    return np.ndarray((len(rows), len(rows[0]) // 4), np.float32, bytearray().join(rows))


@lru_cache(maxsize=1 << 12)
def _price_features(prices: Costs) -> tuple[float, ...]:
    return (
        min(log1p(prices[0] * DEFAULT_CAPS[0] * 4) / 2, 4),
        min(log1p(prices[1] * DEFAULT_CAPS[1]), 4),
        min(log1p(prices[2] * DEFAULT_CAPS[2] * 4) / 2, 4),
    )


def _state(episode: Episode) -> bytes:
    (edges, steps, tokens), caps, here = episode.spent, episode.budget.caps, episode.position
    return _pack_state(
        log1p(min(caps[0] - edges, _PLENTY[0])) / 2 - 2,
        log1p(min(caps[1] - steps, _PLENTY[1])) - 2,
        log1p(min(caps[2] - tokens, _PLENTY[2]) / 8) / 2 - 2,
        *_price_features(episode.budget.prices),
        log1p(edges) / 3,
        log1p(steps) / 2,
        log1p(tokens / 8) / 2,
        len(here.relations) / 2 if here else 0,
        log1p(len(here.ends)) / 2 if here else 0,
        log1p(len(episode.unwalked)),
        log1p(len(episode.pool)),
        log1p(episode.picks),
        episode.picks > 0,
        log1p(len(episode.context.items)) / 2,
        episode.passes / 2,
        len(episode.moves) / episode.rules.max_turns,
        min(episode.query.topics, 4) - 1,
    )


def _choice_rows(episode: Episode, choices: list[Choice]) -> list[bytes]:
    """Most choices come up turn after turn, so a row is kept for as long as nothing in it has changed."""
    known, position, picks = episode.observed, episode.position, episode.picks
    rows = []
    for choice in choices:
        _, trail, _, _, offer, fan, _ = choice
        key = (choice, position is None or trail is position, (fan and fan.walked) if offer else picks)
        if (row := known.get(key)) is None:
            row = known[key] = _choice(episode, choice)
        rows.append(row)
    return rows


def _choice(episode: Episode, choice: Choice) -> bytes:
    verb, trail, quotes, widest, offer, fan, _ = choice
    if trail is None:
        blank = [0] * (len(CHOICE_FEATURES) - len(Verb))
        return _pack_choice(*_VERB_FLAGS[verb], *blank, *_PADDING[0], *quotes)
    relations, joined, share, overlap = trail.relations, len(trail.mentions), trail.share, 0.0
    if offer:
        relations = (*relations, offer.relation)
        size, shape, joined = offer.size, offer.shape, joined + (offer.other is not None)
        share *= widest / size
    else:
        size, shape = len(trail.ends), trail.shape
        if episode.picks:
            overlap = len(episode.context.ends.intersection(trail.ends)) / size
    anchor, cost = trail.anchor, max(quotes[0], 0)
    return _pack_choice(
        *_VERB_FLAGS[verb],
        min(log1p(size) / 2, 5),
        log1p(widest) / 2,
        widest >= size,
        log1p(cost) / 3,
        cost,  # `observe` divides it by what is left.
        log1p(len(trail.ends)) / 2,
        offer.sources / len(trail.ends) if offer else 0,
        2 * episode.query.wording.relation_scores[relations[-1] >> 1] if relations else 0,
        offer is not None and offer.skips_anchor,
        trail.returns or shape is Shape.RETURNING,
        shape is Shape.JOIN,
        shape is Shape.ABSENT,
        trail is episode.position or episode.position is None,
        fan is not None and fan.walked is not None,
        share,
        overlap,
        anchor.exact,
        anchor.strong,
        anchor.mention == 0,
        min(max(episode.query.topics - joined, 0), 3),
        *relations,
        *_PADDING[len(relations)],
        *quotes,
    )


def _text_rows(episode: Episode, choices: list[Choice]) -> np.ndarray:
    scores = episode.query.text_scores
    assert scores is not None
    known, walks, picks = episode.observed, len(episode.pool), episode.picks
    progress, opened, chosen, features = known.get(scores, ((-1, -1), None, None, None))
    if progress != (walks, picks):
        if progress[0] != walks:
            position = episode.rules.graph.position
            opened = scores.opened({end for trail in episode.pool for end in trail.ends if position(end) >= 0})
        if progress[1] != picks:
            chosen = scores.chosen(episode.context.ends)
        features = scores.features(opened, chosen)
        known[scores] = (walks, picks), opened, chosen, features
    return features.take([-1 if node is None else scores.rows[node] for node in map(subject_node, choices)], axis=0)


def _claim_rows(episode: Episode, choices: list[Choice]) -> np.ndarray:
    """How each offer stands to what has been bought: a claim's topics need to be joined only once."""
    assert isinstance(episode.frontier, ClaimFrontier)
    scores = episode.frontier.scores
    bought = (fan.offer.topics for start in episode.starts for fan in start.fans)
    groups = connected_groups(filter(None, bought), (anchor.mention for anchor in episode.query.anchors))
    best = max((scores[choice.offer.relation >> 1] for choice in choices if choice.offer), default=0)
    rows = np.zeros((len(choices), len(CLAIM_FEATURES)), np.float32)
    for row, (_, trail, _, _, offer, _, _) in zip(rows, choices, strict=True):
        if trail is None or (last := offer or (trail.fan.offer if trail.fan else None)) is None:
            continue
        other, own = last.other or last.toward, groups[trail.anchor.mention]
        row[:] = (
            last.toward is not None,
            other is not None,
            other is not None and other.mention in own,
            (len(own) > 1) + (other is not None and len(groups[other.mention]) > 1),
            10 * (scores[last.relation >> 1] - best) if offer else 0,
            any((fan.offer.shape is Shape.ABSENT) == (last.shape is Shape.ABSENT) for fan in last.trail.fans),
        )
    return rows
