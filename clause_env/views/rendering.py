"""The render modes of all views."""

from __future__ import annotations

from clause_env.errors import ClauseError
from clause_env.rules.episode import Episode
from clause_env.rules.trace import render

RENDER_MODES = ["ansi", "human"]


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise ClauseError(f"unknown render mode {mode!r}; choose from {', '.join(RENDER_MODES)}")
    return mode


def show(episode: Episode, mode: str | None) -> str | None:
    """Print the episode so far in "human" mode; otherwise return it."""
    if mode != "human":
        return render(episode)
    print(render(episode))
    return None
