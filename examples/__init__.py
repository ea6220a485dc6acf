"""The environment in other libraries' stock algorithms."""
