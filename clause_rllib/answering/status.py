"""How far a search's result can be trusted, and what would make it whole."""

from __future__ import annotations

import math
from enum import StrEnum
from typing import NamedTuple

from clause_env.budget import COST_NAMES, DEFAULT_CAPS, Budget, Costs
from clause_env.rules.context import Context
from clause_env.rules.episode import Episode
from clause_env.rules.frontier import MAX_FAN

_HEADROOM = 1.5  # A policy hedges under a cap that is only just enough.
_TOKEN_MARGIN = 1.1  # The names that were cut may be longer than those shown.


class Status(StrEnum):
    ANSWERED = "answered"
    PARTIAL = "partial"
    UNKNOWN_NAME = "unknown_name"
    OVER_BUDGET = "over_budget"
    UNSURE = "unsure"

    @property
    def has_answers(self) -> bool:
        return self in (Status.ANSWERED, Status.PARTIAL)


class Finding(NamedTuple):
    episode: Episode
    context: Context  # What a reader may see: the episode's, unless it would mislead.
    status: Status
    message: str = ""
    nearest: tuple[str, ...] = ()


def ample_budget(episode: Episode, usual: Budget) -> Budget:
    """The episode's budget, without what could have changed its answer. `usual` is the run's own."""
    budget = episode.budget
    caps = Costs(*map(max, budget.caps, usual.caps, DEFAULT_CAPS))
    if episode.context.items and not episode.rules.lists:
        # No number of sentences or checks is the whole, so the run's own prices set the standard.
        return Budget(caps, Costs(*map(min, budget.prices, usual.prices)))
    return Budget(caps)


def unknown_name(episode: Episode, nearest: list[str]) -> Finding:
    names = " or ".join(f'"{name}"' for name in episode.query.unknown)
    hint = f" Nearest: {'; '.join(nearest)}." if nearest else ""
    return Finding(episode, episode.context, Status.UNKNOWN_NAME, f"The graph has no {names}.{hint}", tuple(nearest))


def judge(episode: Episode, ample: Episode) -> Finding:
    """`ample` is the same question under `ample_budget`. It may be `episode` itself.

    A policy that is short of budget may stop early or take a cheaper, wrong path. Only the comparison shows that.
    """
    context = episode.context
    if episode.timed_out or ample.timed_out:
        status = Status.PARTIAL if context.items else Status.OVER_BUDGET
        return Finding(episode, context, status, "The deadline came before the search was over.")
    if not context.items:
        return _over_budget(episode, ample) if _has_answer(ample) else _unsure(episode)
    if episode.rules.lists:
        return _judge_list(episode, ample)
    if ample.context.item_set <= context.item_set or not _limits(episode, ample):
        return Finding(episode, context, Status.ANSWERED)
    return Finding(episode, context, Status.PARTIAL, f"There is more evidence. {_remedy(episode, ample)}")


def _judge_list(episode: Episode, ample: Episode) -> Finding:
    if not _has_answer(ample):
        return _unsure(episode)
    context, whole = episode.context, ample.whole_list()
    # Two lists that are both too long to read are taken to be the same.
    on_the_list = episode.whole_list().ends is None if whole.ends is None else context.answer_ends <= whole.ends
    if not on_the_list or not context.answer_ends:
        return _over_budget(episode, ample)
    if len(context.answer_ends) == whole.total:
        return Finding(episode, context, Status.ANSWERED)
    if context.total != whole.total:
        context = episode.rules.empty_context().fitted(list(context.items), episode.budget.caps.tokens, whole.total)
    if not context.answer_ends:
        return _over_budget(episode, ample)
    shown = len(context.answer_ends)
    tally = f"{shown:,} of {whole.total:,}" if whole.total < math.inf else f"{shown:,} shown; there may be more"
    return Finding(episode, context, Status.PARTIAL, f"{tally}. {_remedy(episode, ample)}")


def _has_answer(episode: Episode) -> bool:
    return bool(episode.context.answer_ends if episode.rules.lists else episode.context.items)


def _unsure(episode: Episode) -> Finding:
    if not episode.query.anchors:
        message = "The question names nothing that is in the graph."
    else:
        message = "Nothing that the graph holds on the question's topics fits what is asked."
    # A finding that an edge is absent is no answer, but a reader can use it.
    context = episode.rules.empty_context() if episode.context.answer_ends else episode.context
    return Finding(episode, context, Status.UNSURE, message)


def _over_budget(episode: Episode, ample: Episode) -> Finding:
    message = f"No answer fits the budget. {_remedy(episode, ample)}"
    return Finding(episode, episode.rules.empty_context(), Status.OVER_BUDGET, message)


def _needs(ample: Episode) -> Costs:
    """What the whole answer would cost."""
    costs, shown = ample.costs, len(ample.context.answer_ends)
    if not ample.rules.lists or (whole := ample.whole_list()).total == shown:
        return costs
    return Costs(max(whole.edges, costs.edges), costs.steps, _TOKEN_MARGIN * costs.tokens * whole.total / shown)


def _limits(episode: Episode, ample: Episode) -> list[str]:
    """The changes to the budget that the whole answer calls for."""
    budget, needs = episode.budget, _needs(ample)

    def raised(name: str, cap: float, need: float) -> str:
        return f"raise the cap on {name} from {cap:,}" + (
            f" to about {math.ceil(_HEADROOM * need):,}" if need < math.inf else ""
        )

    caps = [raised(*row) for row in zip(COST_NAMES, budget.caps, needs, strict=True) if row[1] < row[2]]
    dearer = zip(COST_NAMES, budget.prices, ample.budget.prices, strict=True)
    return caps + [f"lower the price of {name} from {price:g}" for name, price, usual in dearer if price > usual]


def _remedy(episode: Episode, ample: Episode) -> str:
    changes = _limits(episode, ample)
    if not changes and len(ample.context.items) > len(episode.context.items):
        # A policy also holds back under a cap that would have been just enough.
        tighter = zip(COST_NAMES, episode.budget.caps, ample.budget.caps, strict=True)
        changes = [f"raise the cap on {name} from {cap:,} to {usual:,}" for name, cap, usual in tighter if cap < usual]
    sentences = [", and ".join(changes).capitalize() + "."] if changes else []
    if any(fan.offer.size > MAX_FAN for trail in ample.pool if (fan := trail.fan)):
        sentences.append(f"One hop takes at most {MAX_FAN:,} edges.")
    return " ".join(sentences) or "The policy stopped early; lifting the caps may give the rest."
