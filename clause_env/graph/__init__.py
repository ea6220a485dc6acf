"""The graph store: building it, opening it and finding names in it."""
