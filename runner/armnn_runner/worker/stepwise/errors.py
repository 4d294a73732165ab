"""Reduces an operator's errors to a few figures, by which any policy can judge it."""

from __future__ import annotations

import numpy as np

from armnn_runner.worker.messages import OperatorError
from armnn_runner.worker.stepwise.expected import Expected, largest
from armnn_runner.worker.wire import Array

_CHUNK = 1 << 18
_LARGEST = np.finfo(np.float32).max
# Scales are float32, so a tie is exact only to within this much of a step.
_TIE = 0.01


class Errors:
    """Of one output of one operator, over all the times that it runs."""

    def __init__(self, blank: OperatorError) -> None:
        self._blank = blank
        self._worst: list[tuple[float, float, int]] = []
        self._scale, self._total, self._count = 0.0, 0.0, 0

    def figures(self) -> OperatorError:
        """With the few digits that a limit needs, which keeps a run file small."""
        worst = tuple((_short(error), _short(size), step) for error, size, step in self._worst)
        bias = _short(self._total / max(self._count, 1))
        return self._blank._replace(worst=worst, scale=_short(self._scale), bias=bias, elements=self._count)

    def add(self, given: Array, expected: Expected, step: int) -> None:
        if given.size != expected.values.size:
            self._worst = [(np.inf, 0.0, step)]
            return
        if self._blank.quantized and _is_nearest_step(given, expected.values):
            self._count += given.size
            return
        self._scale = max(self._scale, float(largest(expected.sizes)))
        parts = [np.broadcast_to(each, expected.values.shape).reshape(-1) for each in expected]
        for start in range(0, given.size, _CHUNK):
            ours, wanted, sizes, slack = (x[start : start + _CHUNK] for x in (given.reshape(-1), *parts))
            errors = (
                self._in_steps(ours, wanted) if self._blank.quantized else _distances(ours, wanted) - slack
            )
            sizes = np.where(np.isfinite(sizes), sizes, 0)
            found = self._worst + [(float(errors[n]), float(sizes[n]), step) for n in _worst(errors, sizes)]
            if found:
                errors, sizes, _ = np.array(found).T
                # Earlier ones stay, to tell under any limit at which step it was first exceeded.
                self._worst += [found[n] for n in _worst(errors, sizes) if n >= len(self._worst)]

    def _in_steps(self, given: Array, wanted: Array) -> Array:
        """From the nearest step, or from either if two are as near. A NaN has no right step."""
        gaps = np.nan_to_num(given.astype(np.float32) - wanted, copy=False)
        errors: Array = np.abs(np.ceil(np.abs(gaps) - (0.5 + _TIE)))
        self._total += float(np.copysign(errors, gaps).sum())
        self._count += given.size
        return errors


def _is_nearest_step(given: Array, wanted: Array) -> bool:
    """Of every element, which is usual, and is seen in a fraction of the time that their errors take."""
    gaps = np.subtract(given.reshape(wanted.shape), wanted, dtype=np.float32)
    return bool(gaps.max(initial=0) <= 0.5 + _TIE and gaps.min(initial=0) >= -0.5 - _TIE)


def _short(number: float) -> float:
    return float(f"{number:.5g}")


def _distances(given: Array, wanted: Array) -> Array:
    """NaN equals only NaN, and infinity also the largest float, to which the reference clamps it."""
    if wanted.dtype.kind != "f":
        # float64 cannot tell large neighbours apart.
        return np.asarray(np.maximum(np.abs(np.subtract(given, wanted, dtype="d")), given != wanted))
    errors: Array = np.abs(np.subtract(given, wanted, dtype="d"))
    if not np.isfinite(errors.sum()):
        errors[np.isnan(errors)] = np.inf
        ours, theirs = (each.astype("d").clip(-_LARGEST, _LARGEST) for each in (given, wanted))
        errors[(ours == theirs) | (np.isnan(ours) & np.isnan(theirs))] = 0
    return errors


def _worst(errors: Array, sizes: Array) -> list[int]:
    """A limit is a share of an element's size plus an amount. Whatever those two are, the element that is
    worst under them is on the upper hull of error over size, which this follows from the largest error."""
    places = np.arange(errors.size)
    found: list[int] = []
    place = int(errors.argmax())
    while errors[place] > 0:
        error, size = errors[place], sizes[place]
        found.append(int(places[place]))
        if not (size and np.isfinite(error)):
            break
        is_steeper = (errors * size > error * sizes) & (sizes < size)
        errors, sizes, places = errors[is_steeper], sizes[is_steeper], places[is_steeper]
        if not errors.size:
            break
        place = int(((errors - error) / (size - sizes)).argmax())
    return found
