"""RLlib checkpoints that open on another machine."""

from __future__ import annotations

import os
import tempfile
import uuid
from pathlib import Path
from typing import Any

import pyarrow.fs
from ray import cloudpickle

from clause_env.data.dataset import Dataset, read_splits, write_content
from clause_env.files import cache_dir
from clause_env.graph.store import Graph
from clause_rllib.rllib.config import DESCRIPTION, LCMAPPOConfig

_FOLDER = "dataset"


class CarriesItsData:
    """For an Algorithm. A data set given by name is loaded again by it, and one given as an object is saved too."""

    chosen: LCMAPPOConfig  # As the user gave it.
    config: LCMAPPOConfig
    dataset: Dataset

    def get_ctor_args_and_kwargs(self) -> tuple[tuple, dict[str, Any]]:
        return (self.chosen.get_state() | {"env_config": self.config.env_config, "seed": self.config.seed},), {}

    def save_to_path(self, path: Any = None, *, filesystem: Any = None, **options: Any) -> str:
        # RLlib takes a relative path for a malformed address.
        saved = super().save_to_path(_absolute(path, filesystem), filesystem=filesystem, **options)  # type: ignore[misc]
        if self.chosen.env_config.get("dataset") is self.dataset:
            target, folder = _located(path or saved, filesystem)
            with tempfile.TemporaryDirectory() as draft:
                write_content(Path(draft), self.dataset)
                target.create_dir(f"{folder}/{_FOLDER}/graph")
                pyarrow.fs.copy_files(draft, f"{folder}/{_FOLDER}", destination_filesystem=target)
        return saved

    def restore_from_path(self, path: Any, *arguments: Any, **options: Any) -> None:
        super().restore_from_path(_absolute(path, options.get("filesystem")), *arguments, **options)  # type: ignore[misc]

    @classmethod
    def from_checkpoint(cls, path: Any, filesystem: Any = None, **options: Any) -> Any:
        if hasattr(path, "filesystem"):  # One of Tune's checkpoints.
            path, filesystem = path.path, path.filesystem
        source, folder = _located(path, filesystem)
        if (
            "config" not in options
            and source.get_file_info(f"{folder}/{_FOLDER}").type is pyarrow.fs.FileType.Directory
        ):
            # The checkpoint may be deleted while the graph is in use.
            copy = cache_dir() / "restored" / uuid.uuid4().hex
            (copy / "graph").mkdir(parents=True)
            pyarrow.fs.copy_files(f"{folder}/{_FOLDER}", str(copy), source_filesystem=source)
            with source.open_input_stream(f"{folder}/{cls.CLASS_AND_CTOR_ARGS_FILE_NAME}") as file:  # type: ignore[attr-defined]
                (state,), _ = cloudpickle.load(file)["ctor_args_and_kwargs"]
            name, *about = (state["env_config"]["dataset"][field] for field in DESCRIPTION)
            state["env_config"]["dataset"] = Dataset(name, Graph(copy / "graph"), *read_splits(copy), *about)
            options["config"] = state
        return super().from_checkpoint(folder, source, **options)  # type: ignore[misc]


def _absolute(path: Any, filesystem: Any) -> Any:
    return path if path is None or filesystem or "://" in str(path) else os.path.abspath(path)


def _located(path: Any, filesystem: Any) -> tuple[pyarrow.fs.FileSystem, str]:
    return (filesystem, str(path)) if filesystem else pyarrow.fs.FileSystem.from_uri(str(_absolute(path, None)))
