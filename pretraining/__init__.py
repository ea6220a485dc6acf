"""Pretraining one policy on many graphs."""
