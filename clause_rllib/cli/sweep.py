"""`clause sweep`"""

from __future__ import annotations

from argparse import Namespace

from clause_rllib.cli.report import format_table
from clause_rllib.evaluation.sweeping.grid import parse_axis
from clause_rllib.evaluation.sweeping.plot import Mean, over_seeds
from clause_rllib.evaluation.sweeping.sweep import Sweep


def run(options: Namespace) -> None:
    where = options.address, options.gpus
    sweep = Sweep(options.run.resolve(), options.out.resolve(), options.split, options.limit, options.reader, *where)
    means = over_seeds(sweep.run(dict(map(parse_axis, options.grid)), options.metric, options.cost).to_pylist())
    columns = [options.metric, "edges", "steps", "tokens", "trained_iterations", "kept_iteration"]
    rows = [[*map(str, mean.axes.values()), *(_cell(mean, name) for name in columns)] for mean in means]
    print(format_table([[*means[0].axes, *columns], *rows]))
    print(f"Wrote {options.out / 'results.parquet'} and {options.out / 'frontier.png'}")


def _cell(mean: Mean, column: str) -> str:
    """The mean over seeds, with their range."""
    if mean.rows[0].get(column) is None:
        return ""
    low, high = mean.range_of(column)
    return f"{round(mean.of(column), 2):g}" + f" [{low:g}, {high:g}]" * (low < high)
