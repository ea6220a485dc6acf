"""Opening a store of format 1."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from clause_env.errors import ClauseError
from clause_env.graph.build import GraphSource, cached_graph
from clause_env.graph.store import MANIFEST, open_table


def upgraded_store(path: Path, manifest: dict[str, Any]) -> Path:
    """The folder of the same graph in today's format, with the same node numbers. `path` is left as it is."""
    nodes, groups, edges, index = (open_table(path, manifest, name) for name in ("nodes", "groups", "edges", "names"))

    def read() -> GraphSource:
        first_edge, lists = groups["first_edge"].to_numpy(), nodes["groups"]
        heads = np.arange(len(nodes), dtype=np.int32).repeat(np.diff(first_edge[lists.offsets.to_numpy()]))
        relations = lists.values.to_numpy().repeat(np.diff(first_edge))
        if relations.max() >= 2 * len(manifest["relations"]):
            raise ClauseError(f"{path / MANIFEST} is damaged: it lacks some relations")
        ahead = relations % 2 == 0
        return GraphSource(
            nodes["name"].to_pylist(),
            manifest["relations"],
            heads[ahead],
            relations[ahead] >> 1,
            edges["target"].to_numpy()[ahead],
            positions=nodes["position"].to_numpy() if manifest["documents"] else None,
            indexed=index,  # Format 1 kept aliases nowhere else.
            merged_before=manifest["duplicates"],
        )

    graph = cached_graph(["format 1", *manifest["relations"], *manifest["files"].values()], read)
    for vectors in path.glob("vectors-*.npy"):
        if not (graph.path / vectors.name).exists():
            shutil.copyfile(vectors, graph.path / vectors.name)
    return graph.path
