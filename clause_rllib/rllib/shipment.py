"""Getting a workload to workers on any node, with no shared file system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from clause_env.files import atomic_path, cache_dir, digest, sole_writer
from clause_env.graph.store import Graph, fingerprint
from clause_env.linking.query import Wording
from clause_env.readers import VERDICT_PREFIX
from clause_env.rewards import ReaderReward
from clause_env.rules.episode import Rules
from clause_env.text.tokenizer import TokenCounter
from clause_rllib.learning.workload import Workload

_CHUNK_BYTES = 32 << 20


class Shipment:
    """A small handle on a workload. Its vectors lie in Ray's object store, which holds one copy on each node."""

    def __init__(self, workload: Workload) -> None:
        rules, reward = workload.rules, workload.reward
        self._graph = _Files(rules.graph.files)
        self._verdict = None
        if isinstance(reward, ReaderReward) and reward.reader.startswith(VERDICT_PREFIX):
            self._verdict = _Files([Path(reward.reader.removeprefix(VERDICT_PREFIX))])
        self._rules = _fields(rules, without=("graph", "counter"))
        self._tokenizer = ray.put((rules.counter.name, rules.counter.definition()))
        self._rest = ray.put(_fields(workload, without=("rules", "plans")))

    def workload(self) -> Workload:
        rest = ray.get(self._rest)
        if self._verdict:
            rest["reward"] = replace(rest["reward"], reader=f"{VERDICT_PREFIX}{self._verdict.here()[0]}")
        graph, counter = Graph(self._graph.here()[0].parent), TokenCounter(*ray.get(self._tokenizer))
        return Workload(Rules(graph, counter, **self._rules), **rest)

    def wordings(self) -> list[Wording]:
        """Of each question. A learner needs no more, and so no graph."""
        return [query.wording for query in ray.get(self._rest)["queries"]]


class _Files:
    """Files of one folder on the driver's node. Any other node copies them into its cache, once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = list(paths)
        self._node = ray.get_runtime_context().get_node_id()
        # Hashing the whole of a large store would take seconds, and a file written again gets a new time.
        self._key = digest(f"{path.name} {fingerprint(path)} {path.stat().st_mtime_ns}" for path in paths)

    def here(self) -> list[Path]:
        if ray.get_runtime_context().get_node_id() == self._node:
            return self._paths
        folder = cache_dir() / "shipped" / self._key
        with sole_writer(folder):
            if not folder.exists():
                with atomic_path(folder) as draft:
                    draft.mkdir()
                    for path in self._paths:
                        self._fetch(path, draft / path.name)
        return [folder / path.name for path in self._paths]

    def _fetch(self, source: Path, copy: Path) -> None:
        read = _read_chunk.options(scheduling_strategy=NodeAffinitySchedulingStrategy(self._node, soft=False))
        with copy.open("wb") as file:
            for offset in count(0, _CHUNK_BYTES):
                if file.write(ray.get(read.remote(source, offset))) < _CHUNK_BYTES:
                    return


@ray.remote(num_cpus=0)
def _read_chunk(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(_CHUNK_BYTES)


def _fields(instance: Any, without: Sequence[str]) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.name not in without}
