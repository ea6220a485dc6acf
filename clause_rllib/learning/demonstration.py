"""The teachers' episodes, under the same mix of budgets as training."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice

import numpy as np

from clause_env.budget import Budget
from clause_env.progress import progress_bar
from clause_env.ragged import starts_of
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.cuts import CUTS, ILLEGAL, cut_widths
from clause_env.rules.episode import Episode
from clause_env.rules.passages import PassageFrontier
from clause_env.spreading import Spread, in_parts, in_turn
from clause_env.views.turns import Turns
from clause_rllib.learning.plans import find_plans
from clause_rllib.learning.teachers import ClaimTeacher, ProgramTeacher, SentenceTeacher, Teacher
from clause_rllib.learning.workload import Workload, varied_budget
from clause_rllib.policy.play import collector_paused, play
from clause_rllib.policy.rollouts import Recorder, Rollout
from clause_rllib.settings import Settings

_SLIP_CHANCE = 0.03  # Random actions, which show the agents how to recover from their own.
_OTHER_CUTS = 0.2  # Probability left on other cuts, so that reinforcement learning still tries them.
_MAX_REPEATS, _PLAYED_TOGETHER = 8, 512

Lesson = tuple[int, Teacher]  # With its question.


def demonstrate(workload: Workload, settings: Settings, spread: Spread = in_turn) -> Rollout | None:
    order = np.random.default_rng(settings.seed).permutation(len(workload.queries)).tolist()
    teachers = _teachers(workload, [q for q in order if workload.plans.get(q, True)][: settings.warm_start], spread)
    lessons = list(islice(cycle(teachers.items()), min(settings.warm_start, _MAX_REPEATS * len(teachers))))
    parts = list(enumerate(in_parts(lessons, _PLAYED_TOGETHER)))
    played = progress_bar("demonstrating", spread(partial(play_lessons, settings), workload, parts), total=len(parts))
    return Rollout.joined(rollouts) if (rollouts := list(filter(None, played))) else None


@collector_paused()
def play_lessons(settings: Settings, workload: Workload, part: tuple[int, Sequence[Lesson]]) -> Rollout | None:
    """`part` begins with its number, which seeds it."""
    number, lessons = part
    random, default = np.random.default_rng([settings.seed, number]), Budget(settings.caps)
    questions = np.array([question for question, _ in lessons])
    budgets = [varied_budget(default, random) if random.random() < settings.varied_share else default for _ in lessons]
    episodes, recorder = workload.episodes(questions, budgets), Recorder()

    def decide(live: np.ndarray, turns: Turns) -> tuple[np.ndarray, np.ndarray]:
        advice, actions = np.zeros_like(turns.quotes), []
        for index, start in zip(live.tolist(), starts_of(turns.counts).tolist(), strict=True):
            actions.append(_advise(lessons[index][1], episodes[index], advice[start:], random))
        recorder.advice.append(advice)
        return np.array(actions), np.zeros(len(live), np.float32)

    play(episodes, decide, recorder)
    return recorder.finish(episodes, questions, workload.rewards(questions, episodes))


def _teachers(workload: Workload, questions: Sequence[int], spread: Spread) -> dict[int, Teacher]:
    """A teacher for each question whose evidence is within reach, or that should be left unanswered."""
    graph, golds = workload.rules.graph, workload.golds
    if workload.rules.frontier is ClaimFrontier:
        return {q: ClaimTeacher(golds[q]) for q in questions}
    if workload.rules.frontier is PassageFrontier:
        found = {q: SentenceTeacher(graph, workload.queries[q], golds[q]) for q in questions}
        return {q: teacher for q, teacher in found.items() if teacher.sentences or not golds[q].answers}
    unanswerable = {q for q in questions if not golds[q].answers and not golds[q].steps and q not in workload.plans}
    plans = find_plans(workload, [q for q in questions if q not in workload.plans and q not in unanswerable], spread)
    known = {**plans, **workload.plans}
    return {q: ProgramTeacher(known.get(q, ())) for q in questions if known.get(q) or q in unanswerable}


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
