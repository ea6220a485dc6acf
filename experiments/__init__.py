"""The experiments behind docs/results.md. Each module is one `make` target."""
