"""The equations, against values worked out by hand or by brute force."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clause_env import Budget, Costs, Task
from clause_env.rules.cuts import CUTS, ILLEGAL
from clause_rllib.learning.workload import architecture
from clause_rllib.policy.critic import MonotonicMixer
from clause_rllib.policy.duals import make_duals
from clause_rllib.policy.losses import (
    ActorCritic,
    clipped_objective,
    lagrangian_advantage,
    lambda_returns,
    with_lag_corrected,
)
from clause_rllib.policy.play import Team, play
from clause_rllib.policy.rollouts import Recorder
from clause_rllib.policy.segments import segment_argmax, segment_sum
from clause_rllib.settings import Settings
from tests.support import example, film_graph, workload_of

CPU = torch.device("cpu")


def test_lambda_returns_of_two_episodes():
    signals, baseline = torch.tensor([[0.0], [2.0], [1.0], [5.0]]), torch.tensor([[9.0], [4.0], [6.0], [7.0]])
    returns = lambda_returns(signals, baseline, torch.tensor([0, 0, 0, 1]), torch.tensor([0, 1, 2, 0]), 0.5)
    # G2 = 1; G1 = 2 + 6/2 + 1/2; G0 = 0 + 4/2 + 5.5/2. The second episode is its one reward.
    assert returns.flatten().tolist() == [4.75, 5.5, 1.0, 5.0]


def test_the_advantage_subtracts_each_priced_cost_advantage():
    action_values, baseline = torch.tensor([[1.0, 3.0, 2.0, 1.0]]), torch.tensor([[0.5, 1.0, 3.0, 1.0]])
    advantage = lagrangian_advantage(action_values, baseline, torch.tensor([[0.1, 0.2, 9.0]]))
    assert advantage.item() == pytest.approx(0.5 - 0.1 * 2 + 0.2 * 1)


def test_the_objective_is_clipped_only_where_that_is_pessimistic():
    ratios, advantages = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert clipped_objective(ratios.log(), torch.zeros(4), advantages, 0.2).item() == pytest.approx(
        (1.2 - 2 + 0.5 - 0.8) / 4
    )


def test_the_mixer_follows_its_equation():
    mixer = MonotonicMixer(1)
    for layer, weight in ((mixer.weights, -1.0), (mixer.bias, 0.25)):
        torch.nn.init.constant_(layer.weight, weight)
        torch.nn.init.zeros_(layer.bias)
    mixed = mixer(torch.tensor([[2.0]]), torch.arange(12.0).view(1, 3, 4))
    assert mixed[0].tolist() == pytest.approx([math.log(1 + math.exp(-2)) * total + 0.5 for total in (12, 15, 18, 21)])


@given(seed=st.integers(0, 10**6), agent=st.integers(0, 2))
def test_raising_a_utility_never_lowers_the_mix(seed, agent):
    torch.manual_seed(seed)
    mixer, state, utilities = MonotonicMixer(8), 10 * torch.randn(16, 8), torch.randn(16, 3, 4)
    raised = utilities.clone()
    raised[:, agent] += torch.rand(16, 4)
    assert (mixer(state, raised) >= mixer(state, utilities)).all()


@pytest.fixture(scope="module")
def sampled():
    workload = workload_of(
        film_graph(),
        [example("who acted with [Val Kilmer]", "Tom Cruise"), example("who directed [Heat]", "Michael Mann")],
    )
    torch.manual_seed(0)
    network, questions = ActorCritic(architecture(Task(film_graph()), Settings())), np.array([0, 1, 0, 1])
    budgets = [Budget(Costs(6, 4, 60), Costs(0.01, 0.02, 0.001))] * 4
    for seed in range(200):  # An untrained team often stops before the Curator has had a turn.
        episodes, recorder = workload.episodes(questions, budgets), Recorder()
        play(episodes, Team(network.actors, episodes, np.random.default_rng(seed)), recorder)
        if any(episode.context.items for episode in episodes):
            break
    rollout = recorder.finish(episodes, questions, [0.1, 0.2, 0.3, 0.4]).take(np.array([2, 0, 3, 1]))
    return network, workload.minibatch(rollout, Costs(2, 4, 8), CPU), [episodes[index] for index in (2, 0, 3, 1)]


def test_the_counterfactual_baseline_is_the_policy_mean_over_the_agents_own_actions(sampled):
    network, batch, _ = sampled
    with torch.no_grad():
        policy, values = network(batch)
        assert set(batch.turns.agent.tolist()) == {0, 1, 2}
        for turn in range(len(batch.played)):
            expected = torch.zeros(4)
            for row, cut in ((batch.turns.owner == turn)[:, None] & (batch.turns.quotes != ILLEGAL)).nonzero().tolist():
                played = batch.played.clone()
                played[turn] = row * CUTS + cut
                value = network.critic(batch.turns, policy, played, batch.latest, batch.scales).played[turn]
                expected += policy.logp(played)[turn].exp() * value
            assert values.baseline[turn].tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_the_learner_sees_the_policy_that_sampled_and_only_legal_actions(sampled):
    network, batch, _ = sampled
    policy = network(batch)[0]
    logp = policy.logp(torch.arange(batch.turns.quotes.numel())).view(-1, CUTS).detach()
    assert policy.total_entropy().item() == pytest.approx(-(logp.exp() * logp).sum().item(), rel=1e-4)
    assert logp.flatten()[batch.played].tolist() == pytest.approx(batch.old_logp.tolist(), abs=1e-4)
    assert logp.exp()[batch.turns.quotes == ILLEGAL].sum() == 0
    assert segment_sum(logp.exp().sum(dim=1), batch.turns.owner, len(batch.played)).tolist() == pytest.approx(
        [1] * len(batch.played), abs=1e-5
    )


def test_actions_of_older_weights_count_by_their_chances_now_up_to_a_limit(sampled):
    network, batch, _ = sampled
    shift = torch.tensor([0.5, 1.5, 9.0]).log().repeat(len(batch.played))[: len(batch.played)]
    corrected = with_lag_corrected(batch._replace(old_logp=batch.old_logp - shift), network.actors)
    assert corrected.weights[:3].tolist() == pytest.approx([0.5, 1.5, 2.0], abs=1e-3)
    assert corrected.old_logp.tolist() == pytest.approx(batch.old_logp.tolist(), abs=1e-4)


def test_a_minibatch_holds_each_episodes_reward_scaled_costs_and_idle_agents_last_turns(sampled):
    _, batch, episodes = sampled
    totals = [
        [reward, e.costs.edges / 2, e.costs.steps / 4, e.costs.tokens / 8]
        for reward, e in zip((0.3, 0.1, 0.4, 0.2), episodes, strict=True)
    ]
    np.testing.assert_allclose(segment_sum(batch.signals, batch.episode, 4), totals, rtol=1e-5)
    expected = []
    for episode in episodes:
        last = [-1, -1, -1]
        for move in episode.moves:
            last[move.agent] = len(expected)
            expected.append(list(last))
    assert batch.latest.tolist() == expected


def test_segment_argmax_takes_the_first_of_equals():
    assert segment_argmax(np.array([1, 3, 3, 7, 2, 5.0]), np.array([3, 1, 2])).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("trainer", "first", "second"),
    [
        # Errors are (+0.5, -0.5, +0.3), then (-0.2, +0.2, -0.6). Prices are multipliers over targets (10, 2, 100).
        ("lc-mappo", (0.005, 0, 0.0003), (0.003, 0.01, 0)),
        ("lc-mappo-pid", (0.01, 0, 0.0006), (0.001, (0.02 + 0.02 + 0.035) / 2, 0)),
        ("rcpo", (0.001, 0.005, 0.0001), (0, 0, 0)),
        ("mappo", (0, 0, 0), (0, 0, 0)),
        ("fixed-penalty", (0.1, 0.2, 0.3), (0.1, 0.2, 0.3)),
    ],
)
def test_dual_updates(trainer, first, second):
    duals = make_duals(
        Settings(trainer=trainer, targets=Costs(10, 2, 100), dual_rate=0.1, fixed_prices=Costs(0.1, 0.2, 0.3))
    )
    duals.update(Costs(15, 1, 130))
    assert duals.prices == pytest.approx(first)
    duals.update(Costs(8, 2.4, 40))
    assert duals.prices == pytest.approx(second)
