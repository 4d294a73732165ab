"""Where scores are equal, any order is right. So the reference breaks a tie as the answer under test did."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from armnn_runner.worker.front_ends.flexbuffer import read_options
from armnn_runner.worker.stepwise.alone import Call
from armnn_runner.worker.wire import Array


def indices(call: Call, given: Array, wanted: Array) -> Array:
    """Of ARG_MAX or ARG_MIN: the given index wherever its score is that of the wanted one."""
    scores, axes = call.operands
    assert scores is not None and axes is not None
    if given.size != wanted.size:
        return wanted
    axis = int(axes.flat[0]) % scores.ndim
    chosen = given.reshape(wanted.shape).clip(0, scores.shape[axis] - 1)
    ours, theirs = (np.take_along_axis(scores, np.expand_dims(x, axis), axis) for x in (chosen, wanted))
    return np.where((ours == theirs).squeeze(axis), chosen, wanted).astype(wanted.dtype)


def detections(call: Call, given: Sequence[Array], run: Callable[[Call], list[Array]]) -> list[Array]:
    """Raises the score of each given box by the least that puts them in their order, and runs that."""
    encodings, scores, anchors = call.operands
    assert encodings is not None and scores is not None and anchors is not None
    options = read_options(call.operator.table.vector(5, "u1").tobytes())
    shifts = encodings[0, :, :4] / [options[f"{axis}_scale"] for axis in "yxhw"]
    centres = anchors[:, :2] + shifts[:, :2] * anchors[:, 2:]
    halves = anchors[:, 2:] * np.exp(shifts[:, 2:]) / 2
    boxes = np.concatenate([centres - halves, centres + halves], axis=1)

    raised = scores.copy()
    # A background class comes first.
    by_class = raised[0, :, -int(options["num_classes"]) :]
    found = list(zip(given[0].reshape(-1, 4), given[1].ravel(), given[2].ravel()))
    rises = np.zeros(len(found), np.float32)
    for rank, (box, kind, score) in enumerate(found):
        if rank < given[3].flat[0] and kind in range(by_class.shape[1]):
            column = by_class[:, int(kind)]
            anchor = np.argmin(np.abs(boxes - box).sum(axis=1) + np.abs(column - score))
            rises[rank] = (len(found) - rank) * np.abs(np.spacing(column[anchor]))
            column[anchor] += rises[rank]
    outputs = run(call._replace(operands=[encodings, raised, anchors]))
    outputs[2] = outputs[2] - rises if outputs[2].size == rises.size else outputs[2]
    return outputs
