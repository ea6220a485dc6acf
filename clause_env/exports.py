"""A package's public names, imported only when they are used."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def find_name(package: str, names_by_module: Mapping[str, str], name: str) -> Any:
    """For a package's `__getattr__`. With it, the command line and the launcher do not wait for torch."""
    for module, names in names_by_module.items():
        if name in names.split():
            return getattr(import_module(f"{package}.{module}"), name)
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
