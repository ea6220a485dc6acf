"""Other ways to gather a context, over the same graph and under the same caps."""
