"""A run folder: all that is needed to answer, evaluate or resume, wherever it is moved."""

from __future__ import annotations

import json
import shlex
import shutil
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from xxhash import xxh3_64

from clause_env.budget import Costs
from clause_env.data.dataset import Dataset, read_splits, write_content
from clause_env.data.questions import Example, limited, read_examples
from clause_env.errors import ClauseError
from clause_env.files import atomic_path, read_manifest, write_json
from clause_env.graph.store import Graph
from clause_env.readers import VERDICT_PREFIX, Reader
from clause_env.rewards import Reward
from clause_env.task import VERDICT, Task
from clause_rllib.policy.actors import Actors, Architecture
from clause_rllib.settings import Settings

RUN_FORMAT = 2
SCORES_FILE = "test_scores.json"
MAX_VALIDATION_QUESTIONS = 1500


class Run:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        manifest = read_manifest(self.path / "run.json", "run", RUN_FORMAT)
        try:
            self.dataset: str = manifest["dataset"]
            self.settings = Settings.from_json(manifest["settings"])
            self.sample: str = manifest.get("sample") or ""
            if not isinstance(self.dataset, str) or not isinstance(self.sample, str):
                raise TypeError("the data set's name and its sample question must be texts")
        except (KeyError, TypeError, AttributeError, ClauseError) as error:
            raise ClauseError(f"{self.path / 'run.json'} is damaged ({error})") from error
        if manifest["format"] < RUN_FORMAT:
            from clause_rllib.answering.upgrade import upgraded_run

            self.path = upgraded_run(self.path, self.dataset, self.sample, self.settings)
            self.settings = Run(self.path).settings
        self.policy_path = self.path / "policy.safetensors"
        self.checkpoint_path = self.path / "checkpoint.safetensors"
        self.verdict_path = self.path / "verdict.safetensors"

    @classmethod
    def create(cls, path: str | Path, dataset: Dataset, settings: Settings) -> Run:
        """A new, untrained run with its own copy of the graph and the questions."""
        path = Path(path)
        require_unused(path)
        if dataset.claims != settings.claims:
            raise ClauseError("a data set of claims needs settings for claims, and no other does; see default_settings")
        with atomic_path(path.resolve()) as draft:
            train, validation = limited(dataset.train, settings.max_questions), dataset.validation
            write_content(
                draft, replace(dataset, train=train, validation=limited(validation, MAX_VALIDATION_QUESTIONS))
            )
            about = {"dataset": dataset.name, "sample": dataset.sample, "settings": settings.to_json()}
            write_json(draft / "run.json", {"format": RUN_FORMAT, **about})
        return cls(path)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.path / "graph")

    @property
    def resume_command(self) -> str:
        return f"clause train --resume --out {shlex.quote(str(self.path))}"

    def reader_name(self, name: str | None = None) -> str:
        """`name`, or the run's own reader, as `get_reader` knows it."""
        name = name or self.settings.reader
        return f"{VERDICT_PREFIX}{self.verdict_path.resolve()}" if name == VERDICT else name

    def task(
        self,
        graph: Graph | None = None,
        reader: Reader | str | None = None,
        tokenizer: str | None = None,
        reward: Reward | None = None,
    ) -> Task:
        """The run's own, with any of these parts in place of its own."""
        settings = self.settings
        return Task(
            graph or self.graph,
            encoder=settings.encoder,
            reader=reader if isinstance(reader, Reader) else self.reader_name(reader),
            tokenizer=tokenizer or (None if reader else settings.tokenizer),
            reward=reward or settings.reward,
            claims=() if settings.claims else None,
            operators=settings.operators,
        )

    def content(self) -> Dataset:
        """The data set that it holds."""
        return Dataset(self.dataset, self.graph, *read_splits(self.path), self.settings.claims, self.sample)

    def train_reader(self) -> None:
        """Claims need a reader that is trained on them. That is done once."""
        if self.settings.claims and not self.verdict_path.exists():
            task = Task(self.graph, encoder=self.settings.encoder, reader=VERDICT, claims=self.examples("train"))
            with atomic_path(self.verdict_path) as draft:
                shutil.copyfile(str(task.reader_name).removeprefix(VERDICT_PREFIX), draft)

    def examples(self, split: str) -> list[Example]:
        return read_examples(self.path / f"{split}.jsonl")

    def save_policy(self, actors: Actors, prices: Costs) -> None:
        """The weights and the prices learned with them, in one file so that they always change together."""
        weights = {name: tensor.cpu().clone() for name, tensor in actors.state_dict().items()}
        about = {"architecture": asdict(actors.shape), "prices": prices._asdict(), "checksum": _checksum(weights)}
        with atomic_path(self.policy_path) as draft:
            draft.write_bytes(save(weights, {"clause": json.dumps(about)}))

    def load_policy(self) -> tuple[Actors, Costs]:
        if not self.policy_path.exists():
            raise ClauseError(f"{self.path} has no policy; get one with: {self.resume_command}")
        try:
            with safe_open(self.policy_path, "pt") as file:
                about = json.loads(file.metadata()["clause"])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if _checksum(weights) != about["checksum"]:
                raise ValueError("its checksum does not match")
            actors = Actors(Architecture(**about["architecture"]))
            actors.load_state_dict(weights)
            return actors.eval(), Costs(**about["prices"])
        except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ClauseError(
                f"{self.policy_path} is damaged ({error}); restore it with: {self.resume_command}"
            ) from error


def require_unused(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ClauseError(f"{path} already exists; choose another --out, or continue it with --resume")


def _checksum(weights: dict) -> str:
    hasher = xxh3_64()
    for name in sorted(weights):
        hasher.update(weights[name].numpy().tobytes())
    return hasher.hexdigest()
