"""What both frameworks get for a question."""

from __future__ import annotations

from typing import Any

from clause_rllib.answering.results import Retrieval


def documents_of(retrieval: Retrieval, keep_empty: bool) -> list[tuple[str, dict[str, Any]]]:
    """The context as one text with its metadata, so that the token cap holds for it.

    Without evidence there is no document, unless `keep_empty` asks for an empty one to carry the status.
    """
    evidence = [piece.as_dict() for piece in retrieval.evidence]
    metadata = {**retrieval.verdict(), **retrieval.costs._asdict(), "evidence": evidence}
    return [(retrieval.context, metadata)] if retrieval.context or keep_empty else []
