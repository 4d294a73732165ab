"""Holds the labels that a user gives against the classes that the model has."""

from collections.abc import Sequence

import numpy as np

from armnn_generator.cutting.crosscheck import Warn
from armnn_golden.case import Array, Case
from armnn_golden.errors import GoldenError

_ENOUGH_SAMPLES = 10
_LOW_ACCURACY = 0.3


def _scores(case: Case) -> Array | None:
    """The last step of the first output that can hold a score for each class."""
    for values, quantum in zip(case.outputs, case.quanta, strict=True):
        if (
            (quantum or values.dtype.kind == "f")
            and values.ndim > 1
            and 1 < values.shape[-1] == values[0].size
        ):
            return np.ravel(values[-1])
    return None


def check_labels(cases: Sequence[Case], warn: Warn) -> None:
    """Wrong labels or scaling would leave an accuracy so low that no fault could lower it."""
    offsets = []
    for case in cases:
        if case.label is not None and (scores := _scores(case)) is not None:
            if case.label >= len(scores):
                raise GoldenError(
                    f"{case.sample or case.name} has the label {case.label}, "
                    f"but the model's classes are 0 to {len(scores) - 1}"
                )
            offsets.append(int(scores.argmax()) - case.label)
    if len(offsets) < _ENOUGH_SAMPLES or offsets.count(0) >= _LOW_ACCURACY * len(offsets):
        return
    advice = "check the labels, and how the inputs are scaled (--normalize)"
    for shift in (1, -1):
        if offsets.count(shift) > len(offsets) / 2:
            advice = (
                f"{offsets.count(shift)} would be if each label were {'1 more' if shift > 0 else '1 less'}"
            )
    warn(f"on the reference, only {offsets.count(0)} of {len(offsets)} samples are right; {advice}")
