"""Judges records under a policy, and gates the results under expectations."""
