"""The self-contained page that shows how a question was answered."""
