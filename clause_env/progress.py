"""Progress bars that appear only on a terminal, and only for slow work."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, items: Iterable | None = None, **options: Any) -> tqdm:
    return tqdm(items, label, leave=False, delay=2, disable=None, **options)
