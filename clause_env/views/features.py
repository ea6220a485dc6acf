"""An episode as numbers. Rows are packed as float32 bytes, which are joined far more quickly than arrays are filled."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from functools import lru_cache
from math import log1p
from operator import add
from struct import Struct
from typing import NamedTuple

from clause_env.budget import DEFAULT_CAPS, Costs
from clause_env.linking.query import Wording
from clause_env.linking.terms import Terms
from clause_env.program.steps import NOTHING, OPERANDS, OPERATORS, VARIANTS, Step
from clause_env.rules import observation as named
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import Continue, Move, Verb
from clause_env.rules.trails import MAX_STEPS, Offer, Trail
from clause_env.rules.usage import Usage

# Beyond these, more room changes nothing that a policy could have learned; a lifted cap reads the same.
_PLENTY_EDGES, _PLENTY_STEPS, _PLENTY_TOKENS = 4096, 32, 16384


class StepCode(NamedTuple):
    """A step by number. Term `2 * row` is a row of the graph's terms, and `2 * row + 1` a relation's way back."""

    operator: int = len(OPERATORS)
    variant: int = 0
    operand: int = 0
    relation: int = NOTHING
    kind: int = NOTHING  # The type that it asks for or leads to.


def floats(*values: float) -> bytes:
    return array("f", values).tobytes()


def _packer(kind: type[NamedTuple]) -> Callable[..., bytes]:
    """Packs the fields of `kind`, given in their order. Building the tuple by name would double the time."""
    return Struct(f"{len(kind._fields)}f").pack


_pack_state, _pack_move, _pack_offer = map(_packer, (named.StateFeatures, named.MoveFeatures, named.OfferFeatures))
_VERBS = [floats(*(verb is other for other in Verb), False) for verb in Verb]
_WALKED = floats(*(verb is Verb.CONTINUE for verb in Verb), True)
_HERE, _NEW_TOPIC, _ELSEWHERE = (floats(*named.StandingFeatures(*flags)) for flags in ((1, 0), (0, 1), (0, 0)))
_NO_USAGE, _NO_OFFER = Usage(), floats(*named.OfferFeatures())


def feature_names(rules: Rules) -> tuple[str, ...]:
    return (*named.CHOICE_FEATURES, *rules.frontier.extra_features)


class StepCodes(dict[Step, StepCode]):
    """Works out each code when it is first asked for."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    def __missing__(self, step: Step) -> StepCode:
        code = self[step] = _code(self._terms, step)
        return code


step_codes = lru_cache(maxsize=64)(StepCodes)


@lru_cache(maxsize=1 << 10)
def _step_features(wording: Wording) -> dict[Step, bytes]:
    """Questions of one wording fill this in together."""
    return {}


def _code(terms: Terms, step: Step) -> StepCode:
    row = terms.type_rows.get(step.kind, NOTHING)
    if step.kind == NOTHING and step.relation != NOTHING:
        row = terms.end_rows[step.relation ^ (step.operator == "Having")]
    numbers = (*OPERATORS, "").index(step.operator), VARIANTS.index(step.variant), OPERANDS.index(step.operand)
    return StepCode(*numbers, step.relation, max(2 * row, NOTHING))


