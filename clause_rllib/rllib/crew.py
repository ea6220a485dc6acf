"""Giving work to the runners that are alive."""

from __future__ import annotations

import os
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import Any

import ray
import torch
from ray.rllib.env.env_runner_group import EnvRunnerGroup

from clause_env.spreading import Part, Result, Shared, in_turn
from clause_rllib.rllib.shipment import Shipment

_SHIPMENTS_KEPT, _POLL_SECONDS = 4, 0.02


class Crew:
    """A group's remote runners. As a `Spread`, it shares the parts between them and this process."""

    def __init__(self, group: EnvRunnerGroup) -> None:
        self._group, self._tags = group, map(str, count())
        self._shipments: deque[tuple[object, Shipment]] = deque(maxlen=_SHIPMENTS_KEPT)
        self._shares_cores = len(ray.nodes()) == 1

    @property
    def runners(self) -> list[int]:
        return self._group.healthy_worker_ids()

    def shipment(self, content: object) -> Shipment:
        found = next((pair for pair in self._shipments if pair[0] is content), None)
        if found is None:
            self._shipments.append(found := (content, Shipment(content)))
        return found[1]

    def new_tag(self) -> str:
        return next(self._tags)

    def send(self, tag: str, runners: list[int], call: Callable[..., Any], *arguments: Any) -> int:
        """Begin `call(runner, *arguments)` on each. Returns how many had room for it."""
        work = {"call": call, "arguments": arguments}
        return self._group.foreach_env_runner_async(_guarded, tag, kwargs=work, remote_worker_ids=runners)

    def collect(self, tag: str, seconds: float | None = None) -> list[Any]:
        """What has come back, by runner. A runner that has died gives nothing."""
        replies = sorted(self._group.fetch_ready_async_reqs(tags=tag, timeout_seconds=seconds), key=lambda r: r[0])
        if errors := [reply for _, reply in replies if isinstance(reply, Exception)]:
            raise errors[0]
        return [reply for _, reply in replies]

    def beside_runners(self) -> AbstractContextManager:
        """Torch's threads wait for each other, so one that shares a core with a runner would hold up all the rest."""
        if not self._shares_cores or not self.runners:
            return nullcontext()
        cores = min(int(ray.cluster_resources().get("CPU", 1)), os.cpu_count() or 1)  # Ray may have been told of more.
        return _threads(min(torch.get_num_threads(), cores - len(self.runners)))

    def __call__(
        self, job: Callable[[Shared, Part], Result], shared: Shared, parts: Sequence[Part]
    ) -> Iterator[Result]:
        if not self.runners or len(parts) < 2:
            yield from in_turn(job, shared, parts)
            return
        tag, shipment, waiting = self.new_tag(), self.shipment(shared), deque(range(len(parts)))
        sent, done = dict[int, int](), dict[int, Result]()
        for wanted in range(len(parts)):
            while wanted not in done:
                # The driver takes its part first, so that it is never left idle while a runner has two.
                own = waiting.popleft() if waiting else None
                for runner in self.runners * 2:
                    if waiting and self.send(tag, [runner], _work, job, shipment, waiting[0], parts[waiting[0]]):
                        sent[waiting.popleft()] = runner
                if own is not None:
                    with _threads(1):  # As a runner has, so that the part's sums round alike.
                        done[own] = job(shared, parts[own])
                for index, result in self.collect(tag, 0 if waiting else _POLL_SECONDS):
                    done[index] = result
                    sent.pop(index, None)
                for index in [index for index, runner in sent.items() if runner not in self.runners]:
                    waiting.appendleft(index)
                    del sent[index]
            yield done.pop(wanted)


def _work(
    runner: Any, job: Callable[[Any, Any], Result], shipment: Shipment, index: int, part: Any
) -> tuple[int, Result]:
    return index, job(shipment.open(), part)


def _guarded(runner: Any, call: Callable[..., Any], arguments: tuple) -> Any:
    try:
        return call(runner, *arguments)
    except Exception as error:  # RLlib would restart the runner and say nothing, at every iteration.
        error.add_note(traceback.format_exc())
        return error


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, count))
    try:
        yield
    finally:
        torch.set_num_threads(before)
