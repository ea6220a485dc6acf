"""`clause sweep`"""

from __future__ import annotations

from argparse import Namespace

from clause_rllib.cli.report import format_table
from clause_rllib.evaluation.sweeping.grid import parse_axis
from clause_rllib.evaluation.sweeping.sweep import Sweep


def run(options: Namespace) -> None:
    sweep = Sweep(options.run.resolve(), options.out.resolve(), options.split, options.limit, options.reader)
    table = sweep.run(dict(map(parse_axis, options.grid)), options.metric, options.cost)
    axes = table.column_names[: table.column_names.index("questions")]
    columns = [*axes, options.metric, "edges", "steps", "tokens"]
    print(format_table([columns, *([str(row[name]) for name in columns] for row in table.to_pylist())]))
    print(f"Wrote {options.out / 'results.parquet'} and {options.out / 'frontier.png'}")
