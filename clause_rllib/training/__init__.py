"""From a data set to a trained run: the workload, the warm start and the training loop."""
