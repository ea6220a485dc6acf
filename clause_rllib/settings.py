"""Everything that decides how a run is trained."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any, get_type_hints

from clause_env.budget import COST_NAMES, DEFAULT_CAPS, DEFAULT_TARGETS, Budget, Costs
from clause_env.data.dataset import Dataset
from clause_env.errors import ClauseError
from clause_env.rewards import check_reward
from clause_env.text.encoder import DEFAULT_ENCODER

TRAINERS = ("lc-mappo", "lc-mappo-pid", "mappo", "fixed-penalty", "rcpo")
ADVANTAGES = ("lambda-return", "coma")
PLACEMENT = ("runners", "learners", "gpus", "runner_gpus")


@dataclass(frozen=True)
class Settings:
    # What is learned.
    encoder: str = DEFAULT_ENCODER
    reader: str = "path"  # Answers in `ask` and `eval`, and in the "em" and "f1" rewards.
    tokenizer: str | None = None  # The reader's, by default.
    reward: str = "evidence"
    claims: bool = False  # The texts are claims to verify.
    operators: bool = True  # False leaves the paper's moves alone.
    caps: Costs = DEFAULT_CAPS  # The run's default hard limits.
    targets: Costs = DEFAULT_TARGETS  # Limits on the mean costs under those caps.
    varied_share: float = 0.65  # Episodes with random caps and prices. The rest update the multipliers.

    # For how long. Training ends at whichever limit comes first.
    minutes: float = 5.0
    iterations: int | None = None
    warm_start: int = 16_000  # Teacher episodes to imitate first; 0 switches the warm start off.
    warm_start_epochs: int = 4
    focus: float = 0.0  # The share of those passes, after the first, for hard episodes. Wrong labels would seem hard.
    max_questions: int = 20_000
    augment: bool = True  # Over triples, also train on reworded, generated and unanswerable questions.
    seed: int = 0

    # How.
    trainer: str = "lc-mappo"
    advantage: str = "lambda-return"
    fixed_prices: Costs = Costs(0.002, 0.02, 0.0003)  # For the fixed-penalty trainer.
    shared_head: bool = False  # One policy in place of three.
    episodes_per_iteration: int = 512
    episodes_per_minibatch: int = 64
    epochs: int = 2
    learning_rate: float = 5e-4  # Decays linearly to a tenth.
    entropy: float = 0.02  # Decays linearly to 0.
    clip: float = 0.2
    trace_decay: float = 0.9  # The λ of the λ-return.
    dual_rate: float = 0.05
    grad_clip: float = 1.0
    overlap: bool = True  # Runners play the next episodes while the last ones are learned from.

    # Where. None fits the cluster. A resumed run may change these.
    runners: int | None = None  # 0 samples in the driver.
    learners: int | None = None  # 0 learns in the driver.
    gpus: float | None = None  # For each learner.
    runner_gpus: float = 0  # For each runner, where a reader gives the reward.

    def __post_init__(self) -> None:
        if any(map(_is_search_space, [*vars(self).values(), *self.caps, *self.targets, *self.fixed_prices])):
            return  # Each trial's values are checked.
        Budget().override(self.caps, self.fixed_prices)
        check_reward(self.reward)
        for name, allowed in (("trainer", TRAINERS), ("advantage", ADVANTAGES)):
            if getattr(self, name) not in allowed:
                raise ClauseError(f"unknown {name} {getattr(self, name)!r}; choose from {', '.join(allowed)}")
        positive = {f"the target for {name}": value for name, value in zip(COST_NAMES, self.targets, strict=True)}
        for name in (
            "minutes",
            "episodes_per_iteration",
            "episodes_per_minibatch",
            "epochs",
            "learning_rate",
            "max_questions",
            "grad_clip",
        ):
            positive[name] = getattr(self, name)
        for name, value in positive.items():
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                raise ClauseError(f"{name} must be a finite number above 0; got {value}")
        for name in ("iterations", "warm_start", "seed", "entropy", "dual_rate", *PLACEMENT):
            if not isinstance(value := getattr(self, name) or 0, Real) or value < 0:
                raise ClauseError(f"{name} must be 0 or more; got {getattr(self, name)}")
        if self.claims and (self.reward == "evidence" or self.augment):
            raise ClauseError("claims need --reward em, and cannot be augmented")
        if (self.learners or 0) > 1 and (self.gpus or 0) % 1:
            raise ClauseError("several learners cannot share a GPU; give each 1, or 0")
        for name in ("varied_share", "focus"):
            if not 0 <= getattr(self, name) < 1:
                raise ClauseError(f"{name} must be at least 0 and below 1; got {getattr(self, name)}")

    def to_json(self) -> dict[str, Any]:
        return {name: costs_to_json(v) if isinstance(v, Costs) else v for name, v in asdict(self).items()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Settings:
        kinds = get_type_hints(cls)
        if unknown := set(content) - set(kinds):
            raise ClauseError(f"unknown settings: {', '.join(sorted(unknown))}")
        values: dict[str, Any] = {name: costs_from_json(v) if isinstance(v, dict) else v for name, v in content.items()}
        for name, value in values.items():
            # JSON may write a whole float without its point.
            if not isinstance(value, kinds[name]) and not (type(value) is int and isinstance(0.0, kinds[name])):
                raise ClauseError(f"{name} cannot be {value!r}")
        return cls(**values)


def _is_search_space(value: object) -> bool:
    """One of Tune's, which is told by its shape so that Ray need not be imported."""
    return hasattr(value, "sampler") or (isinstance(value, dict) and "grid_search" in value)


