"""The networks, the losses and the multipliers. These use torch but not Ray."""
