"""Reads the files that people give, and writes files whole or not at all."""
