"""The one exception that users are meant to see."""


class GoldenError(Exception):
    """The job could not be carried out. The message is one line: what, where, and what to do."""
