"""Matches a detector's boxes to those that honest rounding can give, in whichever order they come.

Boxes of near-equal score may swap places, and one may replace another at the end of the list or by
suppressing it. The scores themselves are sorted, so they and their count are compared place by place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The columns of a candidate: bounds on a detection's top, left, bottom, right, class and score.
LOWEST, HIGHEST, REQUIRED = slice(0, 6), slice(6, 12), 12
COLUMNS = 13


@dataclass(frozen=True, eq=False)
class Detections:
    positions: tuple[int, ...]
    """Of the outputs with the boxes, classes, scores and count."""
    candidates: Array = field(repr=False)
    """For each step, a row for each detection that may be found. A row of NaN matches nothing."""

    def settled(self, outputs: Sequence[Array], goldens: Sequence[Array]) -> list[Array]:
        """The outputs, with the goldens' boxes and classes at each step whose detections are right."""
        boxes, classes, scores, counts = (outputs[position] for position in self.positions)
        is_right = np.zeros(len(self.candidates), bool)
        for step, candidates in enumerate(self.candidates):
            found = detection_rows(boxes[step], classes[step], scores[step], counts[step])
            is_right[step] = found is not None and _is_possible(found, candidates)
        settled = list(outputs)
        for position in self.positions[:2]:
            settled[position] = outputs[position].copy()
            settled[position][is_right] = goldens[position][is_right]
        return settled


def detection_rows(boxes: Array, classes: Array, scores: Array, count: Array) -> Array | None:
    """One step's detections, with the columns of `LOWEST`. None if the count cannot be one."""
    rows = np.column_stack([boxes.reshape(-1, 4), classes.ravel(), scores.ravel()])
    (number,) = count.ravel()
    return rows[: int(number)] if number in range(len(rows) + 1) else None


def fits(found: Array, candidates: Array) -> Array:
    """For each detection and each candidate, whether the one is within the other's bounds."""
    within = (candidates[:, LOWEST] <= found[:, None]) & (found[:, None] <= candidates[:, HIGHEST])
    return np.asarray(within.all(axis=2))


def _is_possible(found: Array, candidates: Array) -> bool:
    """Whether each detection is a candidate of its own, and each required candidate is found."""
    fitting = fits(found, candidates)
    return _has_partners(fitting) and _has_partners(fitting[:, candidates[:, REQUIRED] == 1].T)


def _has_partners(fitting: Array) -> bool:
    """Whether each row can be given a column that fits it, with no column given twice."""
    owners: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        columns = np.flatnonzero(fitting[row]).tolist()
        for column in sorted(columns, key=owners.__contains__):
            if column not in tried:
                tried.add(column)
                if column not in owners or place(owners[column], tried):
                    owners[column] = row
                    return True
        return False

    return all(place(row, set()) for row in range(len(fitting)))
