"""Data sets: the built-in ones and users' own."""
