"""LC-MAPPO on a real Ray."""

import itertools
import json
import os
from dataclasses import replace

import numpy as np
import pettingzoo
import pytest
import torch

from clause_env import ENV_ID, ClauseError, Costs
from clause_env.budget import NO_CAPS
from clause_env.importing.loading import load_graph
from clause_env.ragged import starts_of
from clause_env.rules.cuts import CUTS, ILLEGAL
from clause_env.rules.moves import AGENTS
from clause_env.views.turns import TurnObserver, observe
from clause_rllib import Retriever
from clause_rllib.answering.run import Run
from clause_rllib.evaluation.scoring import clause_method, evaluate
from clause_rllib.learning.demonstration import demonstrate
from clause_rllib.training.checkpoint import Checkpoint
from clause_rllib.training.loop import train
from tests.support import dataset, example, film_graph
from tests.training.processes import SMALL, films, small_config, small_run

pytestmark = pytest.mark.usefixtures("ray")


def test_training_reaches_the_known_optimum_of_a_constrained_task(tmp_path):
    """Half of the questions cost one step and half cost two. A mean of 0.5 steps buys only the cheap half."""
    triples = [
        t
        for i in range(8)
        for t in ((f"box{i}", "colour", f"red{i}"), (f"box{i}", "owner", f"ann{i}"), (f"ann{i}", "city", f"rome{i}"))
    ]
    questions = [example(f"what colour is [box{i}]", f"red{i}") for i in range(8)]
    questions += [example(f"in which city is the owner of [box{i}]", f"rome{i}") for i in range(8)]
    # With less entropy, some seeds settle on a plan that never answers.
    pace = {"iterations": 80, "learning_rate": 7e-4, "entropy": 0.1}
    settings = replace(SMALL, caps=Costs(4, 4, 64), targets=Costs(9, 0.6, 99), varied_share=0, **pace)
    run = Run.create(tmp_path / "run", dataset(load_graph(triples), questions), replace(settings, operators=False))
    train(run)
    retriever = Retriever(run)
    result = evaluate(clause_method(retriever), retriever.reader, questions, retriever.budget).columns
    assert result["em"].tolist() == [100] * 8 + [0] * 8
    assert result["steps"].tolist() == [1] * 8 + [0] * 8
    history = [json.loads(line) for line in (run.path / "history.jsonl").read_text().splitlines()]
    assert max(row.get("price/steps", 0) for row in history) > 0


def test_the_batched_runner_and_the_aec_view_agree_on_the_same_actions(world):
    examples = world.train[:30]
    algorithm = small_config(dataset(world.graph, examples), varied_share=0).build_algo()
    algorithm.env_runner.workload = algorithm.workload
    algorithm.env_runner.prices = Costs(0.01, 0.02, 0.001)
    rollouts = algorithm.env_runner.sample(num_episodes=48).minibatches
    algorithm.stop()
    env = pettingzoo.make("aec", ENV_ID, dataset=dataset(world.graph, examples), prices=Costs(0.01, 0.02, 0.001))
    assert sum(len(rollout.questions) for rollout in rollouts) == 48
    for one in (rollout.take(np.array([index])) for rollout in rollouts for index in range(len(rollout.questions))):
        env.reset(options={"question": int(one.questions[0])})
        total = 0
        for turn, first in enumerate(starts_of(one.turns.counts)):
            rows = slice(first, first + one.turns.counts[turn])
            observation = env.last()[0]
            assert env.agent_selection == AGENTS[one.turns.agent[turn]]
            assert np.array_equal(
                np.flatnonzero(observation["action_mask"]), np.flatnonzero(one.turns.quotes[rows] != ILLEGAL)
            )
            np.testing.assert_allclose(
                observe([TurnObserver(env.unwrapped.game.episode)]).features, one.turns.features[rows], atol=1e-3
            )
            env.step(one.actions[turn])
            info = env.infos["curator"]
            assert [info["edge_cost"], info["latency_cost"], info["token_cost"]] == one.costs[turn].tolist()
            total += env.rewards["navigator"]
        assert all(env.terminations.values()) or all(env.truncations.values())
        assert total == pytest.approx(one.rewards[0] - one.costs.sum(axis=0) @ one.prices[0], abs=1e-4)
        assert len(observation["action_mask"]) == 64 * CUTS


