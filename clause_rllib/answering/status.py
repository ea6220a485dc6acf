"""How far a search's result can be trusted, and what would make it whole."""

from __future__ import annotations

import math
from enum import StrEnum
from typing import NamedTuple

from clause_env.budget import COST_NAMES, DEFAULT_CAPS, Budget, Costs
from clause_env.linking.query import Anchor
from clause_env.rules.context import Context
from clause_env.rules.episode import Episode
from clause_env.rules.frontier import MAX_FAN
from clause_env.rules.trails import Trail

_HEADROOM = 1.5  # A policy hedges under a cap that is only just enough.
_TOKEN_MARGIN = 1.1  # The names that were cut may be longer than those shown.


class Status(StrEnum):
    ANSWERED = "answered"
    PARTIAL = "partial"
    EMPTY = "empty"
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
    unknown: tuple[str, ...] = ()


def ample_budget(episode: Episode, usual: Budget) -> Budget:
    """The episode's budget, without what could have changed its answer. `usual` is the run's own."""
    budget = episode.budget
    caps = Costs(*map(max, budget.caps, usual.caps, DEFAULT_CAPS))
    frontier = episode.frontier
    hops = (group.size for start in frontier.starts for group in frontier.groups(start))
    if episode.rules.form.lists and not episode.context.text and any(size > caps.edges for size in hops):
        # It may have given up on a hop that even these caps would cut.
        return Budget(Costs(math.inf, caps.steps, math.inf))
    if episode.context.text and not episode.rules.form.lists:
        # No number of sentences or checks is the whole, so the run's own prices set the standard.
        return Budget(caps, Costs(*map(min, budget.prices, usual.prices)))
    return Budget(caps)


def judge(episode: Episode, ample: Episode) -> Finding:
    """`ample` is the same question under `ample_budget`. It may be `episode` itself.

    A policy that is short of budget may stop early or take a cheaper, wrong path. Only the comparison shows that.
    """
    context, query = episode.context, episode.query
    if unknown := query.unknown or (() if query.anchors or ample.context.text else query.wording.rare_words):
        names = " or ".join(f'"{name}"' for name in unknown)
        return _without_evidence(episode, Status.UNKNOWN_NAME, f"The graph has no {names}.")._replace(unknown=unknown)
    if episode.timed_out or ample.timed_out:
        message = "The deadline came before the search was over."
        usable = context.items and context.exact and not _unused(episode)
        return (
            Finding(episode, context, Status.PARTIAL, message)
            if usable
            else _without_evidence(episode, Status.OVER_BUDGET, message)
        )
    if not ample.context.text and (episode.rules.form.lists or not context.text):
        return _without_evidence(episode, Status.UNSURE, "Nothing that the graph holds seems to fit what is asked.")
    if unused := _unused(ample):
        return _without_evidence(episode, Status.UNSURE, f"The likeliest reading leaves out {' and '.join(unused)}.")
    if not context.text or _unused(episode) or not context.exact or not ample.context.exact:
        return _over_budget(episode, ample)
    if not episode.rules.form.lists:
        if ample.context.item_set <= context.item_set or not _limits(episode, ample):
            return Finding(episode, context, Status.ANSWERED)
        return Finding(episode, context, Status.PARTIAL, f"There is more evidence. {_remedy(episode, ample)}")
    if context.answer_ends and ample.context.answer_ends:
        return _judge_list(episode, ample)
    if context.path_ends() != ample.context.path_ends():
        return _over_budget(episode, ample)
    if not context.path_ends():
        return Finding(episode, context, Status.EMPTY, "Nothing in the graph matches.")
    return Finding(episode, context, Status.ANSWERED)


