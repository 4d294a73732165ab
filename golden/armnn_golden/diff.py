"""Measures how far one tensor is from another. What is acceptable is the policy's business."""

import math
from typing import NamedTuple

import numpy as np

from armnn_golden.case import Array
from armnn_golden.own_limit import OwnLimit


class Deviation(NamedTuple):
    worst: float
    """The largest absolute error. Infinite where no tolerance can help: another shape or type, or a
    NaN or an infinity on one side only."""
    bias: float
    """The mean signed error, over the elements that have one right value."""
    share: float = 0.0
    """The largest error as a share of its element's own limit; 0 if the golden carries none."""


SAME = Deviation(0.0, 0.0)
INCOMPARABLE = Deviation(math.inf, 0.0)


def comparable(actual: Array, wanted: Array) -> bool:
    return actual.shape == wanted.shape and actual.dtype == wanted.dtype


def identical(actual: Array, wanted: Array) -> bool:
    return actual is wanted or (comparable(actual, wanted) and actual.tobytes() == wanted.tobytes())


def errors(actual: Array, wanted: Array) -> Array:
    """Each element's signed error as float64, flattened. NaN equals only NaN."""
    actual, wanted = actual.ravel(), wanted.ravel()
    if wanted.dtype.kind in "iu" and wanted.itemsize == 8:
        # float64 cannot tell large neighbours apart, and int64 overflows; uint64 wraps to the right gap.
        gap = np.maximum(actual, wanted).view(np.uint64) - np.minimum(actual, wanted).view(np.uint64)
        return np.where(actual > wanted, 1.0, -1.0) * gap
    with np.errstate(invalid="ignore", over="ignore"):
        error: Array = np.subtract(actual, wanted, dtype=np.float64)
        if wanted.dtype.kind == "f" and math.isnan(error.sum()):
            error[(actual == wanted) | (np.isnan(actual) & np.isnan(wanted))] = 0.0
            error[np.isnan(error)] = math.inf
    return error


def measure(actual: Array, wanted: Array) -> Deviation:
    if identical(actual, wanted):
        return SAME
    if not comparable(actual, wanted):
        return INCOMPARABLE
    error = errors(actual, wanted)
    worst = float(np.abs(error).max())
    if worst * error.size == math.inf:
        return Deviation(worst, 0.0)
    return Deviation(worst, float(error.sum()) / error.size)


def measure_output(actual: Array, wanted: Array, golden: Array, own: OwnLimit | None) -> Deviation:
    """As `measure`, on the terms of an output that has this golden. `wanted` need not be that golden."""
    if own is None or not (comparable(actual, golden) and comparable(wanted, golden)):
        return measure(actual, wanted)
    actual, wanted = own.settled(actual, golden), own.settled(wanted, golden)
    deviation = measure(actual, wanted)
    if deviation == SAME or not math.isfinite(deviation.worst):
        return deviation
    error = errors(actual, wanted).reshape(golden.shape)
    decided = error[~own.undecided(golden)]
    bias = float(decided.mean()) if decided.size else 0.0
    return Deviation(deviation.worst, bias, float(shares(error, own).max()))


def shares(error: Array, own: OwnLimit | None) -> Array:
    """Each element's error as a share of its own limit."""
    if own is None or own.error is None:
        return np.zeros(error.shape)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.nan_to_num(np.abs(error) / own.error, nan=0.0, posinf=math.inf))


def magnitude(golden: Array) -> float:
    """The largest finite magnitude of a float tensor, which relative tolerances refer to; else 0."""
    if golden.dtype.kind != "f" or not golden.size:
        return 0.0
    sizes = np.abs(golden)
    largest = float(sizes.max())
    return largest if math.isfinite(largest) else float(sizes[np.isfinite(sizes)].max(initial=0.0))


def drift_limit(golden: Array, quantum: float) -> float:
    """How far two sound interpreters may differ on a whole model's output: half its range. A model can
    enlarge a difference in rounding that much, and turn an index or a mask."""
    if golden.dtype.kind == "f":
        return max(magnitude(golden) / 2, 128 * quantum) + 1e-6
    return 2.0 ** (8 * golden.itemsize - 1) if quantum else math.inf
