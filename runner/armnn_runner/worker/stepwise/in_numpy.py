"""Computes the operators that some release of TFLite's reference gets wrong, or aborts on.

It clamps infinity in arithmetic, aborts when it broadcasts five dimensions, reverses only one axis,
mishandles the transposed factors of a BATCH_MATMUL, and leaves a CAST that is out of range undefined.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_runner.worker.stepwise.alone import Call
from armnn_runner.worker.wire import Array

_COMPARISONS = ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")
_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name.lower()) for name in (*_COMPARISONS, "LOGICAL_AND", "LOGICAL_OR")},
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "POW": np.power,
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), np.asarray),
    "DIV": lambda x, y: x / y if x.dtype.kind == "f" else np.trunc(x / y),
    "FLOOR_DIV": lambda x, y: np.floor(x / y) if x.dtype.kind == "f" else x // y,
    "PRELU": lambda x, slope: np.where(x >= 0, x, x * slope),
    "REVERSE_V2": lambda x, axes: np.flip(x, tuple(axes.reshape(-1).tolist())),
    "SQUARED_DIFFERENCE": lambda x, y: np.square(x - y),
}


def computed(call: Call) -> Array | None:
    """The one output, for real operands. None for any other operator."""
    name, options = call.operator.name, call.operator.options
    if name == "BATCH_MATMUL":
        factors: list[Any] = list(call.operands)
        x, y = (each.swapaxes(-1, -2) if options.number(n, "b") else each for n, each in enumerate(factors))
        return np.asarray(x @ y)
    return np.asarray(_FUNCTIONS[name](*call.operands)) if name in _FUNCTIONS else None


def cast(values: Array, dtype: str) -> Array:
    """A float saturates."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        values = np.nan_to_num(values.astype("d")).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)
