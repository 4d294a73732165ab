"""Lays out the pictures: where a tensor is wrong, an error against its limit, and a model's operators."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from armnn_golden.case import Array
from armnn_runner.verdicts.failure import Failure
from armnn_runner.verdicts.judge import Result

_MOST_ROWS, _MOST_COLUMNS = 24, 64
_ASPECT = 3.0


class Map(NamedTuple):
    rows: int
    columns: int
    paths: list[str]
    """An SVG path through the cells of each level: within the limit, then three of ever larger error."""
    caption: str


class Gauge(NamedTuple):
    """Percentages of a logarithmic scale."""

    limit: float
    error: float
    caption: str


class Bar(NamedTuple):
    """One operator of a model."""

    place: str
    share: float
    """Its worst error on any sample, over its limit."""

    @property
    def height(self) -> float:
        """From 0 to 100, with the limit half-way."""
        return round(100 - 100 / (1 + self.share), 1)


def operator_bars(results: Iterable[Result]) -> list[Bar]:
    """For one model's results, in the order of its operators. Each signature has its own."""
    bars: dict[tuple[tuple[str, ...], tuple[int, ...]], Bar] = {}
    for result in results:
        for each in result.operators if result.record.is_stepwise else ():
            key = result.record.case.operators, each.measured.path
            if key not in bars or each.share > bars[key].share:
                bars[key] = Bar(each.measured.place, each.share)
    return [bars[key] for key in sorted(bars)]


def _pool(sizes: Array, axis: int, most: int) -> Array:
    """Keeps the worst of each block, so that a single wrong element still shows."""
    starts = np.arange(0, sizes.shape[axis], math.ceil(sizes.shape[axis] / most))
    pooled: Array = np.maximum.reduceat(sizes, starts, axis=axis)
    return pooled


def _axes(shape: tuple[int, ...], axes: range) -> str:
    names = [f"axis {axis - 1}" if axis else "step" for axis in axes if shape[axis] > 1]
    return ", ".join(names) or "one"


def error_map(failure: Failure) -> Map | None:
    if failure.errors is None or not failure.errors.size:
        return None
    shape, size = failure.errors.shape, failure.errors.size
    # Steps always go down, so that a fault in carrying state shows as one good row.
    splits = range(1, len(shape) + 1)
    split = min(splits, key=lambda at: abs(math.log(size / math.prod(shape[:at]) ** 2 / _ASPECT)))
    sizes = np.abs(failure.errors).reshape(math.prod(shape[:split]), -1)
    limits = failure.limit if failure.limits is None else failure.limits.reshape(sizes.shape)
    off = (sizes > (0 if failure.kind == "bias" else limits)) | np.isinf(sizes)
    sizes = _pool(_pool(np.where(off, sizes, 0), 0, _MOST_ROWS), 1, _MOST_COLUMNS)
    largest = sizes[np.isfinite(sizes)].max(initial=0.0) or 1.0
    levels = np.where(sizes > 0, 1 + np.digitize(sizes, [largest / 3, largest * 2 / 3]), 0)
    paths = [""] * 4
    for y, line in enumerate(levels.tolist()):
        x = 0
        for level, cells in itertools.groupby(line):
            length = len(list(cells))
            paths[level] += f"M{x} {y}h{length}"
            x += length
    caption = (
        f"Shape {list(shape[1:])}. Down: {_axes(shape, range(split))}. "
        f"Across: {_axes(shape, range(split, len(shape)))}."
    )
    if sizes.size < size:
        caption += f" A cell is the worst of about {round(size / sizes.size)} elements."
    return Map(sizes.shape[0], sizes.shape[1], paths, caption)


def gauge(failure: Failure) -> Gauge:
    error, limit = abs(failure.error), failure.limit
    if math.isinf(error):
        return Gauge(10, 100, "no tolerance covers it")
    if not 0 < limit < error:
        return Gauge(0, 100, "it must be exact" if not limit else "it was never written")
    decades = math.log10(error) - math.log10(limit)
    span = max(decades + 1.5, 3)
    times = f"{error / limit:,.0f}" if 2 <= decades < 7 else f"{error / limit:.2g}"
    return Gauge(100 / span, 100 * (decades + 1) / span, f"{times} times the limit")
