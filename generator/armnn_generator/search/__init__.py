"""Looks for faults in random graphs, and shrinks and groups what it finds."""
