"""LC-MAPPO as RLlib components."""
