"""Sweeps on Ray Tune, and their frontier plot."""