def parse_setting(text: str) -> tuple[str, Any]:
    """("epochs", 3) for "epochs=3"."""
    name, _, value = text.partition("=")
    name = name.strip().replace("-", "_")
    parsers: dict[str, Callable[[str], Any]] = {"int": int, "float": float, "str": str, "bool": _parse_flag}
    kinds = {field.name: str(field.type).removesuffix(" | None") for field in fields(Settings)}
    if kinds.get(name) not in parsers:
        raise ClauseError(f"unknown setting {name!r}; choose from {', '.join(n for n in kinds if kinds[n] in parsers)}")
    try:
        return name, parsers[kinds[name]](value)
    except (ValueError, KeyError) as error:
        raise ClauseError(f"{name} must be of type {kinds[name]}; got {value!r}") from error


def _parse_flag(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def costs_to_json(costs: Costs) -> dict[str, float | None]:
    return {name: None if value == math.inf else value for name, value in costs._asdict().items()}


def costs_from_json(content: dict[str, float | None]) -> Costs:
    return Costs(**{name: math.inf if value is None else value for name, value in content.items()})


_DOCUMENT_DEFAULTS: dict[str, Any] = {
    "reader": "hf:google/flan-t5-base",
    "targets": Costs(24, 6, 122),
    "warm_start": 8000,
    "warm_start_epochs": 6,
    "minutes": 10.0,
    "iterations": 80,
}
_CLAIM_DEFAULTS: dict[str, Any] = {
    "claims": True,
    "reader": "verdict",
    "reward": "em",
    "augment": False,
    "targets": Costs(16, 8, 120),
    "warm_start": 10_000,
    "warm_start_epochs": 5,
    "minutes": 10.0,
    "iterations": 20,
    "entropy": 0.005,
}


def default_settings(dataset: Dataset, **chosen: Any) -> Settings:
    """The defaults for this kind of data, then its own, with `chosen` on top."""
    kind = _DOCUMENT_DEFAULTS if dataset.graph.has_documents else _CLAIM_DEFAULTS if dataset.claims else {}
    return Settings(**{"iterations": 100, **kind, **dataset.defaults, **with_one_limit(chosen)})


def with_one_limit(chosen: dict[str, Any]) -> dict[str, Any]:
    """Asking for `minutes` alone, or for `iterations` alone, lifts the other."""
    if "minutes" in chosen:
        return {"iterations": None} | chosen
    return {"minutes": 7 * 24 * 60.0} | chosen if "iterations" in chosen else chosen
