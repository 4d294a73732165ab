"""Turns a user's model, with its inputs and expected outputs, into a suite."""
