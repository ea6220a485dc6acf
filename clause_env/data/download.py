"""Downloading public data sets."""

from __future__ import annotations

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

from clause_env.errors import ClauseError
from clause_env.files import atomic_path


def download(repository: str, revision: str, files: dict[str, Path], by_hand: str) -> None:
    """Fetch the files of a Hugging Face data set that are not in place yet."""
    for remote, local in files.items():
        if local.exists():
            continue
        try:
            fetched = hf_hub_download(repository, remote, repo_type="dataset", revision=revision)
            with atomic_path(local) as draft:
                shutil.copyfile(fetched, draft)
        except Exception as error:  # The client raises many unrelated types, and the remedy is always the same.
            raise ClauseError(
                f"{local} is missing and could not be downloaded from huggingface.co/datasets/{repository} "
                f"({type(error).__name__}). {by_hand}"
            ) from error
