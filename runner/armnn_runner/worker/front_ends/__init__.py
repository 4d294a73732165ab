"""The ways to run a model on a backend, a module each."""
