"""A LangChain retriever."""

from __future__ import annotations

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from clause_rllib.answering.retriever import Retriever
from clause_rllib.integrations.common import documents_of


class ClauseRetriever(BaseRetriever):
    """`ClauseRetriever(retriever=Retriever("runs/world"), caps={"tokens": 128}).invoke(question)`"""

    retriever: Retriever
    caps: dict[str, float | None] | None = None
    prices: dict[str, float | None] | None = None
    deadline: float | None = None
    keep_empty: bool = False

    def _get_relevant_documents(self, query: str, *, run_manager: Any) -> list[Document]:
        found = self.retriever.retrieve(query, caps=self.caps, prices=self.prices, deadline=self.deadline)
        return [Document(text, metadata=metadata) for text, metadata in documents_of(found, self.keep_empty)]
