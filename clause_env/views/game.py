"""What the PettingZoo and Gymnasium views share: drawing questions, spaces, rewards and infos."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from functools import cache, lru_cache
from numbers import Integral
from operator import mul
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from clause_env.budget import Budget, Overrides
from clause_env.data.catalog import load_dataset
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Example, Gold, Question
from clause_env.errors import ClauseError
from clause_env.linking.linker import Linker
from clause_env.linking.query import Query
from clause_env.rewards import Reward
from clause_env.rules.episode import Episode, Rules
from clause_env.rules.moves import AGENTS
from clause_env.task import VERDICT, Task
from clause_env.text.encoder import DEFAULT_ENCODER
from clause_env.views.features import Observer
from clause_env.views.flat import Flattener
from clause_env.views.forking import limit_threads_if_forked
from clause_env.views.infos import Infos

_BOUND = 20.0
_LINKED_TOGETHER = 64
_RESET_OPTIONS = ("question", "caps", "prices")
_WHOLE_NUMBERS = (int, np.integer, np.ndarray)

# The environments of one process, such as those of a vector environment, share these.
_shared_dataset = cache(load_dataset)


@lru_cache(maxsize=512)
def _linked(linker: Linker, questions: tuple[Question, ...]) -> list[Query]:
    return linker.link(questions, keep=True)


class Game:
    """Episodes over one data set, one at a time.

    Args:
        dataset: A built-in data set's name, or a `Dataset`.
        split: Where `reset` draws its questions: "train", "validation" or "test".
        data: The folder that holds the built-in data sets.
        caps: Default caps, such as `{"tokens": 128, "edges": None}`.
        prices: Default prices, in reward per edge, step and token.
        reward: "evidence", "em", "f1" or a function; see `clause_env.rewards`.
        reader: The reader behind "em" and "f1".
        tokenizer: Counts the context's tokens. It defaults to the reader's.
        encoder: A sentence-transformers model.
        max_turns: An episode is truncated after this many decisions.
        min_picks: The Curator may not stop before this many picks, while one fits the cap.
        numeric_info: Makes `info` flat and numeric, with the same keys at every step, for libraries that stack it.
        operators: False leaves the paper's moves alone.
        targets: Limits on the mean costs, for `info["cost"]` and `info["within_targets"]`.
        mask_in_info: Makes the observation a plain Box, with the mask as `info["action_mask"]`.
    """

    def __init__(
        self,
        dataset: str | Dataset = "world",
        *,
        split: str = "train",
        data: str | Path | None = None,
        caps: Overrides = None,
        prices: Overrides = None,
        reward: str | Reward = "evidence",
        reader: str = "path",
        tokenizer: str | None = None,
        encoder: str = DEFAULT_ENCODER,
        max_turns: int = Rules.max_turns,
        min_picks: int = Rules.min_picks,
        numeric_info: bool = False,
        operators: bool = True,
        targets: Overrides = None,
        mask_in_info: bool = False,
    ) -> None:
        limit_threads_if_forked()
        self._numeric_info = numeric_info
        self.mask_in_info = mask_in_info
        self._budget = self._usual_budget = Budget().override(caps, prices)
        dataset = _shared_dataset(dataset, data) if isinstance(dataset, str) else dataset
        self._examples = dataset.split(split)
        if dataset.claims:
            # No evidence is known to be right for a claim, so only a reader can judge it.
            reward, reader = "em" if reward == "evidence" else reward, VERDICT if reader == "path" else reader
        self._task = Task(
            dataset.graph,
            encoder=encoder,
            reader=reader,
            tokenizer=tokenizer,
            reward=reward,
            claims=dataset.train if dataset.claims else None,
            operators=operators,
            max_turns=max_turns,
            min_picks=min_picks,
        )
        self._queries: dict[int, Query] = {}
        self._example: Example | None = None
        self.groups = sorted({example.group for example in self._examples})
        self._infos = Infos(numeric_info, targets, self.groups)
        self._observer: Observer | None = None
        self._flattener = Flattener(self._task.rules, self._task.linker.terms)
        self.layout = self._flattener.layout
        self.state_space = _box(self.layout.head_size + len(AGENTS) * self.layout.row_size)

    def __getstate__(self) -> dict[str, Any]:
        # The linked questions can outweigh all the rest, and are read from the disk cache again.
        return vars(self) | {"_queries": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> Game:
        """Shares what no episode changes, so that a search can afford a copy at every step."""
        shared = [self._examples, self._task, self._queries, self._flattener, self._task.rules]
        if self._observer:
            shared += [self.episode.query, self.episode.query.text_scores, self.episode.query.wording.term_scores]
            shared += [self._observer.codes]
        memo.update({id(part): part for part in shared})
        copy = memo[id(self)] = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self), memo))
        return copy

    @property
    def observer(self) -> Observer:
        if self._observer is None:
            raise ClauseError("call reset() first")
        return self._observer

    @property
    def episode(self) -> Episode:
        return self.observer.episode

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.layout.action_count)

    def observation_space(self) -> spaces.Space:
        if self.mask_in_info:
            return _box(self.layout.observation_size)
        mask = spaces.Box(0, 1, (self.layout.action_count,), np.int8)
        return spaces.Dict(observation=_box(self.layout.observation_size), action_mask=mask)

    def reset(self, random: np.random.Generator, options: Mapping[str, Any] | None, seeded: bool) -> None:
        limit_threads_if_forked()
        options = options or {}
        # PettingZoo's API tests pass a key called "options".
        if unknown := [key for key in options if key not in (*_RESET_OPTIONS, "options")]:
            raise ClauseError(f"unknown reset option {unknown[0]!r}; choose from {', '.join(_RESET_OPTIONS)}")
        # An autoreset has neither a seed nor options, and must not lose the budget.
        if options or seeded:
            self._budget = self._usual_budget.override(options.get("caps"), options.get("prices"))
        asked = options.get("question")
        if asked is None:
            asked = int(random.integers(len(self._examples)))
        if isinstance(asked, Integral):
            query, self._example = self._known_query(int(asked)), self._examples[int(asked)]
        else:
            question, self._example = self._parse(asked)
            query = self._task.linker.link([question])[0]
        self._observer = Observer(Episode(self._task.rules, query, self._budget))

    def _known_query(self, index: int) -> Query:
        if not 0 <= index < len(self._examples):
            raise ClauseError(f"question {index} does not exist; this split has {len(self._examples):,}")
        if index not in self._queries:
            # The encoder is several times faster on a batch, and fixed blocks keep its results repeatable.
            first = index - index % _LINKED_TOGETHER
            block = tuple(example.question for example in self._examples[first : first + _LINKED_TOGETHER])
            self._queries.update(enumerate(_linked(self._task.linker, block), first))
        return self._queries[index]

    def _parse(self, asked: object) -> tuple[Question, Example | None]:
        match asked:
            case Example():
                return asked.question, asked
            case {"question": str(text), "answers": [*answers]}:
                return Question(text), Example(Question(text), Gold(tuple(answers)))
            case str(text):
                known = (example for example in self._examples if example.question.text == text)
                return next(((example.question, example) for example in known), (Question(text), None))
        raise ClauseError(f'a question is an index, a text, an Example or {{"question", "answers"}}; got {asked!r}')

    def step(self, action: object) -> tuple[float, dict[str, Any]]:
        """The team's reward for the action, less its price, and the info that goes with it."""
        episode = self.episode
        if not isinstance(action, _WHOLE_NUMBERS) or getattr(action, "shape", None):
            raise ClauseError(f"an action is one whole number; got {action!r}")
        costs = episode.step(int(action)) if episode.moves or not episode.done else (0, 0, 0)
        reward, info = -sum(map(mul, episode.budget.prices, costs)), self._infos.of_step(episode, costs)
        if episode.done:
            info |= self._infos.of_ending(episode, self._example.group if self._example else "")
            if self._example:
                info |= self._task.scores(episode, self._example.gold)
                reward += info["task_reward"]
        return float(reward), info

    def info(self) -> dict[str, Any]:
        """After a reset. SuperSuit writes this over the last step's, whose costs and scores would be lost."""
        return {} if self.mask_in_info else self._infos.of_step(self.episode, (0, 0, 0))

    def acting_label(self) -> str | int:
        """How `info` names the agent whose turn it is."""
        return self.episode.agent if self._numeric_info else AGENTS[self.episode.agent]

    def action_mask(self, agent: int | None = None) -> np.ndarray:
        """By default the acting agent's."""
        return self._flattener.action_mask(self.episode, self.episode.agent if agent is None else agent)

    def observation(self, agent: int) -> Any:
        observation = self._flattener.observation(self.observer, agent)
        return observation["observation"] if self.mask_in_info else observation

    def state(self) -> np.ndarray:
        return self._flattener.state(self.observer)


def _box(size: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, (size,), np.float32)
