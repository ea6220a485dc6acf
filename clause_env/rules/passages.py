"""The frontier over documents: opening a passage, and following the links between passages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clause_env.graph.documents import CONTAINS, MENTIONS
from clause_env.graph.store import Graph
from clause_env.linking.query import Query
from clause_env.linking.text_scores import TEXT_FEATURES
from clause_env.program import operators as op
from clause_env.program.execution import Edge
from clause_env.rules.frontier import Frontier
from clause_env.rules.moves import Move
from clause_env.rules.passage_progress import PROGRESS_FEATURES, TextProgress
from clause_env.rules.trails import MAX_HOPS, Offer, Trail

if TYPE_CHECKING:
    from clause_env.rules.episode import Episode


class PassageFrontier(Frontier):
    extra_features = (*TEXT_FEATURES, *PROGRESS_FEATURES)

    def __init__(self, graph: Graph, query: Query) -> None:
        super().__init__(graph, query)
        assert query.text_scores is not None
        self._texts, self._progress = query.text_scores, TextProgress(graph, query.text_scores)

    def additions(self, trail: Trail) -> list[Offer]:
        """A passage's sentences are one fan. Links differ by where they lead, so each is an offer of its own."""
        graph, rows, source, offers = self.graph, self._texts.rows, trail.program, []
        linked: dict[int, int] = {}
        for node in trail.ends if trail.hops < MAX_HOPS else ():
            if graph.position(node) >= 0:
                linked.update(dict.fromkeys(graph.neighbours_among(node, MENTIONS, rows), MENTIONS))
                continue
            if size := len(graph.neighbours(node, CONTAINS)):
                offers.append(Offer(op.Hop(source, CONTAINS), (trail,), size, 1, subject=node))
            linked.update(dict.fromkeys(graph.neighbours_among(node, MENTIONS ^ 1, rows), MENTIONS ^ 1))
        self.inspected += len(linked)
        anchors = {anchor.node for anchor in self.query.anchors}
        return offers + [
            Offer(op.Link(source, relation, target), (trail,), 1, 1, subject=target)
            for target, relation in linked.items()
            if graph.passage(target) not in anchors
        ]

    def ranked_edges(self, offer: Offer, width: int) -> list[Edge]:
        rows, relevance = self._texts.rows, self._texts.relevance
        return sorted(self.cutter.read(offer, width), key=lambda edge: -relevance[rows[edge[2]]])[:width]

    def relevance(self, move: Move) -> float:
        return 3.0 if move.subject is None else float(self._texts.relevance[self._texts.rows[move.subject]])

    def extra_rows(self, episode: Episode, moves: list[Move]) -> list[bytes]:
        subjects = [move.subject for move in moves]
        progress = self._progress.rows(subjects, episode.pool, episode.context.ends)
        return [self._texts.packed(subject) + row for subject, row in zip(subjects, progress, strict=True)]
