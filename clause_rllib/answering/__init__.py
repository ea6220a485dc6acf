"""Using a trained run: answering and evaluating. Nothing here loads Ray."""
