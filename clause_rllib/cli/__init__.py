"""The `clause` command."""
