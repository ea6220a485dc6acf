"""The rules of an episode. Every view, the runner and the retriever play by these."""
