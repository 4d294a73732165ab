"""Ranks the backends, options and delegates under which a model was run. Not part of a bundle."""

FORMATS = ("text", "json", "markdown", "html")
