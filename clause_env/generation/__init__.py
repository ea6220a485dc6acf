"""Training questions made from a graph's own paths."""
