"""Reads a model's outputs as its product would: as a class, a label map or boxes. No tolerance applies."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from armnn_golden.case import DETECTOR, Array
from armnn_golden.diff import comparable, errors
from armnn_runner.runs.record import Golden, Record
from armnn_runner.verdicts.judge import Result

Measure = Literal["top1", "pixel", "box"]

_LEAST_OVERLAP = 0.5
_NO_CLASS = -1
# These change how a result is stored, and not what it means.
_PACKAGING = frozenset({"CAST", "DEQUANTIZE", "EXPAND_DIMS", "QUANTIZE", "RESHAPE", "SQUEEZE"})
_PROBABILITIES = frozenset({"LOG_SOFTMAX", "LOGISTIC", "SOFTMAX"})
_LOGITS = frozenset({"AVERAGE_POOL_2D", "CONV_2D", "FULLY_CONNECTED", "MEAN"})
_UPSAMPLING = frozenset({"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"})


class Reading(NamedTuple):
    """How to read a sample's outputs."""

    measure: Measure
    output: int = 0
    holds_indices: bool = False
    """The output names classes, where others score them along the last axis."""


def reading_of(record: Record) -> Reading | None:
    """None for outputs that are just numbers."""
    operators = record.case.operators
    if DETECTOR in operators and _detector_outputs(record.goldens):
        return Reading("box")
    last = next((name for name in reversed(operators) if name not in _PACKAGING), "")
    is_labelled = record.case.label is not None
    for position, golden in enumerate(record.goldens):
        shape = golden.values.shape[1:]
        long_axes = sum(size > 1 for size in shape)
        if golden.values.dtype.kind == "b" or not golden.values.size:
            continue
        if golden.values.dtype.kind in "iu" and not golden.quantum:
            if "ARG_MAX" in operators:
                return Reading("pixel" if long_axes > 1 else "top1", position, holds_indices=True)
        elif shape and shape[-1] > 1:
            is_vector = long_axes == 1 or len(shape) == 2
            if is_vector and (is_labelled or last in _PROBABILITIES | _LOGITS):
                return Reading("top1", position)
            if len(shape) == 4 and long_axes > 2 and last in _PROBABILITIES | _UPSAMPLING:
                return Reading("pixel", position)
    return None


def _answer(result: Result) -> Sequence[Array] | None:
    """The outputs, if a product would have got them all, in their shapes, and lived."""
    attempt, goldens = result.attempt, [golden.values for golden in result.record.goldens]
    if not attempt or attempt.outcome != "ran" or attempt.unwritten or len(attempt.outputs) != len(goldens):
        return None
    return attempt.outputs if all(map(comparable, attempt.outputs, goldens)) else None


def _goldens(record: Record) -> list[Array]:
    return [golden.values for golden in record.goldens]


def _classes(outputs: Sequence[Array], reading: Reading) -> Array:
    """The class of each row or pixel, at each step. Of equal scores the first wins, as in `argmax`."""
    values = outputs[reading.output]
    if reading.holds_indices:
        return values
    return np.where(np.isnan(values).any(axis=-1), _NO_CLASS, values.argmax(axis=-1))


def agreement(result: Result, reading: Reading) -> float:
    """The share of the golden's classes, pixels or boxes that the result has too."""
    outputs, goldens = _answer(result), _goldens(result.record)
    if outputs is None:
        return 0.0
    if reading.measure == "box":
        places = _detector_outputs(result.record.goldens)
        assert places
        pairs = zip(_detections(outputs, places), _detections(goldens, places), strict=True)
        return float(np.mean([_matched_share(found, wanted) for found, wanted in pairs]))
    return float(np.mean(_classes(outputs, reading) == _classes(goldens, reading)))


def _top_class(outputs: Sequence[Array] | None, record: Record) -> int | None:
    reading = reading_of(record)
    if outputs is None or reading is None or reading.measure != "top1":
        return None
    top = int(_classes(outputs, reading).flat[-1])
    return None if top == _NO_CLASS else top


def predicted(result: Result) -> int | None:
    """The class of the last step. None without an answer, or for a model that is no classifier."""
    return _top_class(_answer(result), result.record)


def golden_class(record: Record) -> int | None:
    return _top_class(_goldens(record), record)


