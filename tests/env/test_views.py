import copy
import multiprocessing
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
import torch
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from pettingzoo.test.state_test import test_state_space as check_state_space

from clause_env import ENV_ID, ClauseError, SafetyStep
from clause_env.data.questions import Gold
from clause_env.rules.observation import CHOICE_FEATURES, STATE_FEATURES
from tests.support import dataset, example, film_graph, passage_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make(**settings):
    return pettingzoo.make("aec", ENV_ID, **settings)


def make_parallel(**settings):
    return pettingzoo.make("parallel", ENV_ID, **settings)


def make_single(**settings):
    return gymnasium.make(ENV_ID, **settings)


def heat():
    return dataset(film_graph(), [example("who directed [Heat]", "Michael Mann")])


def legal_action(mask, chance):
    return chance.choice(np.flatnonzero(mask))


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
    parallel_api_test(make_parallel(dataset=data), num_cycles=100)
    parallel_seed_test(lambda: make_parallel(dataset=data), num_cycles=50)
    check_env(gymnasium.make(ENV_ID, dataset=data).unwrapped)
    check_state_space(make(dataset=data))


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_changing_the_labels_changes_only_the_reward(world, kind):
    data = dataset(world.graph, world.train[:40]) if kind == "triples" else documents()
    golds = (Gold(("Peru",), (("London", 0),)), Gold(()))
    relabelled = dataset(data.graph, [e._replace(gold=golds[n % 2]) for n, e in enumerate(data.train)])
    first, second = make(dataset=data), make(dataset=relabelled)
    rewards_differ, unscored = False, dict.fromkeys(("task_reward", "em", "f1"))
    for seed in range(60):
        for a, b in zip(play_randomly(first, seed), play_randomly(second, seed), strict=True):
            assert all(np.array_equal(a[0][key], b[0][key]) for key in a[0])
            assert first.observation_space("curator").contains(a[0])
            assert np.array_equal(a[1], b[1])
            assert first.state_space.contains(a[1])
            assert a[2] | unscored == b[2] | unscored
            rewards_differ |= a[3] != b[3]
    assert rewards_differ


def test_rewards_are_the_task_reward_less_the_priced_costs_that_info_reports():
    env = make_single(dataset=heat(), render_mode="ansi")
    env.reset(options={"caps": {"edges": 1}, "prices": {"edges": 0.1, "steps": 0.05, "tokens": 0.01}})
    steps = [env.step(action) for action in (10, 10, 10, 0)]
    costs = [(info["edge_cost"], info["latency_cost"], info["token_cost"]) for *_, info in steps]
    assert costs == [(1, 0, 0), (0, 1, 0), (0, 0, 7), (0, 0, 0)]
    assert [reward for _, reward, *_ in steps] == pytest.approx([-0.1, -0.05, -0.07, 1.0])
    assert steps[-1][2] and steps[-1][4]["totals"] == {"edges": 1, "steps": 1, "tokens": 7}
    assert "Heat | directed by | Michael Mann" in env.render()


@pytest.mark.parametrize("options", [{"caps": {"edges": 0}}, {"question": "who directed [Zzyzx Qwerty]"}])
def test_an_episode_with_nothing_to_do_ends_on_its_first_pass(options):
    seen = play_randomly(make(dataset=heat()), 0, **options)
    assert len(seen) == 1 + 3
    assert seen[-1][2]["context"] == ""


def test_illegal_actions_raise_except_in_the_lenient_gymnasium_view(world):
    for env in (make(dataset=world), gymnasium.make(ENV_ID, dataset=world, strict=True)):
        env.reset(seed=0)
        with pytest.raises(ClauseError, match="action mask"):
            env.step(639)
    env = gymnasium.make(ENV_ID, dataset=world)
    env.reset(seed=0)
    assert env.step(639)[4]["illegal_action"]


@pytest.mark.parametrize(
    "settings",
    [{"dataset": "wordl"}, {"caps": {"tokens": -5}}, {"split": "dev"}, {"reward": "bleu"}, {"reader": "gpt"}],
)
def test_bad_settings_name_the_value(settings):
    with pytest.raises(ClauseError, match=r"wordl|-5|dev|bleu|gpt"):
        make(**settings)


@pytest.mark.parametrize("max_turns", [96, 4])
def test_the_parallel_view_plays_the_same_game_as_the_aec_view(world, max_turns):
    settings = {"dataset": world, "prices": {"edges": 0.01, "steps": 0.02}, "max_turns": max_turns}
    turns, together = make(**settings), make_parallel(**settings, strict=True)
    chance = np.random.default_rng(0)
    for seed in range(5):
        turns.reset(seed=seed)
        observations, infos = together.reset(seed=seed)
        while together.agents:
            active = turns.agent_selection
            assert data_equivalence(observations[active], turns.observe(active))
            for agent in turns.agents:
                assert infos[agent] == turns.infos[agent] | {"active_agent": active, "illegal_action": False}
                assert agent == active or np.flatnonzero(observations[agent]["action_mask"]).tolist() == [0]
            actions = {agent: legal_action(seen["action_mask"], chance) for agent, seen in observations.items()}
            turns.step(actions[active])
            observations, *outcome, infos = together.step(actions)
            assert outcome == [turns.rewards, turns.terminations, turns.truncations]
        assert [info["task_reward"] for info in infos.values()] == [turns.infos["curator"]["task_reward"]] * 3


