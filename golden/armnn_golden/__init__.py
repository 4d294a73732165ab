"""Golden cases for Arm NN: their files, store, tolerances and diff."""

__version__ = "0.1.0"
