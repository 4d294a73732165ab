"""Lays out a model's configurations by their time and their accuracy or error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from armnn_golden.messages import milliseconds
from armnn_runner.ranking.content import RankedModel

# The area that holds the points, in the units of the SVG.
WIDTH, HEIGHT = 300, 150
_INSET = 14
# So that one sample in a thousand, or a factor of 1.1 in time, is no cliff.
_SMALLEST_SHARES, _SMALLEST_DECIBELS, _SMALLEST_DECADES = 0.05, 20.0, 0.3
# Outputs that are exact, or that are all noise, are drawn at these.
_DECIBELS = (-20.0, 160.0)


class Point(NamedTuple):
    x: float
    y: float
    label: str
    caption: str
    is_right: bool


class Plot(NamedTuple):
    name: str
    across: Sequence[tuple[float, str]]
    up: Sequence[tuple[float, str]]
    """The position and the text of each tick."""
    points: Sequence[Point]


def _span(values: Sequence[float], least: float) -> tuple[float, float]:
    return min(*values, max(values) - least), max(values)


def plot_of(model: RankedModel) -> Plot | None:
    """None if nothing was timed. Time is on a logarithmic scale."""
    timed = [(each, each.card.inference_ms) for each in model.configurations if each.card.inference_ms]
    if not timed:
        return None
    has_accuracy = all(each.card.accuracy is not None for each, _ in timed)
    decibels = [min(max(each.card.snr_db or 0.0, _DECIBELS[0]), _DECIBELS[1]) for each, _ in timed]
    qualities = [each.card.accuracy or 0.0 for each, _ in timed] if has_accuracy else decibels
    decades = [math.log10(time) for _, time in timed]
    left, right = _span(decades, _SMALLEST_DECADES)
    low, high = _span(qualities, _SMALLEST_SHARES if has_accuracy else _SMALLEST_DECIBELS)

    def x(decade: float) -> float:
        return round(_INSET + (decade - left) / (right - left) * (WIDTH - 2 * _INSET), 1)

    def y(quality: float) -> float:
        return round(_INSET + (high - quality) / (high - low) * (HEIGHT - 2 * _INSET), 1)

    def written(quality: float) -> str:
        return f"{quality:.1%}" if has_accuracy else f"{quality:.0f} dB"

    points = []
    for (each, time), decade, quality in zip(timed, decades, qualities, strict=True):
        caption = f"{each.name}: {milliseconds(time)}, {written(quality)}"
        points.append(Point(x(decade), y(quality), str(each.place or "wrong"), caption, not each.reason))
    across = [(x(decade), milliseconds(10**decade)) for decade in (left, (left + right) / 2, right)]
    up = [(y(quality), written(quality)) for quality in (low, (low + high) / 2, high)]
    return Plot("Accuracy" if has_accuracy else "Signal to noise", across, up, points)
