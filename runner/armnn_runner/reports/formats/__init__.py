"""A module for each format of a report."""