def test_the_parallel_view_needs_only_the_active_agents_action_and_checks_it():
    lenient, strict = make_parallel(dataset=heat()), make_parallel(dataset=heat(), strict=True)
    with pytest.raises(ClauseError, match="reset"):
        lenient.step({"architect": 0})
    lenient.reset()
    strict.reset()
    with pytest.raises(ClauseError, match="architect's turn"):
        lenient.step({"curator": 0})
    for action in (640, -1, 1.5, None, np.array([10])):
        with pytest.raises(ClauseError, match="from 0 to 639"):
            lenient.step({"architect": action})
    with pytest.raises(ClauseError, match="action mask"):
        strict.step({"architect": 639})
    assert strict.step({"architect": np.array(10), "curator": 639})[4]["curator"]["edge_cost"] == 1
    info = lenient.step({"architect": 639})[4]["architect"]
    assert info["illegal_action"] and info["totals"]["edges"] == 0


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("autoreset", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_environment_plays_as_its_parts_would_alone(world, mode, autoreset):
    settings = {"dataset": dataset(world.graph, world.train[:40]), "prices": {"edges": 0.01}, "max_turns": 8}
    alone = [make_single(**settings) for _ in range(2)]
    expected = [env.reset(seed=5 + i)[0] for i, env in enumerate(alone)]
    envs = gymnasium.make_vec(ENV_ID, 2, mode, {"autoreset_mode": autoreset}, strict=True, **settings)
    observations, _ = envs.reset(seed=5)
    chance, ended, episodes = np.random.default_rng(0), [False, False], 0
    for _ in range(40):
        for i in range(2):
            assert data_equivalence({key: rows[i] for key, rows in observations.items()}, expected[i])
        assert np.array_equal(envs.call("action_masks"), observations["action_mask"])
        actions = [legal_action(mask, chance) for mask in observations["action_mask"]]
        observations, rewards, terminated, truncated, infos = envs.step(np.array(actions))
        for i, env in enumerate(alone):
            if ended[i]:
                expected[i], ended[i] = env.reset()[0], False
                continue
            expected[i], *outcome, info = env.step(actions[i])
            assert outcome == [rewards[i], terminated[i], truncated[i]]
            ended[i], reported = any(outcome[1:]), infos
            episodes += ended[i]
            if ended[i] and autoreset is AutoresetMode.SAME_STEP:
                expected[i], ended[i], reported = env.reset()[0], False, infos["final_info"]
            assert {name: reported["totals"][name][i] for name in info["totals"]} == info.pop("totals")
            assert {key: reported[key][i] for key in info} == info
    envs.close()
    assert episodes >= 8


def test_a_vector_environment_does_not_round_task_rewards_to_the_first_ones_type():
    scores = iter([0, 0.5])
    envs = gymnasium.make_vec(ENV_ID, 2, "sync", dataset=heat(), reward=lambda *_: [next(scores)])
    envs.reset()
    assert envs.step(np.zeros(2, int))[4]["task_reward"].tolist() == [0, 0.5]


def test_a_forked_worker_keeps_torch_to_one_thread():
    env, forks, before = make_single(dataset=heat()), multiprocessing.get_context("fork"), torch.get_num_threads()
    threads = forks.Value("i")

    def work():
        torch.set_num_threads(2)
        env.reset()
        threads.value = torch.get_num_threads()

    worker = forks.Process(target=work, daemon=True)
    worker.start()
    worker.join()
    assert (threads.value, torch.get_num_threads()) == (1, before)


def advance(env, chance):
    """One random legal action in any view, or a reset if the episode is over, and what the view then shows."""
    game = env.unwrapped.game
    if game.episode.done:
        return env.reset(), game.state()
    action = legal_action(game.action_mask(), chance)
    if isinstance(env, pettingzoo.ParallelEnv):
        return env.step(dict.fromkeys(env.agents, action))
    return env.step(action) or env.last()


@pytest.mark.parametrize("view", [make, make_parallel, make_single])
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_a_duplicate_goes_on_as_the_original_and_apart_from_it(world, view, duplicate, kind):
    env = view(dataset=dataset(world.graph, world.train[:40]) if kind == "triples" else documents())

    def go_on(env, steps):
        chance = np.random.default_rng(1)
        return [advance(env, chance) for _ in range(steps)]

    fresh = duplicate(env)
    assert data_equivalence(env.reset(seed=3), fresh.reset(seed=3))
    assert data_equivalence(go_on(env, 3), go_on(fresh, 3), exact=True)
    while env.unwrapped.game.episode.done or not env.unwrapped.game.episode.moves:
        go_on(env, 1)
    midway = duplicate(env)
    assert data_equivalence(go_on(env, 120), go_on(midway, 120), exact=True)


@pytest.mark.parametrize("kind", ["triples", "documents"])
def test_the_layout_finds_each_choices_row_and_actions(world, kind):
    env = make(dataset=world if kind == "triples" else documents())
    layout, stop = env.layout, 1 + CHOICE_FEATURES.index("stop")
    seen = [observation for observation, *_ in play_randomly(env, 0)[:-3]]
    heads, rows = layout.split(np.stack([observation["observation"] for observation in seen]))
    masks = np.stack([observation["action_mask"] for observation in seen]).reshape(-1, layout.rows, layout.cuts)
    assert heads.shape == (len(seen), 3 + len(STATE_FEATURES) + 384 + 4 * 63)
    assert np.array_equal(rows[..., 0], masks.any(axis=2))
    assert rows[:, 0, stop].all() and not rows[:, 1:, stop].any()


def test_numeric_info_has_the_same_numbers_under_the_same_keys_at_every_step():
    env = make_single(dataset=heat(), numeric_info=True, caps={"edges": 1})
    infos = [env.reset()[1], *(env.step(action)[4] for action in (10, 10, 10, 0))]
    assert all(info.keys() == infos[0].keys() for info in infos)
    assert all(isinstance(value, int | float) for info in infos for value in info.values())
    assert [info["agent"] for info in infos[:3]] == [0, 1, 2]
    assert [info["task_reward"] for info in infos] == [0, 0, 0, 0, 1]
    assert [infos[-1][f"total_{name}"] for name in ("edges", "steps", "tokens")] == [1, 1, 7]


def test_the_environment_does_not_import_ray_or_the_training_stack():
    code = "from clause_env.views import aec, parallel, single_agent; import sys"
    code += "; print({'ray', 'clause_rllib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("view", [make, make_parallel, make_single])
def test_an_unknown_reset_option_is_named(view):
    with pytest.raises(ClauseError, match="'cap'"):
        view(dataset=heat()).reset(options={"cap": {"edges": 1}})


def test_the_cost_is_each_targets_share_and_the_ending_is_scored():
    env = SafetyStep(gymnasium.make(ENV_ID, dataset=heat(), targets={"edges": 2, "steps": 4}, caps={"edges": 1}))
    env.reset(seed=0)
    steps = [env.step(action) for action in (10, 10, 10, 0)]
    info = steps[-1][5]
    assert (
        steps[-1][3]
        and sum(step[2] for step in steps) == (info["totals"]["edges"] / 2 + info["totals"]["steps"] / 4) / 2
    )
    assert (info["em"] + info["f1"]) / 2 == info["task_reward"] and info["within_targets"] and info["group"] == ""
    assert env.unwrapped.state_space.contains(env.unwrapped.state())


def test_a_budget_survives_an_autoreset_but_not_a_seed():
    env = gymnasium.make(ENV_ID, dataset=heat()).unwrapped
    caps = []
    for arguments in ({"options": {"caps": {"edges": 1}}}, {}, {"seed": 0}):
        env.reset(**arguments)
        caps.append(env.game.episode.budget.caps.edges)
    assert caps == [1, 1, 256]


def test_supersuit_can_wrap_plain_observations_with_the_mask_in_info():
    env = supersuit.frame_stack_v1(pettingzoo.make("parallel", ENV_ID, dataset=heat(), mask_in_info=True), 2)
    observations, infos = env.reset(seed=0)
    while env.agents:
        assert observations["curator"].shape == (2 * env.unwrapped.layout.observation_size,)
        actions = {agent: np.flatnonzero(infos[agent]["action_mask"])[-1] for agent in env.agents}
        observations, *_, infos = env.step(actions)
    assert not infos["curator"]["illegal_action"] and "task_reward" in infos["curator"]


def test_supersuits_autoreset_keeps_the_last_steps_costs():
    parallel = pettingzoo.make("parallel", ENV_ID, dataset=heat(), mask_in_info=True, caps={"edges": 1})
    env = supersuit.pettingzoo_env_to_vec_env_v1(parallel)
    env.reset(seed=0)
    steps = [env.step(np.full(3, action)) for action in (10, 10, 10, 0)]
    assert steps[-1][2].all() and steps[-1][4][0]["totals"] == {"edges": 1, "steps": 1, "tokens": 7}


@pytest.mark.parametrize("seed", range(20))
def test_the_costs_that_an_agent_loop_sees_add_up_to_the_totals(seed):
    env, random, seen = make(dataset=heat(), max_turns=4), np.random.default_rng(seed), np.zeros(3)
    env.reset(seed=seed)
    for _ in env.agent_iter():
        observation, _, terminated, truncated, info = env.last()
        seen += [info["edge_cost"], info["latency_cost"], info["token_cost"]]
        env.step(None if terminated or truncated else random.choice(np.flatnonzero(observation["action_mask"])))
    assert seen.tolist() == list(info["totals"].values())
