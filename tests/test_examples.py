from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from clause_env import ENV_ID
from examples import maskable_ppo, rllib_ppo, torchrl_ppo
from examples.scoring import random_policy, task_rewards

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")

# Short episodes with few choices, so that a few thousand steps hold enough of them to learn from.
SETTINGS = {"caps": {"steps": 1}, "operators": False}


@pytest.fixture(scope="module")
def one_hop(world):
    def first(examples, count):
        return [example for example in examples if example.group == "1-hop"][:count]

    return replace(world, train=first(world.train, 256), validation=first(world.validation, 128))


def assert_learned(policy, data):
    chance, trained = (task_rewards(player, data, **SETTINGS).mean() for player in (random_policy(), policy))
    assert trained > chance + 0.3


def test_rllibs_ppo_learns_and_acts_on_one_observation_or_a_batch(one_hop, ray):
    policy = rllib_ppo.train(6144, dataset=one_hop, **SETTINGS)
    assert_learned(policy, one_hop)
    env = gymnasium.make(ENV_ID, dataset=one_hop, **SETTINGS)
    seen = [env.reset(options={"question": question})[0] for question in range(20)]
    actions = policy({key: np.stack([observation[key] for observation in seen]) for key in seen[0]})
    assert actions.tolist() == [int(policy(observation)) for observation in seen]
    assert len(set(actions)) > 1


def test_maskable_ppo_learns(one_hop):
    assert_learned(maskable_ppo.train(8192, dataset=one_hop, **SETTINGS), one_hop)


def test_torchrls_ppo_learns(one_hop):
    assert_learned(torchrl_ppo.train(6144, dataset=one_hop, **SETTINGS), one_hop)


def test_a_seed_that_rllib_repeats_does_not_repeat_the_questions(world):
    def questions():
        env, drawn = rllib_ppo.make_env({"dataset": world}), []
        for _ in range(3):
            env.reset(seed=7)
            drawn.append(env.get_sub_environments.game.episode.query.text)
        return drawn

    assert len(set(questions())) == 3
    assert questions() == questions()
