"""An episode as numbers. Rows are packed as float32 bytes, which are joined far more quickly than arrays are filled."""

from __future__ import annotations

from array import array
from functools import lru_cache
from math import log1p
from operator import add
from struct import Struct
from typing import NamedTuple

from clause_env.budget import DEFAULT_CAPS, Costs
from clause_env.linking.query import NOWHERE
from clause_env.program.steps import NOTHING, OPERANDS, OPERATORS, VARIANTS, Step
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import Continue, Move, Verb
from clause_env.rules.observation import CHOICE_FEATURES, MoveFeatures, StandingFeatures, StateFeatures
from clause_env.rules.trails import MAX_STEPS, Trail

# Beyond these, more room changes nothing that a policy could have learned; a lifted cap reads the same.
_PLENTY_EDGES, _PLENTY_STEPS, _PLENTY_TOKENS = 4096, 32, 16384


class StepCode(NamedTuple):
    """A step by number. Term `2 * row` is a row of the graph's terms, and `2 * row + 1` a relation's way back."""

    operator: int = len(OPERATORS)
    variant: int = 0
    operand: int = 0
    relation: int = NOTHING
    kind: int = NOTHING  # The type that it asks for or leads to.


class Action(NamedTuple):
    """What a move does, apart from its costs."""

    step: StepCode
    source_kind: int
    place: float


def floats(*values: float) -> bytes:
    return array("f", values).tobytes()


_pack_state, _pack_move = (Struct(f"{len(kind._fields)}f").pack for kind in (StateFeatures, MoveFeatures))
_VERBS = [floats(*(verb is other for other in Verb)) for verb in Verb]
_HERE, _NEW_TOPIC, _ELSEWHERE = (floats(*StandingFeatures(*flags)) for flags in ((1, 0), (0, 1), (0, 0)))
_NO_STEP = Step("")


def feature_names(rules: Rules) -> tuple[str, ...]:
    return (*CHOICE_FEATURES, *rules.frontier.extra_features)


