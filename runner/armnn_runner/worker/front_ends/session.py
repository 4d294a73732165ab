"""What the two front ends have in common: a job, and a loaded model that can be stepped."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_runner.worker import wire

if TYPE_CHECKING:
    from armnn_golden.case import Array


class Refused(Exception):
    """The front end will not take the model, so nothing of it runs on the backend."""


class Task:
    def __init__(self, row: list[Any], blob: bytes, model: bytes) -> None:
        _, inputs, state, goldens, self.limits, self.operator_count, self.seconds = row
        self.model = model
        self.inputs = {position: wire.array_at(blob, place) for position, place in inputs}
        self.state = {tensor: wire.array_at(blob, place) for tensor, place in state}
        self.goldens = [wire.array_at(blob, place) for place in goldens]
        self.steps = max(map(len, [*self.inputs.values(), *self.goldens]), default=1)


class Session:
    """A loaded model."""

    delegated: list[int]
    """The operators that run on the backend."""
    unwritten: set[int]
    """The outputs that, after some step, held nothing but the poison that was put there before it."""

    def step(self, step: int) -> list[Array]:
        raise NotImplementedError

    def invoke(self) -> None:
        """Runs again on the inputs of the last step."""
        raise NotImplementedError

    def note_unwritten(self, position: int, output: Array, poisoned: Array) -> None:
        # A bool's only other value can be an honest answer, so there the tolerance decides.
        if output.size and output.dtype.kind != "b" and output.tobytes() == poisoned.tobytes():
            self.unwritten.add(position)


def poison(golden: Array) -> Array:
    """A tensor that is far from the golden in every element."""
    if golden.dtype.kind == "f":
        poisoned = np.zeros(golden.shape, golden.dtype)
        poisoned[golden == golden] = np.nan
        return poisoned
    top_bit = 1 << (8 * golden.itemsize - 1)
    flip = {"b": True, "i": -top_bit, "u": top_bit}[golden.dtype.kind]
    return np.asarray(golden ^ golden.dtype.type(flip))
