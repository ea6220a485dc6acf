"""Retrievers for other frameworks. Each needs its extra: `pip install ".[langchain]"` or `".[llamaindex]"`."""