class Observer:
    """Watches one episode. Moves, sets and steps never change, so what is worked out for one is kept."""

    def __init__(self, episode: Episode) -> None:
        self.episode, query = episode, episode.query
        self.codes = step_codes(query.wording.terms)
        self._rows: dict[Move, bytes] = {}
        self._offers: dict[Offer, tuple[bytes, bytes]] = {}
        self._sets: dict[Trail | None, bytes] = {None: floats(*named.SetFeatures())}
        self._steps = _step_features(query.wording)
        self._usages: dict[Usage, bytes] = {}
        self._of_question = min(len(query.topics) - 1, 3), len(query.constants), min(len(query.wording.rare_words), 2)
        self._prices = _price_features(episode.budget.prices)

    def state(self) -> bytes:
        episode = self.episode
        here, (edges, steps, tokens), (edge_cap, step_cap, token_cap) = (
            episode.position,
            episode.spent,
            episode.budget.caps,
        )
        edges_left = log1p(min(edge_cap - edges, _PLENTY_EDGES)) / 2 - 2
        steps_left = log1p(min(step_cap - steps, _PLENTY_STEPS)) - 2
        tokens_left = log1p(min(token_cap - tokens, _PLENTY_TOKENS) / 8) / 2 - 2
        spent = log1p(edges) / 3, log1p(steps) / 2, log1p(tokens / 8) / 2
        depth, ends_here = (here.hops / 2, log1p(len(here.ends)) / 2) if here else (0, 0)
        unwalked_fans, trails, picks = log1p(len(episode.unwalked)), log1p(len(episode.pool)), log1p(episode.picks)
        has_context, ends_chosen = episode.picks > 0, log1p(len(episode.context.items)) / 2
        passes, turn = episode.passes / 2, len(episode.moves) / episode.rules.max_turns
        return _pack_state(
            edges_left, steps_left, tokens_left, *self._prices, *spent, depth, ends_here, unwalked_fans, trails, picks,
            has_context, ends_chosen, passes, turn, *self._of_question,
        )  # fmt: skip

    def history(self) -> list[StepCode]:
        """The steps to the Navigator's position, padded to MAX_STEPS."""
        steps = self.episode.position.steps[-MAX_STEPS:] if self.episode.position else ()
        return [*map(self.codes.__getitem__, steps), *[StepCode()] * (MAX_STEPS - len(steps))]

    def rows(self, moves: list[Move]) -> list[bytes]:
        """The `feature_names` of each move."""
        here, kept, rows = self.episode.position, self._rows, []
        for move in moves:
            row, trail = kept.get(move) or self._row(move), move.trail
            if here is None or trail is here or (move.offer and here in move.offer.inputs):
                rows.append(row + _HERE)
            else:
                rows.append(row + (_NEW_TOPIC if trail and not trail.mentions <= here.mentions else _ELSEWHERE))
        extra = self.episode.frontier.extra_rows(self.episode, moves)
        return rows if extra is None else list(map(add, rows, extra))

    def source_term(self, trail: Trail | None) -> int:
        """The type or class of the set that a move starts from."""
        if trail is None:
            return NOTHING
        terms = self.episode.query.wording.terms
        if (row := terms.type_rows.get(trail.kind)) is None:
            held = self.episode.rules.graph.relations_at(next(iter(trail.ends))) if trail.ends else ()
            row = terms.end_rows[held[0] ^ 1] if held else NOTHING
        return max(2 * row, NOTHING)

    def _row(self, move: Move) -> bytes:
        trail, offer = move.trail, move.offer
        if offer:
            size, empty = offer.size, not (offer.size or offer.sources)
            own, of_program = self._offers.get(offer) or self._of_offer(offer)
        else:
            size, empty = (len(trail.ends), not trail.ends) if trail else (0, False)
            own, of_program = _NO_OFFER, self._of_program(move.step, trail.usage if trail else _NO_USAGE)
        widest, whole, cost = min(move.widest, size), move.widest >= size, log1p(max(move.quotes[0], 0)) / 3
        share_bought = (trail.share if trail else 1) * (widest / size if offer and size else 1)
        verb = _WALKED if isinstance(move, Continue) and move.fan.walked else _VERBS[move.verb]
        sizes = _pack_move(min(log1p(size) / 2, 5), log1p(widest) / 2, whole, move.exceeds, cost, empty, share_bought)
        row = self._rows[move] = b"".join((verb, sizes, own, self._sets.get(trail) or self._of_set(trail), of_program))
        return row

    def _of_offer(self, offer: Offer) -> tuple[bytes, bytes]:
        trail, other = offer.trail, offer.inputs[1].anchor if len(offer.inputs) > 1 else None
        sources, source_share = log1p(offer.sources) / 3, offer.sources / len(trail.ends) if trail and trail.ends else 0
        repeated = trail is not None and bool(trail.steps) and _repeats(trail, offer.step)
        of_other = (False, False, False)
        if other and trail:
            of_other = other.exact, other.strong, trail.anchor is not None and other.place > trail.anchor.place
        own = _pack_offer(log1p(offer.spares) / 2, sources, source_share, offer.skips_topic, repeated, *of_other)
        found = self._offers[offer] = own, self._of_program(offer.step, self.episode.frontier.usage(offer))
        return found

    def _of_set(self, trail: Trail | None) -> bytes:
        assert trail is not None
        anchor = trail.anchor
        features = named.SetFeatures(
            ends=log1p(len(trail.ends)) / 2,
            exact_set=trail.found.exact,
            from_topic=trail.offer is None,
            anchor_exact=anchor is not None and anchor.exact,
            anchor_strong=anchor is not None and anchor.strong,
            anchor_is_first=anchor is not None and anchor.mention == 0,
            branch_waiting=trail.earlier is not None,
        )
        packed = self._sets[trail] = floats(*features)
        return packed

    def _of_program(self, step: Step, usage: Usage) -> bytes:
        return (self._steps.get(step) or self._of_step(step)) + (self._usages.get(usage) or self._of_usage(usage))

    def _of_step(self, step: Step) -> bytes:
        wording, (*_, relation, kind) = self.episode.query.wording, self.codes[step]
        scores, shares = wording.term_scores, wording.named_shares
        features = named.TermFeatures(
            relation_score=2 * scores[relation >> 1] if relation != NOTHING else 0,
            relation_named=shares.get(relation >> 1, 0),
            holder_share=wording.terms.holder_shares[relation] if relation != NOTHING else 1,
            kind_score=2 * scores[kind >> 1] if kind != NOTHING else 0,
            kind_named=shares.get(kind >> 1, 0),
        )
        packed = self._steps[step] = floats(*features)
        return packed

    def _of_usage(self, usage: Usage) -> bytes:
        unused = usage.unused(self.episode.query)
        features = named.UnusedFeatures(
            topics_unused=min(len(unused.topics), 3),
            mentions_unused=min(len(unused.mentions), 3),
            constants_unused=len(unused.constants),
            terms_unused=min(len(unused.stems), 4) / 2,
            negation_unused=unused.negation,
        )
        packed = self._usages[usage] = floats(*features)
        return packed


def _repeats(trail: Trail, step: Step) -> bool:
    return any(own.relation >> 1 == step.relation >> 1 and own.kind == step.kind for own in trail.steps)


@lru_cache(maxsize=1 << 12)
def _price_features(prices: Costs) -> tuple[float, ...]:
    return (
        min(log1p(prices[0] * DEFAULT_CAPS[0] * 4) / 2, 4),
        min(log1p(prices[1] * DEFAULT_CAPS[1]), 4),
        min(log1p(prices[2] * DEFAULT_CAPS[2] * 4) / 2, 4),
    )
