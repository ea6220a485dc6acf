"""Scoring a method, the baselines to score it against, and sweeps."""
