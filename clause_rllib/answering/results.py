"""What a question returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from clause_env.answers.metrics import normalise
from clause_env.budget import Costs
from clause_env.linking.linker import Linker
from clause_env.program.plan import plan
from clause_env.readers import CutAnswers
from clause_env.rules.context import Evidence
from clause_env.rules.trace import Decision, decisions
from clause_rllib.answering.status import Finding, Status

NO_EVIDENCE = "no evidence found"


@dataclass(frozen=True)
class Retrieval:
    question: str
    context: str  # Exactly what a reader gets. Empty if no evidence was found.
    evidence: list[Evidence]
    costs: Costs
    trace: list[Decision]
    truncated: bool  # A cap, a price, the deadline or the limit on turns cut it short.
    status: Status
    message: str  # For any status but `answered`, the cause and what would help.
    total: int | None  # The length of a cut list, if it is known.
    nearest: list[str]  # For `unknown_name`, similar names that the graph has.
    topics: list[str]  # What the question's names were taken for.
    plan: str  # The program in words.

    @classmethod
    def of(cls, finding: Finding, linker: Linker) -> Retrieval:
        episode, context, status, message, unknown = finding
        graph, nearest = linker.graph, linker.similar_names(unknown)
        topics = (
            anchor
            for anchor in episode.query.anchors
            if anchor.strong and (anchor.exact or episode.rules.form.selects_paths)
        )
        cut = len(context.answer_ends) < context.total < math.inf
        return cls(
            question=episode.query.text,
            context=context.text,
            evidence=context.evidence(),
            costs=episode.costs._replace(tokens=context.tokens),
            trace=decisions(episode),
            truncated=episode.truncated or status is Status.PARTIAL,
            status=status,
            message=message + f" Nearest: {'; '.join(nearest)}." * bool(nearest),
            total=int(context.total) if cut else None,
            nearest=nearest,
            topics=list(dict.fromkeys(graph.name(node) for anchor in topics for node in anchor.nodes)),
            plan=plan(graph, episode.program) if episode.program else "",
        )

    def verdict(self) -> dict[str, Any]:
        """The status and what goes with it, as plain data."""
        names = ("message", "total", "nearest", "topics", "plan")
        return {"status": self.status.value} | {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Answer(Retrieval):
    answers: list[str]  # Best first. Only `answered` and `partial` have any.

    @classmethod
    def from_reader(cls, finding: Finding, linker: Linker, answers: list[str]) -> Answer:
        if isinstance(answers, CutAnswers):
            message = f"{finding.message} The reader's reply was cut off.".strip()
            finding = finding._replace(status=Status.PARTIAL if answers else Status.UNSURE, message=message)
        elif finding.status.has_answers and not answers:
            finding = finding._replace(status=Status.UNSURE, message="The reader found no answer in the evidence.")
        elif finding.episode.rules.form.lists and _leaves_some_out(answers, listed := finding.context.path_ends()):
            message = (
                f"The reader gave {len(answers):,} of the {len(listed):,} names in the evidence. {finding.message}"
            )
            finding = finding._replace(status=Status.PARTIAL, message=message.strip())
        return cls(**vars(Retrieval.of(finding, linker)), answers=list(answers))

    @property
    def headline(self) -> str:
        return "; ".join(self.answers) or ("none" if self.context else NO_EVIDENCE)

    def as_dict(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "answers": self.answers,
            **self.verdict(),
            "context": self.context,
            "evidence": [piece.as_dict() for piece in self.evidence],
            "costs": self.costs._asdict(),
            "trace": [decision._asdict() for decision in self.trace],
        }


def _leaves_some_out(answers: list[str], listed: list[str]) -> bool:
    return 0 < len(answers) < len(listed) and set(map(normalise, answers)) < set(map(normalise, listed))
