"""Training a run on Ray: the loop, its checkpoints and its logs."""