def has_label(record: Record) -> bool:
    """Whether there is a true class, and an output to hold to it. A sample that never ran is taken to."""
    if record.case.label is None or not record.goldens:
        return record.case.label is not None
    reading = reading_of(record)
    return reading is not None and reading.measure == "top1"


def is_correct(result: Result) -> bool:
    """Whether the last step gives the sample's label."""
    return predicted(result) == result.record.case.label


def is_golden_correct(record: Record) -> bool:
    return golden_class(record) == record.case.label


def signal_to_noise(results: Sequence[Result]) -> float | None:
    """In decibels, of the worst output over all samples. The signal is the golden's variation.

    A sample without an answer is all noise.
    """
    powers: dict[tuple[tuple[str, ...], int], Array] = {}
    for result in results:
        outputs = _answer(result)
        for position, golden in enumerate(_goldens(result.record)):
            key = result.record.case.operators, position
            powers[key] = powers.get(key, 0) + _powers(outputs[position] if outputs else None, golden)
    return min((_decibels(signal, noise) for signal, noise in powers.values()), default=None)


def _powers(output: Array | None, golden: Array) -> Array:
    """Of the signal and of the noise."""
    finite = golden[np.isfinite(golden)].astype(np.float64)
    with np.errstate(over="ignore"):
        # The mean of a quantized tensor is mostly its zero point. A lone number has nothing else.
        signal = np.square(finite - finite.mean() if finite.size > 1 else finite).sum()
        noise = (signal or math.inf) if output is None else np.square(errors(output, golden)).sum()
    return np.array([signal, noise])


def _decibels(signal: float, noise: float) -> float:
    if not noise:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal and noise < math.inf else -math.inf


class _DetectorOutputs(NamedTuple):
    """Their positions."""

    boxes: int
    classes: int
    number: int


class _Detections(NamedTuple):
    boxes: Array
    classes: Array


def _detector_outputs(goldens: Sequence[Golden]) -> _DetectorOutputs | None:
    """Converters list the four outputs in different orders, so they are told by their ranks and values."""
    values = [golden.values for golden in goldens]
    boxes, lists, counts = ([n for n, each in enumerate(values) if each.ndim == rank] for rank in (4, 3, 2))
    if (len(boxes), len(lists), len(counts)) != (1, 2, 1) or values[boxes[0]].shape[-1] != 4:
        return None
    classes = next((n for n in lists if np.array_equal(values[n], values[n].round())), lists[0])
    return _DetectorOutputs(boxes[0], classes, counts[0])


def _detections(outputs: Sequence[Array], places: _DetectorOutputs) -> list[_Detections]:
    """Those of each image, at each step."""
    counts = outputs[places.number].reshape(-1)
    boxes = outputs[places.boxes].reshape(len(counts), -1, 4).astype(np.float64)
    classes = outputs[places.classes].reshape(len(counts), -1)
    kept = np.clip(np.nan_to_num(counts), 0, classes.shape[1]).astype(int)
    return [_Detections(boxes[image, :count], classes[image, :count]) for image, count in enumerate(kept)]


def _overlaps(one: Array, other: Array) -> Array:
    """Intersection over union, for each pair. Equal boxes overlap wholly, even if they have no area."""

    def area(low: Array, high: Array) -> Array:
        return np.asarray(np.clip(high - low, 0, None).prod(axis=-1))

    a, b = one[:, None], other[None, :]
    with np.errstate(all="ignore"):
        shared = area(np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:]))
        union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared
        return np.where(np.isclose(a, b, atol=1e-5).all(axis=-1), 1.0, np.nan_to_num(shared / union))


def _matched_share(found: _Detections, wanted: _Detections) -> float:
    """Pairs boxes of one class, the best overlap first. A missed box and an extra one count alike."""
    most = max(len(found.boxes), len(wanted.boxes))
    overlaps = _overlaps(found.boxes, wanted.boxes) * (found.classes[:, None] == wanted.classes[None, :])
    matched = 0
    while overlaps.max(initial=0) >= _LEAST_OVERLAP:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        overlaps[row, :] = overlaps[:, column] = 0
        matched += 1
    return matched / most if most else 1.0
