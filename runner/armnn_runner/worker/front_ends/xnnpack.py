"""Runs a model on TFLite's interpreter with its own default delegate, XNNPACK."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from armnn_runner.worker.front_ends.interpreter import InterpreterSession, TfLite
from armnn_runner.worker.front_ends.session import Session, Unusable
from armnn_runner.worker.messages import Setup, Task

_BACKEND = "XNNPACK"
_THREADS = "number-of-threads"


def preload(setup: Setup) -> str:
    return ""


def open_backend(
    setup: Setup, tflite: TfLite | None, backend: str, options: Mapping[str, str]
) -> Callable[[Task], Session]:
    assert tflite
    if backend != _BACKEND:
        raise Unusable("no_backend", f"its only backend is {_BACKEND}")
    for name in sorted(options.keys() - {_THREADS}):
        raise Unusable("bad_option", f"{_BACKEND} has no option {name}, only {_THREADS}")
    threads = options.get(_THREADS, "1")
    if not threads.isdecimal() or not int(threads):
        raise Unusable("bad_option", f"the option {_THREADS} takes a whole number from 1, not {threads!r}")
    return lambda task: _Session(
        tflite, task, tflite.module.OpResolverType.BUILTIN, None, threads=int(threads)
    )


class _Session(InterpreterSession):
    def _apply_delegate(self) -> None:
        operators = self._interpreter._interpreter.NumNodes()
        # This resolver applies XNNPACK as tensors are first allocated.
        self._interpreter.allocate_tensors()
        self._note_partitions(self._interpreter._interpreter, operators)
