"""Learning without Ray: teachers, the warm start and validation."""