def test_remote_learners_agree_and_overlapping_runners_are_one_update_behind():
    algorithm = small_config(runners=2, learners=2).build_algo()
    try:
        weights, prices = [], []
        for _ in range(3):
            weights.append(algorithm.network.actors.refine.weight.clone())
            prices.append(algorithm.train()["prices"])
        seen = algorithm.env_runner_group.foreach_env_runner(
            lambda r: (r.prices, r.module.network.actors.refine.weight.detach()), local_env_runner=False
        )
        learned = algorithm.learner_group.foreach_learner(
            lambda learner: learner.module["default_policy"].unwrapped().network.actors.refine.weight.detach()
        )
    finally:
        algorithm.stop()
    assert [own for own, _ in seen] == [Costs(**prices[1])] * 2 and prices[1]["edges"] > 0
    assert all(torch.equal(weight, weights[2]) for _, weight in seen) and not torch.equal(weights[1], weights[2])
    assert [torch.equal(reply.get(), algorithm.network.actors.refine.weight) for reply in learned] == [True, True]


def test_runners_help_to_link_and_teach_without_changing_the_result(world):
    data = replace(world, train=world.train[:700])
    alone, helped = (small_config(data, warm_start=700, runners=runners).build_algo() for runners in (0, 1))
    try:
        lessons = [demonstrate(own.workload, own.settings, own.crew) for own in (alone, helped)]
    finally:
        helped.stop()
    assert np.array_equal(lessons[0].actions, lessons[1].actions) and np.median(lessons[0].rewards) == 1


@pytest.mark.parametrize("runners", [0, 1])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, monkeypatch, runners):
    from clause_rllib.learning import warm_start
    from clause_rllib.rllib.algorithm import LCMAPPO
    from clause_rllib.training import loop

    monkeypatch.setattr(loop, "_VALIDATE_EVERY", 2)
    monkeypatch.setattr(loop, "_SAVE_EVERY_SECONDS", 0)
    method = {"trainer": "lc-mappo-pid", "caps": NO_CAPS, "advantage": "coma", "warm_start": 0 if runners else 16}
    method |= {"warm_start_epochs": 9, "focus": 0.5}
    settings = replace(SMALL, iterations=5, targets=Costs(1, 1, 1), runners=runners, **method)
    whole, broken = (Run.create(tmp_path / name, films(), settings) for name in ("whole", "broken"))
    train(whole)

    def interrupt(owner, name, at):
        real, calls = getattr(owner, name), itertools.count(1)

        def counted(*arguments):
            if next(calls) == at:
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, name, counted)
            train(broken)

    if settings.warm_start:
        interrupt(warm_start, "imitation_loss", 6)
        assert Checkpoint.load(broken.checkpoint_path).algorithm["lc_mappo"]["warm_start"]["step"] == 5
    interrupt(LCMAPPO, "training_step", 4)
    train(broken)
    last = [
        json.loads((run.path / "history.jsonl").read_text().splitlines()[-2]) | {"seconds": 0}
        for run in (whole, broken)
    ]
    assert last[0] == last[1] and last[0]["iteration"] == 5
    assert whole.policy_path.read_bytes() == broken.policy_path.read_bytes()


def test_a_language_models_score_can_be_the_reward(tmp_path):
    settings = replace(
        SMALL,
        iterations=1,
        warm_start=64,
        warm_start_epochs=40,
        episodes_per_iteration=8,
        varied_share=0,
        reward="em",
        reader="hf:google/flan-t5-small",
    )
    run = Run.create(
        tmp_path / "run",
        dataset(film_graph(), [example("who directed [Heat]", "michael mann!", "Michael Mann")]),
        settings,
    )
    train(run)
    assert json.loads((run.path / "history.jsonl").read_text().splitlines()[-1])["validation/reward"] == 1


def test_an_error_in_a_runner_reaches_the_user(tmp_path):
    driver = os.getpid()
    with pytest.raises(ClauseError, match="one finite number"):
        train(
            small_run(tmp_path / "run", iterations=1, runners=1),
            lambda texts, *_: [0.0] * len(texts) * (os.getpid() == driver),
        )
