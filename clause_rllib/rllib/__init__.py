"""LC-MAPPO as RLlib components. Start Ray with `clause_rllib.launcher` before building them."""
