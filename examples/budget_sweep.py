"""A sweep over the target on edges, on a plain `tune.Tuner`: `python -m examples.budget_sweep`."""

from ray import tune

from clause_rllib import LCMAPPO, LCMAPPOConfig, ray_session

config = (
    LCMAPPOConfig()
    .environment("clause/Clause-v0", env_config={"dataset": "world"})
    .training(targets={"edges": tune.grid_search([2, 4, 8])}, max_questions=3000, warm_start=6000)
    .evaluation(evaluation_interval=10)
    .debugging(seed=0)
)

if __name__ == "__main__":
    with ray_session():  # Tune's own start would listen beyond loopback.
        run_config = tune.RunConfig(stop={"training_iteration": 30}, verbose=0)
        results = tune.Tuner(LCMAPPO, param_space=config, run_config=run_config).fit()
    for result in results:
        scores = result.metrics["evaluation"]["env_runners"]
        print(f"target {result.config['targets']['edges']}: reward {scores['reward']:.2f}, {scores['edges']:.1f} edges")
