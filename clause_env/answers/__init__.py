"""What counts as an answer, and how one is scored."""
