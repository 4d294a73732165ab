"""Finds the operator, or the shortest run of operators, that makes a case go wrong."""
