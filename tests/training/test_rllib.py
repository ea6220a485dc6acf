"""LC-MAPPO as RLlib's and Tune's users drive it."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from ray import tune
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining

from clause_env import ClauseError, Costs
from clause_rllib import LCMAPPO, LCMAPPOConfig, Retriever, Settings
from tests.training.processes import films, small_config

pytestmark = pytest.mark.usefixtures("ray")


def weight(algorithm):
    return algorithm.network.actors.refine.weight.detach().clone()


def learned(result, name):
    return result["learners"]["default_policy"][name]


def test_a_users_callback_runs_beside_the_multipliers_and_rllibs_settings_act():
    class Mine(RLlibCallback):
        def on_sample_end(self, *, samples, metrics_logger, **kwargs):
            metrics_logger.log_value("played", len(samples), reduce="sum")

        def on_train_result(self, *, result, **kwargs):
            result["seen"] = result["prices"]["edges"]

    result = small_config().callbacks(Mine).training(lr=0.007, num_epochs=3).build_algo().train()
    assert result["seen"] == result["prices"]["edges"] > 0 and result["env_runners"]["played"] == 64
    assert learned(result, "default_optimizer_learning_rate") == 0.007
    assert learned(result, "num_module_steps_trained") == 3 * result["env_runners"]["num_env_steps_sampled"]


def test_weights_can_be_set_and_settings_come_as_tune_gives_them():
    config = small_config().training(episodes_per_iteration=32.0, targets={"edges": 1}).training(targets={"steps": 2})
    first, second = config.build_algo(), config.debugging(seed=5).build_algo()
    assert first.train()["env_runners"]["num_episodes"] == 32 and first.settings.targets[:2] == (1, 2)
    second.set_weights(first.get_weights())
    assert torch.equal(weight(first), weight(second))


class PerEpisode(RLlibCallback):
    def on_episode_end(self, **kwargs):
        pass


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.training(train_batch_size_per_learner=99), "episodes_per_iteration"),
        (lambda c: c.training(gamma=0.9), "gamma"),
        (lambda c: c.training(kl_coeff=0.1), "kl_coeff"),
        (lambda c: c.training(lr=[[0, 1e-3], [99, 1e-4]]), "^lr must be a finite number"),
        (lambda c: c.training(lr=-1), "lr cannot be negative"),
        (lambda c: c.training(num_epochs=1.5), "num_epochs must be a whole number"),
        (lambda c: c.training(targets={"edge": 2}), "keys among edges"),
        (lambda c: c.training(prices={"edges": 0.1}), "fixed-penalty"),
        (lambda c: c.update_from_dict({"learning_rte": 1}), "learning_rte"),
        (lambda c: c.environment("CartPole-v1"), "clause/Clause-v0"),
        (lambda c: c.environment(env_config={"colour": 1}), "colour"),
        (lambda c: c.env_runners(num_envs_per_env_runner=8), "num_envs_per_env_runner"),
        (lambda c: c.learners(num_learners=2, num_gpus_per_learner=0.5), "cannot share a GPU"),
        (lambda c: c.callbacks(PerEpisode), "on_sample_end"),
    ],
)
def test_a_setting_that_would_not_act_is_refused(change, message):
    with pytest.raises(ClauseError, match=message):
        change(small_config()).build_algo()


def test_the_warm_start_is_made_once_and_its_policy_can_be_evaluated_and_saved_as_a_run(tmp_path):
    config = small_config(warm_start=400, warm_start_epochs=60, targets=Costs(9, 9, 99), varied_share=0)
    algorithm = config.evaluation(evaluation_interval=1).build_algo()
    assert algorithm.evaluate()["env_runners"]["reward"] > 0.9
    assert algorithm.train()["evaluation"]["env_runners"]["within_targets"] == 1
    assert Retriever(algorithm.save_run(tmp_path / "run")).answer("who directed [Heat]").answers == ["Michael Mann"]
    restored = config.build_algo()
    restored.restore_from_path(algorithm.save_to_path(tmp_path / "checkpoint"))
    restored.warm_start()
    assert torch.equal(weight(restored), weight(algorithm)) and restored.iteration == 1


def test_evaluation_runners_score_as_the_driver_does():
    config = small_config().training(varied_share=0.5)
    alone, helped = (config.copy().evaluation(evaluation_num_env_runners=n).build_algo() for n in (0, 1))
    try:
        assert helped.evaluate()["env_runners"] == pytest.approx(alone.evaluate()["env_runners"])
    finally:
        helped.stop()


def test_a_checkpoint_goes_on_in_a_new_process_that_has_none_of_the_first_ones_files(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUSE_CACHE", str(tmp_path / "first"))
    algorithm = small_config().build_algo()
    algorithm.train()
    monkeypatch.chdir(tmp_path)
    algorithm.save_to_path("checkpoint")
    expected = algorithm.train()["prices"]
    (tmp_path / "first").rename(tmp_path / "gone")
    # Ray is imported first, as in most programs, and the algorithm has to start it.
    code = """
