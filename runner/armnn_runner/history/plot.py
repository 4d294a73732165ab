"""Lays out the plots of a model's figures over the releases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from armnn_runner.history.content import History
from armnn_runner.history.wording import MODEL_FIGURES, figure
from armnn_runner.verdicts.judge import RIGHT

# The area that holds the points, in the units of the SVG.
WIDTH, HEIGHT = 260, 110
_INSET = 12
# The smallest range of shares that fills a plot, so that one sample in a thousand is no cliff.
_SMALLEST_RANGE = 0.05
_SHARES = ("accuracy", "top1_agreement")


class Point(NamedTuple):
    x: float
    y: float
    caption: str
    is_right: bool


class Line(NamedTuple):
    lane: int
    """Its position among the history's lanes."""
    path: str
    points: Sequence[Point]


class Plot(NamedTuple):
    name: str
    ticks: Sequence[tuple[float, str]]
    """The height and text of each."""
    lines: Sequence[Line]
    """Empty if nothing was measured."""


def plots(history: History, suite: str) -> Iterator[Plot]:
    """A classifier without labels has its agreement with the reference in place of its accuracy."""
    share = next((field for field in _SHARES if _values(history, suite, field)), _SHARES[0])
    return (_plot(history, suite, field) for field in (share, "inference_ms", "peak_memory_mb"))


def _values(history: History, suite: str, field: str) -> list[float]:
    found = (figure(point.card, field) for points in history.models[suite].values() for _, point in points)
    return [value for value in found if value is not None]


def _range(values: Sequence[float], field: str) -> tuple[float, float]:
    """Times and memory start from 0, so that noise looks like noise."""
    if field not in _SHARES:
        return 0.0, max(values) or 1.0
    low = max(0.0, min(*values, max(values) - _SMALLEST_RANGE))
    return low, max(*values, low + _SMALLEST_RANGE)


def _plot(history: History, suite: str, field: str) -> Plot:
    name, written = MODEL_FIGURES[field]
    values = _values(history, suite, field)
    if not values:
        return Plot(name, [], [])
    low, high = _range(values, field)
    releases, lanes = history.grid.releases, list(history.grid.lanes)

    def across(row: int) -> float:
        share = row / (len(releases) - 1) if len(releases) > 1 else 0.5
        return round(_INSET + share * (WIDTH - 2 * _INSET), 1)

    def down(value: float) -> float:
        return round(HEIGHT * (high - value) / (high - low), 1)

    lines = []
    for lane, series in history.models[suite].items():
        path, points, content = "", [], None
        for run, point in series:
            value = figure(point.card, field)
            if value is None:
                content = None
                continue
            caption = f"{releases[run.row]} on {lane}: {written(value)} ({point.card.status})"
            points.append(Point(across(run.row), down(value), caption, point.card.status in RIGHT))
            # A line joins only figures of the same samples.
            path += f"{'L' if point.content == content else 'M'}{points[-1].x} {points[-1].y}"
            content = point.content
        lines.append(Line(lanes.index(lane), path, points))
    return Plot(name, [(down(value), written(value)) for value in (low, (low + high) / 2, high)], lines)