def _judge_list(episode: Episode, ample: Episode) -> Finding:
    context, whole = episode.context, ample.whole_list()
    # Two lists that are both too long to read are taken to be the same.
    if not (episode.whole_list().ends is None if whole.ends is None else context.answer_ends <= whole.ends):
        return _over_budget(episode, ample)
    if len(context.answer_ends) == whole.total:
        return Finding(episode, context, Status.ANSWERED)
    if context.total != whole.total:
        empty = episode.rules.empty_context().headed(context.heading, exact=True)
        context = empty.fitted(list(context.items), episode.budget.caps.tokens, whole.total)
    if not (shown := len(context.answer_ends)):
        return _over_budget(episode, ample)
    tally = f"{shown:,} of {whole.total:,}" if whole.total < math.inf else f"{shown:,} shown; there may be more"
    return Finding(episode, context, Status.PARTIAL, f"{tally}. {_remedy(episode, ample)}")


def _unused(episode: Episode) -> list[str]:
    """The topics, constants and negation that the selected program ignores."""
    query, trail = episode.query, episode.selected
    if trail is None:
        return []
    unused = trail.usage.unused(query)
    topics = {a.mention: a for a in reversed(query.anchors) if a.mention in unused.topics}
    return [
        *(f'"{episode.rules.graph.name(a.node)}"' for a in topics.values() if not _is_implied(episode, trail, a)),
        *(f'"{constant.text}"' for constant in query.constants if constant.mention in unused.constants),
        *["the negation"] * unused.negation,
    ]


def _is_implied(episode: Episode, trail: Trail, topic: Anchor) -> bool:
    """Whether all that the program starts from lies within the topic, as it does in a graph's only country."""
    graph = episode.rules.graph
    while trail.offer and trail.offer.trail:
        trail = trail.offer.trail
    if trail.anchor or episode.query.wording.negated:
        return False
    within = set(topic.nodes)
    for _ in range(2):
        inward = (graph.neighbours(node, r)[:MAX_FAN] for node in within for r in graph.relations_at(node) if r & 1)
        within = within.union(*inward)
    return trail.ends.keys() <= within


def _without_evidence(episode: Episode, status: Status, message: str) -> Finding:
    return Finding(episode, episode.rules.empty_context(), status, message)


def _over_budget(episode: Episode, ample: Episode) -> Finding:
    return _without_evidence(episode, Status.OVER_BUDGET, f"No answer fits the budget. {_remedy(episode, ample)}")


def _needs(ample: Episode) -> Costs:
    """What the whole answer would cost."""
    costs, shown = ample.costs, len(ample.context.answer_ends)
    if not ample.selected:
        return costs
    whole = ample.whole_list()
    growth = whole.total / shown if shown and ample.context.exact else 1
    edges = max(whole.edges, costs.edges * (growth if ample.context.heading else 1))
    return Costs(edges, costs.steps, costs.tokens * (_TOKEN_MARGIN * growth if growth > 1 else 1))


def _limits(episode: Episode, ample: Episode) -> list[str]:
    """The changes to the budget that the whole answer calls for."""
    budget, needs = episode.budget, _needs(ample)

    def raised(name: str, cap: float, need: float) -> str:
        enough = f" to about {math.ceil(_HEADROOM * need):,}" if need < math.inf else ""
        return f"raise the cap on {name} from {cap:,}{enough}"

    caps = [raised(*row) for row in zip(COST_NAMES, budget.caps, needs, strict=True) if row[1] < row[2]]
    dearer = zip(COST_NAMES, budget.prices, ample.budget.prices, strict=True)
    return caps + [f"lower the price of {name} from {price:g}" for name, price, usual in dearer if price > usual]


def _remedy(episode: Episode, ample: Episode) -> str:
    changes = _limits(episode, ample)
    if not changes and ample.context.text != episode.context.text:
        # A policy also holds back under a cap that would have been just enough.
        tighter = zip(COST_NAMES, episode.budget.caps, ample.budget.caps, strict=True)
        changes = [f"raise the cap on {name} from {cap:,} to {usual:,}" for name, cap, usual in tighter if cap < usual]
    sentences = [", and ".join(changes).capitalize() + "."] if changes else []
    if any(fan.offer.size > MAX_FAN for fan in ample.fans):
        sentences.append(f"One hop takes at most {MAX_FAN:,} edges.")
    return " ".join(sentences) or "The policy stopped early; lifting the caps may give the rest."
