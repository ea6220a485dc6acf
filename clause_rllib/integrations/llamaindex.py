"""A LlamaIndex retriever."""

from __future__ import annotations

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from clause_env.budget import Overrides
from clause_rllib.answering.retriever import Retriever
from clause_rllib.integrations.common import documents_of


class ClauseRetriever(BaseRetriever):
    """`ClauseRetriever(Retriever("runs/world"), caps={"tokens": 128}).retrieve(question)`"""

    def __init__(
        self,
        retriever: Retriever,
        caps: Overrides = None,
        prices: Overrides = None,
        deadline: float | None = None,
        keep_empty: bool = False,
    ) -> None:
        super().__init__()
        self._retriever, self._caps, self._prices, self._deadline = retriever, caps, prices, deadline
        self._keep_empty = keep_empty

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = self._retriever.retrieve(
            query_bundle.query_str, caps=self._caps, prices=self._prices, deadline=self._deadline
        )
        # LlamaIndex would otherwise add the metadata to the prompt, past the token cap.
        nodes = (
            TextNode(
                text=text, metadata=about, excluded_llm_metadata_keys=[*about], excluded_embed_metadata_keys=[*about]
            )
            for text, about in documents_of(found, self._keep_empty)
        )
        return [NodeWithScore(node=node, score=1.0) for node in nodes]
