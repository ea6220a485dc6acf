"""The warm start: imitating a teacher before any reinforcement learning."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
import torch

from clause_env.budget import Budget
from clause_env.progress import progress_bar
from clause_env.ragged import starts_of
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.cuts import CUTS, ILLEGAL, cut_widths
from clause_env.rules.episode import Episode
from clause_env.rules.passages import PassageFrontier
from clause_env.views.turns import Turns
from clause_rllib.learning.plans import find_plans
from clause_rllib.learning.teachers import ClaimTeacher, ProgramTeacher, SentenceTeacher, Teacher
from clause_rllib.learning.workload import Workload, varied_budget
from clause_rllib.policy.actors import require_finite
from clause_rllib.policy.losses import ActorCritic, imitation_loss
from clause_rllib.policy.play import collector_paused, play
from clause_rllib.policy.rollouts import Recorder, Rollout
from clause_rllib.settings import Settings

_LEARNING_RATE, _WEIGHT_DECAY, _NOISE = 4e-3, 0.05, 0.25
_EPISODES_PER_STEP = 32
_SLIP_CHANCE = 0.03  # Random actions, which show the agents how to recover from their own.
_OTHER_CUTS = 0.2  # Probability left on other cuts, so that reinforcement learning still tries them.


def warm_start(network: ActorCritic, workload: Workload, settings: Settings, deadline: float) -> None:
    """Train `network` in place. If `deadline`, on the monotonic clock, comes first, the schedule is shortened to it."""
    random = np.random.default_rng(settings.seed)
    lessons = demonstrate(workload, settings, random)
    if lessons is None:
        return
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    steps = settings.warm_start_epochs * max(1, round(np.count_nonzero(lessons.lengths) / _EPISODES_PER_STEP))
    parts = (part for _ in range(settings.warm_start_epochs) for part in lessons.split(_EPISODES_PER_STEP, random))
    began = time.monotonic()
    for step, part in enumerate(progress_bar("warm start", parts, total=steps)):
        done = progress(step, steps, time.monotonic() - began, deadline - began)
        if done >= 1:
            break
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 20, 1 - done)
        batch = workload.minibatch(part, settings.targets, network.actors.device)
        optimiser.zero_grad()
        policy, values = network(batch, _NOISE)
        imitation_loss(policy, values, batch).backward()
        require_finite(torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0))
        optimiser.step()


def progress(step: int, steps: int | None, seconds: float, allowed: float) -> float:
    """From 0 to 1. The clock only counts once it runs well ahead, so that a run with time to spare is repeatable."""
    by_clock = seconds / allowed if allowed > 0 else 1.0
    if steps is None:
        return by_clock
    return max(step / steps if steps else 1.0, 1.25 * by_clock - 0.25)


def demonstrate(workload: Workload, settings: Settings, random: np.random.Generator) -> Rollout | None:
    """The teachers' episodes, under the same mix of budgets as training."""
    order = [q for q in random.permutation(len(workload.queries)).tolist() if workload.plans.get(q, True)]
    teachers = _teachers(workload, order[: settings.warm_start])
    return _play_teachers(teachers, workload, settings, random) if teachers else None


@collector_paused()
def _play_teachers(
    teachers: dict[int, Teacher], workload: Workload, settings: Settings, random: np.random.Generator
) -> Rollout | None:
    questions = np.resize(list(teachers), min(settings.warm_start, 8 * len(teachers)))
    default = Budget(settings.caps)
    budgets = [
        varied_budget(default, random) if random.random() < settings.varied_share else default for _ in questions
    ]
    episodes, recorder = workload.episodes(questions, budgets), Recorder()

    def decide(live: np.ndarray, turns: Turns) -> tuple[np.ndarray, np.ndarray]:
        advice, actions = np.zeros_like(turns.quotes), []
        for index, start in zip(live.tolist(), starts_of(turns.counts).tolist(), strict=True):
            episode = episodes[index]
            actions.append(_advise(teachers[questions[index]], episode, advice[start:], random))
        recorder.advice.append(advice)
        return np.array(actions), np.zeros(len(live), np.float32)

    play(episodes, decide, recorder)
    return recorder.finish(episodes, questions, workload.rewards(questions, episodes))


def _teachers(workload: Workload, questions: Sequence[int]) -> dict[int, Teacher]:
    """A teacher for each question whose evidence is within reach, or that should be left unanswered."""
    graph, golds = workload.rules.graph, workload.golds
    if workload.rules.frontier is ClaimFrontier:
        return {q: ClaimTeacher(graph, workload.queries[q], golds[q]) for q in questions}
    if workload.rules.frontier is PassageFrontier:
        found = {q: SentenceTeacher(graph, workload.queries[q], golds[q]) for q in questions}
        return {q: teacher for q, teacher in found.items() if teacher.sentences or not golds[q].answers}
    unanswerable = {q for q in questions if not golds[q].answers and not golds[q].steps and q not in workload.plans}
    plans = find_plans(workload, [q for q in questions if q not in workload.plans and q not in unanswerable])
    known = {**plans, **workload.plans}
    return {q: ProgramTeacher(graph, known.get(q, ())) for q in questions if known.get(q) or q in unanswerable}


def _advise(teacher: Teacher, episode: Episode, advice: np.ndarray, random: np.random.Generator) -> int:
    """Write the teacher's advice into the first rows of `advice`, and return the action to play."""
    actions = []
    for index in teacher.accepts(episode) or [0]:
        choice = episode.choices[index]
        legal = [cut for cut, quote in enumerate(choice.quotes) if quote != ILLEGAL]
        widths, wanted = cut_widths(choice.widest), teacher.width(episode, choice)
        best = max((cut for cut in legal if widths[cut] <= wanted), key=widths.__getitem__, default=0)
        advice[index, legal] = _OTHER_CUTS / len(legal)
        advice[index, best] += 1 - _OTHER_CUTS
        actions.append(index * CUTS + (best if random.random() > _OTHER_CUTS else legal[random.integers(len(legal))]))
    if random.random() < _SLIP_CHANCE:
        return int(random.integers(len(episode.choices))) * CUTS
    return actions[random.integers(len(actions))]
