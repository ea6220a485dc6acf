"""The command line that the examples share."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from clause_env.data.catalog import load_dataset
from examples.scoring import Policy, random_policy, task_rewards


def train_and_score(train: Callable[..., Policy]) -> None:
    parser = argparse.ArgumentParser(description="Train, then print the task reward on validation questions.")
    parser.add_argument("--dataset", default="world", help="a built-in data set (default: %(default)s)")
    parser.add_argument("--steps", type=int, default=32_768, help="actions to train on (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    dataset = load_dataset(options.dataset)
    policies = {"random": random_policy(options.seed), "trained": train(options.steps, options.seed, dataset=dataset)}
    for name, policy in policies.items():
        print(f"{name}: {task_rewards(policy, dataset, limit=500).mean():.3f}")
