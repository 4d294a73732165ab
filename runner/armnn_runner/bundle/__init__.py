"""Packs the runner, its dependencies and goldens into one archive for a board with no network."""
