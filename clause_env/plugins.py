"""The user's own data sets, readers, rewards and encoders, named as `py:MODULE:NAME`."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

from clause_env.errors import ClauseError

PREFIX = "py:"
Base = TypeVar("Base")


def is_plugin(name: str) -> bool:
    return name.startswith(PREFIX)


def plugin_function(name: str) -> Callable[..., Any]:
    if not callable(found := _resolve(name)):
        raise ClauseError(f"{name} must be a function; got {found!r}")
    return found


def plugin_instance(name: str, *bases: type[Base]) -> Base:
    """The class is checked before it is called, so that a name in a run's settings cannot call just anything."""
    found = _resolve(name)
    if not isinstance(found, type) or not issubclass(found, bases):
        wanted = " or ".join(f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in bases)
        raise ClauseError(f"{name} must be a subclass of {wanted}")
    try:
        return found()
    except TypeError as error:
        raise ClauseError(f"cannot make {name} with no arguments: {error}") from error


def _resolve(name: str) -> object:
    try:
        return pkgutil.resolve_name(name.removeprefix(PREFIX))
    except (ImportError, AttributeError, ValueError) as error:
        raise ClauseError(
            f"cannot load {name} ({error}); write py:MODULE:NAME, with the module installed or on PYTHONPATH"
        ) from error
