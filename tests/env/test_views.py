import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from pettingzoo.test.state_test import test_state_space as check_state_space

from clause_env import ENV_ID, ClauseError
from clause_env.data.questions import Gold
from tests.support import dataset, example, film_graph, passage_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make(**settings):
    return pettingzoo.make("aec", ENV_ID, **settings)


def documents():
    return dataset(
        passage_graph(),
        [example("Who designed the Analytical Engine?", "Charles Babbage", support=(("Analytical Engine", 1),))],
    )


def play_randomly(env, seed, **options):
    env.reset(seed=seed, options=options)
    chance, seen = np.random.default_rng(seed), []
    for _ in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        seen.append((observation, env.state(), info, reward))
        env.step(None if terminated or truncated else chance.choice(np.flatnonzero(observation["action_mask"])))
    return seen


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_both_libraries_accept_the_views(world, kind):
    data = world if kind == "triples" else documents()
    api_test(make(dataset=data), num_cycles=100)
    seed_test(lambda: make(dataset=data), num_cycles=50)
    check_env(gymnasium.make(ENV_ID, dataset=data).unwrapped)
    check_state_space(make(dataset=data))


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_changing_the_labels_changes_only_the_reward(world, kind):
    data = dataset(world.graph, world.train[:40]) if kind == "triples" else documents()
    relabelled = dataset(data.graph, [e._replace(gold=Gold(("Peru",), (("London", 0),))) for e in data.train])
    first, second = make(dataset=data), make(dataset=relabelled)
    rewards_differ = False
    for seed in range(15):
        for a, b in zip(play_randomly(first, seed), play_randomly(second, seed), strict=True):
            assert all(np.array_equal(a[0][key], b[0][key]) for key in a[0])
            assert first.observation_space("curator").contains(a[0])
            assert np.array_equal(a[1], b[1])
            assert first.state_space.contains(a[1])
            assert a[2] | {"task_reward": 0} == b[2] | {"task_reward": 0}
            rewards_differ |= a[3] != b[3]
    assert rewards_differ


def test_rewards_are_the_task_reward_less_the_priced_costs_that_info_reports():
    env = gymnasium.make(
        ENV_ID, dataset=dataset(film_graph(), [example("who directed [Heat]", "Michael Mann")]), render_mode="ansi"
    )
    env.reset(options={"caps": {"edges": 1}, "prices": {"edges": 0.1, "steps": 0.05, "tokens": 0.01}})
    steps = [env.step(action) for action in (10, 10, 10, 0)]
    costs = [(info["edge_cost"], info["latency_cost"], info["token_cost"]) for *_, info in steps]
    assert costs == [(1, 0, 0), (0, 1, 0), (0, 0, 7), (0, 0, 0)]
    assert [reward for _, reward, *_ in steps] == pytest.approx([-0.1, -0.05, -0.07, 1.0])
    assert steps[-1][2] and steps[-1][4]["totals"] == {"edges": 1, "steps": 1, "tokens": 7}
    assert "Heat | directed by | Michael Mann" in env.render()


@pytest.mark.parametrize("options", [{"caps": {"edges": 0}}, {"question": "who directed [Zzyzx Qwerty]"}])
def test_an_episode_with_nothing_to_do_ends_on_its_first_pass(options):
    seen = play_randomly(
        make(dataset=dataset(film_graph(), [example("who directed [Heat]", "Michael Mann")])), 0, **options
    )
    assert len(seen) == 1 + 3
    assert seen[-1][2]["context"] == ""


def test_illegal_actions_raise_except_in_the_lenient_gymnasium_view(world):
    for env in (make(dataset=world), gymnasium.make(ENV_ID, dataset=world, strict=True)):
        env.reset(seed=0)
        with pytest.raises(ClauseError, match="action mask"):
            env.step(319)
    env = gymnasium.make(ENV_ID, dataset=world)
    env.reset(seed=0)
    assert env.step(319)[4]["illegal_action"]


@pytest.mark.parametrize(
    "settings",
    [{"dataset": "wordl"}, {"caps": {"tokens": -5}}, {"split": "dev"}, {"reward": "bleu"}, {"reader": "gpt"}],
)
def test_bad_settings_name_the_value(settings):
    with pytest.raises(ClauseError, match=r"wordl|-5|dev|bleu|gpt"):
        make(**settings)


def test_a_pickled_environment_goes_on_as_the_original(world):
    env = gymnasium.make(ENV_ID, dataset=world).unwrapped
    env.reset(seed=3)
    env.step(10)
    copy = pickle.loads(pickle.dumps(env))
    assert np.array_equal(env.step(10)[0]["observation"], copy.step(10)[0]["observation"])


def test_the_environment_does_not_import_ray_or_the_training_stack():
    code = "from clause_env.views import aec, single_agent; import sys"
    code += "; print({'ray', 'clause_rllib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
