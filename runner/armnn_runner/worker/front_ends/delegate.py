"""Runs a model on TFLite's interpreter, with Arm NN's classic delegate."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping

from armnn_runner.worker import machine, version
from armnn_runner.worker.front_ends import build
from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.front_ends.session import Refused, Session, Unusable
from armnn_runner.worker.messages import Setup, Task

# What the delegate throws for a declined operator under disable-tflite-runtime-fallback.
_NO_FALLBACK = "Not falling back to TfLite Runtime as fallback is disabled"
# What it throws for per-channel weights that it took for per-tensor ones.
_UNEVEN_QUANTIZATION = "supports per-axis quantization scheme"


def preload(setup: Setup) -> str:
    build.load(setup.build_libraries)
    if setup.library and not hasattr(ctypes.CDLL(setup.library), "tflite_plugin_create_delegate"):
        raise Unusable("wrong_library", f"{setup.library} is not a TFLite external delegate")
    return version.abi_version(machine.loaded_libraries(setup.library)) if setup.library else ""


def open_backend(
    setup: Setup, tflite: TfLite | None, backend: str, options: Mapping[str, str]
) -> Callable[[Task], Session]:
    assert tflite
    try:
        # Arm NN drops the options that come before `backends`.
        delegate = tflite.module.load_delegate(setup.library, {"backends": backend, **options})
    except ValueError as error:
        # Text is all that the delegate's interface carries.
        text = " ".join(str(error).split())
        if "Unknown option" in text:
            raise Unusable("bad_option", text[text.index("Unknown option") :]) from error
        if "known backend" in text:
            raise Unusable("no_backend", text) from error
        raise

    def load(task: Task) -> Session:
        try:
            return tflite.host(task, delegate)
        except RuntimeError as error:
            if _NO_FALLBACK in str(error):
                cause = "the delegate declines an operator, and its fallback to TFLite is disabled"
                raise Refused(cause) from error
            if _UNEVEN_QUANTIZATION in str(error) and tflite.drops_zero_points(task.model):
                cause = f"{tflite.name} keeps one zero point for per-channel weights, which Arm NN refuses"
                raise Unusable("bad_interpreter", f"{cause}\n{error}") from error
            raise

    return load
