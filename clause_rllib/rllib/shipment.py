"""Getting objects and files to workers on any node, with no shared file system."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from clause_env.files import atomic_path, cache_dir, digest, sole_writer
from clause_env.graph.store import Graph, fingerprint
from clause_env.readers import VERDICT_PREFIX
from clause_env.rewards import ReaderReward
from clause_env.text.sentence_encoder import SentenceEncoder
from clause_env.text.tokenizer import TokenCounter

_CHUNK_BYTES = 32 << 20


class Shipment:
    """A small handle on an object. Its arrays lie in Ray's object store, which holds one copy on each node."""

    def __init__(self, content: object) -> None:
        stream, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        _Packer(stream, protocol=5, buffer_callback=buffers.append).dump(content)
        self._packed = ray.put((stream.getvalue(), buffers))

    def open(self) -> Any:
        return _opened(self._packed)


@lru_cache(maxsize=4)
def _opened(packed: ray.ObjectRef) -> Any:
    content, buffers = ray.get(packed)
    return pickle.loads(content, buffers=buffers)


class _Packer(cloudpickle.CloudPickler):
    """What pickles as a name or a path takes its files along."""

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, Graph):
            return _graph, (Files(part.path, [*part.files, *part.path.glob("vectors-*.npy")]),)
        if isinstance(part, TokenCounter):
            return _counter, (part.name, part.definition())
        if type(part) is SentenceEncoder:  # On one node too, or each runner would ask the hub.
            return _encoder, (Files(part.saved()), part.identity)
        if isinstance(part, ReaderReward) and part.reader.startswith(VERDICT_PREFIX):
            path = Path(part.reader.removeprefix(VERDICT_PREFIX))
            return _verdict_reward, (Files(path.parent, [path]), path.name, part.metric)
        return super().reducer_override(part)


_graph_at, _encoder_at = lru_cache(maxsize=1 << 10)(Graph), lru_cache(maxsize=2)(SentenceEncoder)


@lru_cache(maxsize=2)
def _counter(name: str, definition: str) -> TokenCounter:
    return TokenCounter(name, definition)


def _graph(files: Files) -> Graph:
    return _graph_at(files.here())


def _encoder(files: Files, identity: str) -> SentenceEncoder:
    encoder = _encoder_at(str(files.here()))
    encoder.identity = identity
    return encoder


def _verdict_reward(files: Files, name: str, metric: str) -> ReaderReward:
    return ReaderReward(f"{VERDICT_PREFIX}{files.here() / name}", metric)


class Files:
    """Files under one folder of the node that makes this. By default they are all that are not hidden."""

    def __init__(self, folder: Path, paths: Iterable[Path] | None = None) -> None:
        paths = sorted(filter(Path.is_file, folder.rglob("[!.]*")) if paths is None else paths)
        self.folder, self._names, self.node = folder, [path.relative_to(folder) for path in paths], this_node()
        # Hashing the whole of a large store would take seconds, and a file written again gets a new time.
        self.key = digest(f"{path} {fingerprint(path)} {path.stat().st_mtime_ns}" for path in paths)

    def here(self) -> Path:
        """Their folder. Any other node copies them into its cache, once."""
        if this_node() == self.node:
            return self.folder
        folder = cache_dir() / "shipped" / self.key
        with sole_writer(folder):
            if not folder.exists():
                self.copy_to(folder)
        return folder

    def copy_to(self, folder: Path) -> None:
        read = _read_chunk.options(scheduling_strategy=on_node(self.node))
        with atomic_path(folder) as draft:
            for name in self._names:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as file:
                    for offset in count(0, _CHUNK_BYTES):
                        if file.write(ray.get(read.remote(self.folder / name, offset))) < _CHUNK_BYTES:
                            break


def this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def on_node(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


@ray.remote(num_cpus=0)
def _read_chunk(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(_CHUNK_BYTES)
