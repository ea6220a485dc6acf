"""Runs the named benchmarks, or the three of `make bench`. Exits non-zero if any misses a target."""

import importlib
import sys

from clause_rllib.launcher import prepare_environment

prepare_environment()
names = sys.argv[1:] or ["environment", "answering", "training"]
met = [importlib.import_module(f"benchmarks.{name}").run() for name in names]
sys.exit(not all(met))
