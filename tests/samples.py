"""Small cases and stores, for tests that are not about the generator."""

from importlib import resources

import numpy as np

from armnn_golden.case import Case
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents, commit

RELU = (resources.files("armnn_artifacts") / "probes" / "relu.tflite").read_bytes()
# The first values of an input that make faults.c cause these faults.
HANG, SEGFAULT, NO_WRITE, DAMAGE_NEXT, DAMAGE_EXIT, WRONG_ONCE, QUIT, OFF_BY_ONE = range(101, 109)


def relu(case_id, first=1.0, *, wrong_by=0.0, **fields):
    """A float32 RELU whose input starts with `first`, and whose golden is `wrong_by` off in one element."""
    x = np.linspace(-3, 4, 16, dtype=np.float32).reshape(1, 1, 2, 2, 4)
    x.flat[0] = first
    y = np.maximum(x, 0)
    y.flat[9] += wrong_by
    return Case(case_id, RELU, {0: x}, (y,), ("RELU",), "elementwise", (0.0,), **fields)


def write_store(folder, cases, message="Test cases"):
    """Writes a version with the suites of these cases replaced."""
    store = Store(folder)
    names = {case.suite for case in cases}
    suites = {name: SuiteContents([c for c in cases if c.suite == name], {"kind": "model"}) for name in names}
    commit(store, store.newest(), suites, message)
    return store