class Observer:
    """Watches one episode. A move never changes, so what is worked out for one is kept."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self._rows: dict[Move, bytes] = {}
        self._codes: dict[Step, StepCode] = {}
        self._term_features: dict[Step, tuple[float, float, float, float]] = {}

    def state(self) -> bytes:
        episode = self.episode
        budget, here, query = episode.budget, episode.position, episode.query
        (edges, steps, tokens), (edge_cap, step_cap, token_cap) = episode.spent, budget.caps
        edge_price, step_price, token_price = _price_features(budget.prices)
        features = StateFeatures(
            edges_left=log1p(min(edge_cap - edges, _PLENTY_EDGES)) / 2 - 2,
            steps_left=log1p(min(step_cap - steps, _PLENTY_STEPS)) - 2,
            tokens_left=log1p(min(token_cap - tokens, _PLENTY_TOKENS) / 8) / 2 - 2,
            edge_price=edge_price,
            step_price=step_price,
            token_price=token_price,
            edges_spent=log1p(edges) / 3,
            steps_spent=log1p(steps) / 2,
            tokens_spent=log1p(tokens / 8) / 2,
            depth=here.hops / 2 if here else 0.0,
            ends_here=log1p(len(here.ends)) / 2 if here else 0.0,
            unwalked_fans=log1p(len(episode.unwalked)),
            trails=log1p(len(episode.pool)),
            picks=log1p(episode.picks),
            has_context=episode.picks > 0,
            ends_chosen=log1p(len(episode.context.items)) / 2,
            passes=episode.passes / 2,
            turn=len(episode.moves) / episode.rules.max_turns,
            topics=min(len(query.topics) - 1, 3),
            constants=len(query.constants),
            rare_words=min(len(query.wording.rare_words), 2),
        )
        return _pack_state(*features)

    def history(self) -> list[StepCode]:
        """The steps to the Navigator's position, padded to MAX_STEPS."""
        steps = self.episode.position.steps[-MAX_STEPS:] if self.episode.position else ()
        return [*map(self.code, steps), *[StepCode()] * (MAX_STEPS - len(steps))]

    def rows(self, moves: list[Move]) -> list[bytes]:
        """The `feature_names` of each move."""
        here, kept, rows = self.episode.position, self._rows, []
        for move in moves:
            if (row := kept.get(move)) is None:
                row = kept[move] = _VERBS[move.verb] + _pack_move(*self._features(move))
            trail = move.trail
            if here is None or trail is here or (move.offer and move.offer.inputs[-1:] == (here,)):
                rows.append(row + _HERE)
            else:
                rows.append(row + (_NEW_TOPIC if trail and not trail.mentions <= here.mentions else _ELSEWHERE))
        extra = self.episode.frontier.extra_rows(self.episode, moves)
        return rows if extra is None else list(map(add, rows, extra))

    def action(self, move: Move) -> Action:
        source_kind = self._kind_term(move.trail.kind) if move.trail else NOTHING
        return Action(self.step_of(move), source_kind, move.offer.place if move.offer else NOWHERE)

    def step_of(self, move: Move) -> StepCode:
        """A move without an operator of its own is known by the one that made its set."""
        offer = move.offer or (move.trail.offer if move.trail else None)
        return self.code(offer.step if offer else _NO_STEP)

    def code(self, step: Step) -> StepCode:
        if (code := self._codes.get(step)) is None:
            code = self._codes[step] = StepCode(*_numbers(*step[:3]), step.relation, self._kind_term(self._kind(step)))
        return code

    def _kind(self, step: Step) -> int:
        if step.kind != NOTHING or step.relation == NOTHING or not self.episode.rules.graph.typing:
            return step.kind
        return self.episode.frontier.likeness.end_kind(step.relation ^ (step.operator == "Having"))

    def _kind_term(self, kind: int) -> int:
        row = self.episode.query.wording.terms.type_rows.get(kind)
        return NOTHING if row is None else 2 * row

    def _of_terms(self, step: Step) -> tuple[float, float, float, float]:
        """How like the question its relation is, how much of it is named, and the same for its type."""
        if (found := self._term_features.get(step)) is None:
            wording, code = self.episode.query.wording, self.code(step)
            scores, named = wording.term_scores, wording.named_shares
            pairs = [
                (0, 0) if term == NOTHING else (2 * scores[term >> 1], named.get(term >> 1, 0)) for term in code[3:]
            ]
            found = self._term_features[step] = (*pairs[0], *pairs[1])
        return found

    def _features(self, move: Move) -> MoveFeatures:
        trail, offer, query = move.trail, move.offer, self.episode.query
        ends, other = len(trail.ends) if trail else 0, None
        if offer:
            step, size, (mentions, stems, negates) = offer.step, offer.size, self.episode.frontier.usage(offer)
            other = offer.inputs[1].anchor if len(offer.inputs) > 1 else None
        elif trail:
            step, size = trail.offer.step if trail.offer else _NO_STEP, ends
            mentions, stems, negates = trail.mentions, trail.stems, trail.negates
        else:
            step, size, mentions, stems, negates = _NO_STEP, 0, frozenset(), frozenset(), False
        anchor, widest = trail.anchor if trail else None, min(move.widest, size)
        relation_score, relation_named, kind_score, kind_named = self._of_terms(step)
        return MoveFeatures(
            size=min(log1p(size) / 2, 5),
            widest=log1p(widest) / 2,
            whole=widest == size,
            cost=log1p(max(move.quotes[0], 0)) / 3,
            empty=not (size or offer.sources) if offer else trail is not None and not ends,
            ends=log1p(ends) / 2,
            sources=log1p(offer.sources) / 3 if offer else 0,
            source_share=offer.sources / ends if offer and ends else 0,
            share_bought=(trail.share if trail else 1) * (widest / size if offer and size else 1),
            exact_set=trail is None or trail.found.exact,
            walked=isinstance(move, Continue) and move.fan.walked is not None,
            skips_topic=offer is not None and offer.skips_topic,
            relation_score=relation_score,
            relation_named=relation_named,
            kind_score=kind_score,
            kind_named=kind_named,
            term_repeated=offer is not None and trail is not None and _repeats(trail, step),
            from_topic=trail is not None and trail.offer is None,
            anchor_exact=anchor is not None and anchor.exact,
            anchor_strong=anchor is not None and anchor.strong,
            anchor_is_first=anchor is not None and anchor.mention == 0,
            other_exact=other is not None and other.exact,
            other_is_later=other is not None and anchor is not None and other.place > anchor.place,
            branch_waiting=trail is not None and trail.earlier is not None,
            topics_unused=min(len(query.topics - mentions), 3),
            mentions_unused=min(len(query.mentions - mentions), 3),
            constants_unused=len(query.required_constants - mentions),
            terms_unused=min(len(query.wording.named_stems - stems), 4) / 2,
            negation_unused=query.wording.negated and not negates,
        )


def _repeats(trail: Trail, step: Step) -> bool:
    return any(own.relation >> 1 == step.relation >> 1 and own.kind == step.kind for own in trail.steps)


@lru_cache(maxsize=1 << 10)
def _numbers(operator: str, variant: str, operand: str) -> tuple[int, int, int]:
    return (*OPERATORS, "").index(operator), VARIANTS.index(variant), OPERANDS.index(operand)


@lru_cache(maxsize=1 << 12)
def _price_features(prices: Costs) -> tuple[float, ...]:
    return (
        min(log1p(prices[0] * DEFAULT_CAPS[0] * 4) / 2, 4),
        min(log1p(prices[1] * DEFAULT_CAPS[1]), 4),
        min(log1p(prices[2] * DEFAULT_CAPS[2] * 4) / 2, 4),
    )
