"""The kinds of remote: where one is, and how files get to it and from it."""
