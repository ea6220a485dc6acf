"""The one place where a graph, its linker, the tokenizer, the reader and the reward are put together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from clause_env.answers.forms import ENTITIES, SPANS, VERDICTS
from clause_env.budget import Budget
from clause_env.data.questions import Example, Gold, Question
from clause_env.graph.store import Graph
from clause_env.linking.linker import Linker
from clause_env.linking.passages import node_vectors
from clause_env.readers import VERDICT_PREFIX, Reader, get_reader, read_answers
from clause_env.rewards import ReaderReward, Reward, check_reward, get_reward
from clause_env.rules.claims import ClaimFrontier
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.frontier import Frontier
from clause_env.rules.operators import OperatorFrontier
from clause_env.rules.passages import PassageFrontier
from clause_env.spreading import Spread
from clause_env.text.encoder import DEFAULT_ENCODER, Encoder, get_encoder
from clause_env.text.tokenizer import DEFAULT_TOKENIZER, get_token_counter

VERDICT = "verdict"


@lru_cache(maxsize=4)
def _shared_linker(graph: Graph, encoder: Encoder) -> Linker:
    return Linker(graph, encoder)


class Task:
    """Questions over one graph.

    Args:
        reader: A `Reader` or its name. "verdict" is trained on `claims` when it is first needed.
        tokenizer: Counts the context's tokens. It defaults to the reader's.
        reward: "evidence", "em", "f1" or a function; see `clause_env.rewards`.
        claims: If the texts are claims to verify, the labelled ones. It may be empty if `reader` needs no training.
        operators: False leaves the paper's moves alone.
        limits: `max_turns` and `min_picks`, for `Rules`.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: str = DEFAULT_ENCODER,
        reader: Reader | str = "path",
        tokenizer: str | None = None,
        reward: Reward | str = "evidence",
        claims: Sequence[Example] | None = None,
        operators: bool = True,
        **limits: int,
    ) -> None:
        if isinstance(reward, str):
            check_reward(reward)
        self.graph, self._reader, self._reward, self._claims = graph, reader, reward, claims
        self.encoder = get_encoder(encoder)
        frontier: type[Frontier] = OperatorFrontier if operators else Frontier
        form = ENTITIES
        if claims is not None:
            frontier, form = ClaimFrontier, VERDICTS
        elif graph.has_documents:
            frontier, form = PassageFrontier, SPANS
        counter = get_token_counter(tokenizer or (DEFAULT_TOKENIZER if reader == VERDICT else self.reader.tokenizer))
        self.rules = Rules(graph, counter, frontier, form, **limits)

    def __getstate__(self) -> dict[str, Any]:
        # A reader that has a name is loaded again by it.
        return {name: value for name, value in vars(self).items() if name != "reader"}

    def embed_graph(self, spread: Spread) -> None:
        """The slow part of making the linker, which would otherwise do it alone."""
        if self.graph.has_documents:
            node_vectors(self.graph, self.encoder, spread)

    @cached_property
    def linker(self) -> Linker:
        return _shared_linker(self.graph, self.encoder)

    @cached_property
    def reader_name(self) -> str | None:
        """As `get_reader` knows it. None if the reader was given as an object."""
        if self._reader == VERDICT:
            from clause_env.readers.verdict_training import trained_verdict_reader

            return f"{VERDICT_PREFIX}{trained_verdict_reader(self.linker, self._claims or ())}"
        return self._reader if isinstance(self._reader, str) else None

    @cached_property
    def reader(self) -> Reader:
        return self._reader if isinstance(self._reader, Reader) else get_reader(str(self.reader_name))

    @cached_property
    def reward(self) -> Reward:
        return get_reward(self._reward, self.reader_name or "path") if isinstance(self._reward, str) else self._reward

    def scores(self, episode: Episode, gold: Gold) -> dict[str, float]:
        """`task_reward`, `em` and `f1`. A reader runs only if the reward needs it; otherwise the context answers."""
        reward, context, texts = self.reward, episode.context, [episode.query.text]
        reader = self.reader if isinstance(reward, ReaderReward) or self._claims is not None else get_reader("path")
        match = context.form.match(read_answers(reader, texts, [context])[0], gold, reader.free_text)
        scores = {"em": match.em, "f1": match.f1}
        earned = scores.get(reward.metric) if isinstance(reward, ReaderReward) else None
        return {"task_reward": float(reward(texts, [context], [gold])[0]) if earned is None else earned, **scores}

    def episodes(self, questions: Sequence[Question], budget: Budget, keep: bool = False) -> list[Episode]:
        """With `keep`, the questions' vectors are cached on disk."""
        return [Episode(self.rules, query, budget) for query in self.linker.link(questions, keep)]
