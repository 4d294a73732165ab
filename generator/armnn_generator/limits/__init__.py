"""Finds out what honest rounding can do to a case, and gives the case limits of its own and a twin."""
