"""Runs a model on TFLite's interpreter, with an external delegate that is not Arm NN's."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from armnn_runner.worker.front_ends import delegate
from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.front_ends.session import Session, Unusable
from armnn_runner.worker.messages import Setup, Task


def preload(setup: Setup) -> str:
    delegate.preload(setup)
    return ""


def open_backend(
    setup: Setup, tflite: TfLite | None, backend: str, options: Mapping[str, str]
) -> Callable[[Task], Session]:
    """The backend's name is only the user's label for it."""
    assert tflite
    try:
        loaded = tflite.module.load_delegate(setup.library, dict(options))
    except ValueError as error:
        raise Unusable("not_loaded", " ".join(str(error).split())) from error
    return lambda task: tflite.host(task, loaded)
