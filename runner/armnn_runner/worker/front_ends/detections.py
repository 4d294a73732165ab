"""TFLite's detection operator leaves the rows after its count as it found them, so they are cleared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armnn_runner.worker.wire import Array

_NAME = "TFLite_Detection_PostProcess"


def detectors(model: bytes, core: Any) -> list[list[int]]:
    """For each such operator, the tensors of its boxes, classes, scores and count."""
    if _NAME.encode() not in model:
        return []
    return [
        core.NodeOutputs(node).tolist() for node in range(core.NumNodes()) if core.NodeName(node) == _NAME
    ]


def clear_spare_rows(detector: Sequence[int], outputs: dict[int, Array]) -> None:
    """`outputs` are the model's, by tensor."""
    *lists, count = detector
    if count not in outputs or not outputs[count].flat[0] >= 0:
        return
    for tensor in lists:
        if tensor in outputs:
            rows = outputs[tensor][0]
            rows[int(min(outputs[count].flat[0], len(rows))) :] = 0
