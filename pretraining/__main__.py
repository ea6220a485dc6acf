"""`make pretrain`: one encoder and policy for any graph of triples. Run it again to go on."""

from __future__ import annotations

import argparse
import logging
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from clause_env import ClauseError, Costs, load_dataset
from clause_env.files import atomic_path, data_dir
from clause_env.text.encoder import DEFAULT_ENCODER
from clause_env.text.models import best_device
from clause_rllib import Run, Settings, ray_session
from clause_rllib.training.checkpoint import Checkpoint
from pretraining.curriculum import Curriculum
from pretraining.imitation import Student
from pretraining.lessons import visit

log = logging.getLogger("pretraining")

_SAVE_EVERY = 20  # Rounds.


def pretrain(out: Path, curriculum: Curriculum, rounds: int, seed: int = 0) -> Run:
    """The result is the run `out`/run, whose own graph is `world`. It was never trained on that."""
    torch.manual_seed(seed)
    student, path = Student(DEFAULT_ENCODER, best_device()), out / "checkpoint.safetensors"
    checkpoint, about = Checkpoint.load(path), {"rounds": rounds, "seed": seed}
    if state := checkpoint.algorithm:
        if state["about"] != about:
            raise ClauseError(f"{out} was begun with {state['about']}; give the same, or choose another --out")
        student.set_state(state)
    left, began = range(state.get("done", 0), rounds), time.monotonic() - checkpoint.seconds
    held_out = list(filter(None, map(visit, curriculum.held_out, range(len(curriculum.held_out)))))
    for number, visits in zip(left, curriculum.rounds(left), strict=True):
        agreed = student.learn(visits, hash((seed, number)) % (1 << 32), (number + 0.5) / rounds)
        if (done := number + 1) % _SAVE_EVERY == 0 or done == rounds:
            seconds = time.monotonic() - began
            Checkpoint(student.state() | {"about": about, "done": done}, seconds).save(path)
            message = (
                "%.0f s, round %d of %d: agrees with the teacher in %.1f%% of episodes, and %.1f%% on unseen schemas"
            )
            log.info(message, seconds, done, rounds, 100 * agreed, 100 * student.agreement(held_out))
    return _saved(student, out)


def _saved(student: Student, out: Path) -> Run:
    for name in ("run", "encoder"):
        shutil.rmtree(out / name, ignore_errors=True)
    with atomic_path(out / "encoder") as draft:
        student.encoder.save(draft)
    world = replace(load_dataset("world"), train=[])
    run = Run.create(out / "run", world, Settings(encoder=str((out / "encoder").resolve())))
    run.save_policy(student.network.actors, Costs())
    return run


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/pretraining"))
    parser.add_argument("--rounds", type=int, default=1000, help="of about 450 episodes each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--written-only", action="store_true", help="without the public sets in $CLAUSE_DATA/pretrain")
    parser.add_argument("--address", help="a Ray cluster that this machine is in, or auto")
    options = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        if any(options.out.glob("*")) and not (options.out / "checkpoint.safetensors").exists():
            raise ClauseError(f"{options.out} holds something else; choose another --out")
        curriculum = Curriculum(None if options.written_only else data_dir() / "pretrain", options.seed)
        # Making lessons takes about as long as learning from them, so each gets half of this machine's cores.
        torch.set_num_threads(half := max(1, torch.get_num_threads() // 2))
        with ray_session(None if options.address or best_device().type == "cuda" else half, options.address):
            run = pretrain(options.out, curriculum, options.rounds, options.seed)
    except ClauseError as error:
        sys.exit(str(error))
    print(f'Ask any graph: clause ask {run.path} --graph FILE "..."')


if __name__ == "__main__":
    main()