import json, ray
from clause_rllib import LCMAPPO
result = LCMAPPO.from_checkpoint("checkpoint").train()
print(json.dumps([result["training_iteration"], result["prices"], ray.nodes()[0]["NodeManagerAddress"]]))
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_ENABLE")}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment | {"CLAUSE_CACHE": "second"})
    assert json.loads(printed.splitlines()[-1]) == [2, pytest.approx(expected), "127.0.0.1"]


def tuner(path, config, iterations, scheduler, **options):
    stop, often = {"training_iteration": iterations}, tune.CheckpointConfig(checkpoint_frequency=1, num_to_keep=4)
    return tune.Tuner(
        LCMAPPO,
        param_space=config,
        tune_config=tune.TuneConfig(scheduler=scheduler, metric="env_runners/edges", mode="min", **options),
        run_config=tune.RunConfig(name="sweep", storage_path=str(path), stop=stop, checkpoint_config=often, verbose=0),
    )


def test_a_grid_gives_different_trials_and_a_failed_one_is_restored(tmp_path):
    mark = tmp_path / "failed"

    def fail_once(*, algorithm, **kwargs):
        if algorithm.iteration == 2 and algorithm.config.targets["edges"] > 9 and not mark.exists():
            mark.touch()
            raise RuntimeError("a power cut")

    settings = Settings(targets=Costs(tune.grid_search([0.5, 50]), 99, 999), warm_start=0, augment=False)
    config = LCMAPPOConfig().using(replace(settings, episodes_per_iteration=32))
    config.environment(env_config={"dataset": films()}).callbacks(on_train_result=fail_once)
    assert tuner(tmp_path, config, 3, ASHAScheduler(max_t=9, grace_period=3)).fit().num_errors == 1
    results = tune.Tuner.restore(str(tmp_path / "sweep"), LCMAPPO, param_space=config, resume_errored=True).fit()
    ends = {
        r.config["targets"]["edges"]: (r.metrics["training_iteration"], r.metrics["prices"]["edges"] > 0)
        for r in results
    }
    assert ends == {0.5: (3, True), 50: (3, False)}
    assert LCMAPPO.from_checkpoint(results[0].checkpoint).iteration == 3


def test_population_based_training_copies_a_trial_and_its_new_rate_acts(tmp_path):
    scheduler = PopulationBasedTraining(
        "training_iteration", perturbation_interval=2, hyperparam_mutations={"lr": [0.003]}, synch=True
    )
    config = small_config().training(lr=tune.grid_search([1e-5, 2e-5]))
    results = tuner(tmp_path, config, 3, scheduler).fit()
    rates = {learned(result.metrics, "default_optimizer_learning_rate") for result in results}
    assert not results.errors and len(rates) == 2 and not rates <= {1e-5, 2e-5}


def test_the_example_sweep_is_short_and_its_config_is_sound():
    from examples import budget_sweep

    assert len(Path(budget_sweep.__file__).read_text().splitlines()) <= 25
    budget_sweep.config.validate()
