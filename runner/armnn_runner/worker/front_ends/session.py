"""What all front ends have in common: how one is opened, and a loaded model that can be stepped."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_runner.worker.messages import Problem, ProblemKind, Setup, Task
from armnn_runner.worker.wire import Array

if TYPE_CHECKING:
    from typing import Protocol

    class FrontEnd(Protocol):
        """The module of a front end."""

        def preload(self, setup: Setup) -> str:
            """Loads its libraries without starting them, and returns Arm NN's version if they tell it."""

        def open_backend(
            self, setup: Setup, tflite: Any, backend: str, options: Mapping[str, str]
        ) -> Callable[[Task], Session]:
            """Starts a backend, once in each child, and returns what loads a model on it."""


class Refused(Exception):
    """The front end will not take the model, so nothing of it runs on the backend."""


class Unusable(Exception):
    """The front end or the backend cannot run any model."""

    def __init__(self, kind: ProblemKind, text: str) -> None:
        super().__init__(text)
        self.problem = Problem(kind, text)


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

    def count_nested(self, before_step: Callable[[], None]) -> int:
        """How many operators of other subgraphs the backend runs in the task's steps, which it may repeat."""
        return 0

    def note_unwritten(self, position: int, output: Array, poisoned: Array) -> None:
        # A bool's only other value can be an honest answer, so there the tolerance decides.
        if output.size and output.dtype.kind != "b" and output.tobytes() == poisoned.tobytes():
            self.unwritten.add(position)


def with_plain_bools(output: Array) -> Array:
    """Neon writes true as 255."""
    return np.asarray(output.view(np.uint8) != 0) if output.dtype.kind == "b" else output


def poison(golden: Array) -> Array:
    """A tensor that is far from the golden in every element."""
    if golden.dtype.kind == "f":
        poisoned = np.zeros(golden.shape, golden.dtype)
        poisoned[golden == golden] = np.nan
        return poisoned
    top_bit = 1 << (8 * golden.itemsize - 1)
    flip = {"b": True, "i": -top_bit, "u": top_bit}[golden.dtype.kind]
    return np.asarray(golden ^ golden.dtype.type(flip))
