"""The one exception that means "the user can fix this"."""


class ClauseError(ValueError):
    """Bad input or a damaged file. The message names the cause and, where there is one, the fix."""
