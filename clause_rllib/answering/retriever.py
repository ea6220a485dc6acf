"""Answering questions from a trained run."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from clause_env.budget import Budget, Overrides
from clause_env.data.questions import Question
from clause_env.errors import ClauseError
from clause_env.graph.store import Graph
from clause_env.readers import Reader, read_answers
from clause_env.rules.episode import Episode
from clause_rllib.answering.results import Answer, Retrieval
from clause_rllib.answering.run import Run
from clause_rllib.answering.status import Finding, Status, ample_budget, judge
from clause_rllib.policy.play import Team, play

_LOCKSTEP = 512
_MAY_BE_CUT = (Status.PARTIAL, Status.OVER_BUDGET)


class Retriever:
    """A trained run, ready for questions. It is safe to share across threads, and never loads Ray or a pickle.

    Args:
        run: A run or its folder.
        graph: Another graph to answer over, such as an updated one.
        reader: A `Reader` or a reader's name, in place of the run's.
        tokenizer: Counts the context's tokens. It defaults to the reader's.

    Every method takes `caps` and `prices`, such as `caps={"tokens": 128, "edges": None}`, on top of the run's own.
    `deadline` is in seconds, and limits the search but not the reader: the evidence selected by then is used.
    """

    def __init__(
        self,
        run: Run | str | Path,
        *,
        graph: Graph | None = None,
        reader: Reader | str | None = None,
        tokenizer: str | None = None,
    ) -> None:
        self.run = run if isinstance(run, Run) else Run(run)
        settings = self.run.settings
        self.actors, prices = self.run.load_policy()
        self.budget = Budget(settings.caps, prices)
        graph = graph or self.run.graph
        if not isinstance(graph, Graph):
            raise ClauseError(f"graph must come from load_graph or load_documents; got {graph!r}")
        if graph.has_documents == self.actors.shape.reads_relations:
            raise ClauseError("a run trained on triples cannot answer over documents, nor the other way round")
        self.task = self.run.task(graph, reader, tokenizer)
        self.rules, self.linker = self.task.rules, self.task.linker

    @property
    def reader(self) -> Reader:
        return self.task.reader

    def retrieve(
        self, question: str, *, caps: Overrides = None, prices: Overrides = None, deadline: float | None = None
    ) -> Retrieval:
        return self.retrieve_batch([question], caps=caps, prices=prices, deadline=deadline)[0]

    def answer(
        self, question: str, *, caps: Overrides = None, prices: Overrides = None, deadline: float | None = None
    ) -> Answer:
        return self.answer_batch([question], caps=caps, prices=prices, deadline=deadline)[0]

    def retrieve_batch(
        self,
        questions: Sequence[str],
        *,
        caps: Overrides = None,
        prices: Overrides = None,
        deadline: float | None = None,
    ) -> list[Retrieval]:
        findings = self.find(_questions(questions), self.budget.override(caps, prices), deadline)
        return [Retrieval.of(finding, self.linker) for finding in findings]

    def answer_batch(
        self,
        questions: Sequence[str],
        *,
        caps: Overrides = None,
        prices: Overrides = None,
        deadline: float | None = None,
    ) -> list[Answer]:
        return self.read(self.find(_questions(questions), self.budget.override(caps, prices), deadline))

    def read(self, findings: Sequence[Finding]) -> list[Answer]:
        readable = [finding for finding in findings if finding.status.has_answers]
        texts, contexts = [f.episode.query.text for f in readable], [f.context for f in readable]
        answers = iter(read_answers(self.reader, texts, contexts))
        return [Answer.from_reader(f, self.linker, next(answers) if f.status.has_answers else []) for f in findings]

    def find(self, questions: Sequence[Question], budget: Budget, deadline: float | None = None) -> list[Finding]:
        """Each question's evidence and status. Under a tight budget that takes a second search, with an ample one."""
        if deadline is not None and not deadline >= 0:
            raise ClauseError(f"the deadline is in seconds, 0 or more; got {deadline}")
        end = None if deadline is None else time.monotonic() + deadline
        episodes = self.play(questions, budget, end)
        ample = [
            e if (roomy := ample_budget(e, self.budget)) == budget else Episode(self.rules, e.query, roomy)
            for e in episodes
        ]
        self._finish([episode for episode in ample if not episode.done], end)
        findings = list(map(judge, episodes, ample))
        if self.rules.form.lists and not budget.prices.edges and not budget.prices.tokens:
            # A policy can cut a list that would have fitted, and without a price that saves nothing.
            cut = [index for index, finding in enumerate(findings) if finding.status in _MAY_BE_CUT]
            wide = [Episode(self.rules, episodes[index].query, budget) for index in cut]
            self._finish(wide, end, widest=True)
            for index, episode in zip(cut, wide, strict=True):
                if (finding := judge(episode, ample[index])).status is Status.ANSWERED:
                    findings[index] = finding
        return findings

    def play(self, questions: Sequence[Question], budget: Budget, end: float | None = None) -> list[Episode]:
        """The finished episodes themselves. `end` is on the monotonic clock."""
        episodes = self.task.episodes(questions, budget)
        self._finish(episodes, end)
        return episodes

    def _finish(self, episodes: Sequence[Episode], end: float | None, widest: bool = False) -> None:
        for first in range(0, len(episodes), _LOCKSTEP):
            batch = episodes[first : first + _LOCKSTEP]
            play(batch, Team(self.actors, batch, widest=widest), deadline=end)


def _questions(texts: Sequence[str]) -> list[Question]:
    if isinstance(texts, str):
        raise ClauseError("a batch is a list of questions; for one question, call retrieve or answer")
    return [Question(text) for text in texts]
