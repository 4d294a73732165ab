"""Compares a candidate's run with a base's."""
