"""The custom operators MaxPool3D and AveragePool3D, which Arm NN takes and no Python interpreter has."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armnn_runner.worker.front_ends.flexbuffer import read_options
from armnn_runner.worker.wire import Array

NAMES = (b"MaxPool3D", b"AveragePool3D")


def pooled(name: bytes, x: Array, custom_options: bytes) -> Array:
    """A window is a box, so it is reduced along one axis after another. Padding does not count."""
    options = read_options(custom_options)
    reduce: Callable[..., Array] = np.max if name == NAMES[0] else np.mean
    x = x.astype("d")
    for axis in (1, 2, 3):
        size, window, stride = x.shape[axis], options["ksize"][axis], options["strides"][axis]
        count = -(-(size if options["padding"] == "SAME" else size - window + 1) // stride)
        before = max((count - 1) * stride + window - size, 0) // 2
        starts = range(-before, count * stride - before, stride)
        parts = [x.take(range(max(start, 0), min(start + window, size)), axis) for start in starts]
        x = np.stack([reduce(part, axis) for part in parts], axis)
    return x
