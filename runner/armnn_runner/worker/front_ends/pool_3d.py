"""The custom operators MaxPool3D and AveragePool3D, which Arm NN takes and no Python interpreter has."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from armnn_golden.case import Array

NAMES = (b"MaxPool3D", b"AveragePool3D")
_STRING = 5


def _options(data: bytes) -> dict[bytes, Any]:
    """Reads a FlexBuffer that is a map of strings and of typed vectors, for which a board has no library."""

    def number(place: int, width: int) -> int:
        return int.from_bytes(data[place : place + width], "little")

    def follow(place: int, width: int) -> int:
        return place - number(place, width)

    width = 1 << (data[-2] & 3)
    values = follow(len(data) - 2 - data[-1], data[-1])
    keys, key_width = follow(values - 3 * width, width), number(values - 2 * width, width)
    count, found = number(values - width, width), {}
    for n in range(count):
        key = data[follow(keys + n * key_width, key_width) :].partition(b"\0")[0]
        if key in (b"ksize", b"strides", b"padding"):
            kind, start = data[values + count * width + n], follow(values + n * width, width)
            each = 1 << (kind & 3)
            length = number(start - each, each)
            elements = [number(start + place * each, each) for place in range(length)]
            found[key] = data[start : start + length] if kind >> 2 == _STRING else elements
    return found


def pooled(name: bytes, x: Array, custom_options: bytes) -> Array:
    """A window is a box, so it is reduced along one axis after another. Padding does not count."""
    options = _options(custom_options)
    reduce: Callable[..., Array] = np.max if name == NAMES[0] else np.mean
    x = x.astype("d")
    for axis in (1, 2, 3):
        size, window, stride = x.shape[axis], options[b"ksize"][axis], options[b"strides"][axis]
        count = -(-(size if options[b"padding"] == b"SAME" else size - window + 1) // stride)
        before = max((count - 1) * stride + window - size, 0) // 2
        starts = range(-before, count * stride - before, stride)
        parts = [x.take(range(max(start, 0), min(start + window, size)), axis) for start in starts]
        x = np.stack([reduce(part, axis) for part in parts], axis)
    return x
