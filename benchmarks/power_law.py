"""Generated graphs with named nodes, in which a few nodes and a few relations have most of the edges."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from wordfreq import top_n_list

from clause_env.files import atomic_path

EDGES_PER_NODE, RELATIONS = 25, 1000
# The chance of the k-th node or relation falls as k to this power. In-degrees then have an exponent of 2.25.
_HEAD_SKEW, _TAIL_SKEW, _RELATION_SKEW = 0.4, 0.8, 1.0
_ROWS_PER_GROUP = 1 << 20
_SCHEMA = pa.schema(dict.fromkeys(("head", "relation", "tail"), pa.string()))


def write_power_law(path: Path, edges: int) -> None:
    """Triples as Parquet. Any relation may join any two nodes, so a hub has nearly all of them: the hardest case."""
    random, count = np.random.default_rng(0), edges // EDGES_PER_NODE
    words = [word for word in top_n_list("en", 40_000) if word.isascii() and word.isalpha() and len(word) > 4]
    relations, rare = pa.array(words[1000 : 1000 + RELATIONS]), pc.ascii_capitalize(pa.array(words[-10_000:]))
    first, last = np.divmod(random.choice(len(rare) ** 2, count, replace=False), len(rare))
    names = pc.binary_join_element_wise(rare.take(first), rare.take(last), " ")
    by_out_degree = random.permutation(count)
    with atomic_path(path) as draft, pq.ParquetWriter(draft, _SCHEMA) as writer:
        for start in range(0, edges, _ROWS_PER_GROUP):
            rows = np.arange(start, min(start + _ROWS_PER_GROUP, edges))
            # The first rows give every node an edge.
            heads = np.where(rows < count, rows, by_out_degree[_ranks(random, count, _HEAD_SKEW, len(rows))])
            kinds, tails = (
                _ranks(random, RELATIONS, _RELATION_SKEW, len(rows)),
                _ranks(random, count, _TAIL_SKEW, len(rows)),
            )
            writer.write_table(pa.table([names.take(heads), relations.take(kinds), names.take(tails)], schema=_SCHEMA))


def _ranks(random: np.random.Generator, count: int, skew: float, size: int) -> np.ndarray:
    """Draws from 0 to count - 1, by inverting the continuous power law."""
    uniform, rise = random.random(size), 1 - skew
    drawn = (1 + uniform * ((count + 1) ** rise - 1)) ** (1 / rise) if rise else (count + 1) ** uniform
    return np.minimum(drawn.astype(np.int64), count) - 1
