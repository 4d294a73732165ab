"""Runs a model through PyArmNN and Arm NN's own TFLite parser."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from armnn_runner.worker import machine
from armnn_runner.worker.front_ends.session import Refused, Session, Unusable, poison
from armnn_runner.worker.messages import Setup, Task
from armnn_runner.worker.options import FP16, is_on
from armnn_runner.worker.wire import Array

_DTYPES = {
    "Boolean": "bool",
    "Float16": "float16",
    "Float32": "float32",
    "QAsymmS8": "int8",
    "QAsymmU8": "uint8",
    "QSymmS8": "int8",
    "QSymmS16": "int16",
    "Signed32": "int32",
}
# The delegate's options that Arm NN's optimizer takes for a backend: its name for each, the type, and
# the backends that have it. Any other backend aborts when it is given an option.
_MODEL_OPTIONS = {
    "enable-fast-math": ("FastMathEnabled", bool, ("CpuAcc", "GpuAcc")),
    "number-of-threads": ("NumberOfThreads", int, ("CpuAcc",)),
}
_OPTIONS = ("dynamic-backends-path", FP16, *_MODEL_OPTIONS)


def preload(setup: Setup) -> str:
    return str(importlib.import_module("pyarmnn").GetVersion())


def open_backend(
    setup: Setup, tflite: Any, backend: str, options: Mapping[str, str]
) -> Callable[[Task], Session]:
    return _Parser(backend, options).load


@contextmanager
def _bindings() -> Iterator[None]:
    """What Arm NN throws arrives as RuntimeError. Anything else is the bindings' doing, or ours."""
    try:
        yield
    except (RuntimeError, Refused):
        raise
    except Exception as error:
        raise Refused(f"PyArmNN cannot carry this case to Arm NN: {error!r}") from error


def _shape(info: Any) -> tuple[int, ...]:
    return tuple(info.GetShape()[axis] for axis in range(info.GetNumDimensions()))


def _fits(info: Any, array: Array) -> bool:
    # The parser's way to say rank 0 is the shape [1].
    return _shape(info) in (array.shape, array.shape or (1,))


class _Parser:
    """The process's one Arm NN runtime, on one backend."""

    def __init__(self, backend: str, options: Mapping[str, str]) -> None:
        self.armnn = armnn = importlib.import_module("pyarmnn")
        for name in options:
            if name not in _OPTIONS:
                raise Unusable("bad_option", f"PyArmNN has no option {name}; it takes {', '.join(_OPTIONS)}")
        creation = armnn.CreationOptions()
        creation.m_DynamicBackendsPath = options.get("dynamic-backends-path", "")
        self.runtime = armnn.IRuntime(creation)
        if backend not in map(str, self.runtime.GetDeviceSpec().GetSupportedBackends()):
            raise Unusable("no_backend", f"the runtime does not list {backend}")
        self.backends = [armnn.BackendId(backend)]
        self.options = armnn.OptimizerOptions()
        self.options.m_ReduceFp32ToFp16 = is_on(options, FP16)
        for name, (key, kind, takers) in _MODEL_OPTIONS.items():
            if name in options and backend in takers:
                if not hasattr(armnn, "BackendOptions"):
                    raise Unusable("bad_option", f"this release of PyArmNN cannot set the option {name}")
                setting = armnn.BackendOptions(self.backends[0])
                value = is_on(options, name) if kind is bool else int(options[name])
                setting.AddOption(armnn.BackendOption(key, value))
                self.options.m_ModelOptions = [*self.options.m_ModelOptions, setting]
        self.dtypes = {getattr(armnn, f"DataType_{name}"): np.dtype(d) for name, d in _DTYPES.items()}
        self._model_file = machine.scratch_file()

    def parse(self, model: bytes) -> tuple[Any, Any]:
        # The parser reads only files.
        self._model_file.seek(0)
        self._model_file.truncate()
        self._model_file.write(model)
        parser = self.armnn.ITfLiteParser()
        try:
            return parser, parser.CreateNetworkFromBinaryFile(f"/proc/self/fd/{self._model_file.fileno()}")
        except RuntimeError as error:
            raise Refused(str(error)) from None

    def load(self, task: Task) -> Session:
        with _bindings():
            return _Session(self, task)


class _Session(Session):
    def __init__(self, owner: _Parser, task: Task) -> None:
        self._network: int | None = None
        self._owner, self._task = owner, task
        if any(value.any() for value in task.state.values()):
            raise Refused("the case starts from a given state, and the parser has no way to set one")
        parser, network = owner.parse(task.model)
        inputs, outputs = parser.GetSubgraphInputTensorNames(0), parser.GetSubgraphOutputTensorNames(0)
        if len(set(inputs)) < len(inputs) or len(set(outputs)) < len(outputs):
            raise Refused("the parser finds inputs and outputs by name, and their names are not unique")
        if len(inputs) != len(task.inputs):
            raise Refused("the model lists a constant or variable as an input, and the parser wants it fed")
        self._inputs = [(parser.GetNetworkInputBindingInfo(0, inputs[p]), s) for p, s in task.inputs.items()]
        self._outputs = [parser.GetNetworkOutputBindingInfo(0, name) for name in outputs]
        for (_, info), steps in self._inputs:
            if not _fits(info, steps[0, ...]):
                raise Refused("the case resizes an input, and the parser has no way to do that")
            if hasattr(info, "SetConstant"):
                info.SetConstant()
        runtime = owner.runtime
        try:
            optimized, _ = owner.armnn.Optimize(
                network, owner.backends, runtime.GetDeviceSpec(), owner.options
            )
        except RuntimeError as error:
            # This is how a backend declines a layer; the delegate asks before it takes one.
            if "is not supported on" in str(error) or "Failed to assign a backend" in str(error):
                raise Refused(str(error)) from None
            raise
        self._network, _ = runtime.LoadNetwork(optimized)
        self.delegated, self.unwritten = list(range(task.operator_count)), set()

    def __del__(self) -> None:
        if self._network is not None:
            self._owner.runtime.UnloadNetwork(self._network)

    def _buffer(self, info: Any, golden: Array | None) -> Array:
        # PyArmNN has no name for Arm NN's one other type.
        dtype = self._owner.dtypes.get(info.GetDataType(), np.dtype("int64"))
        if golden is not None and dtype == golden.dtype and _fits(info, golden):
            return poison(golden)
        return np.zeros(_shape(info), dtype)

    @_bindings()
    def step(self, step: int) -> list[Array]:
        # PyArmNN's own tensor classes refuse bool and allocate for themselves; their bases take a buffer.
        const_tensor, tensor = self._owner.armnn.ConstTensor.__base__, self._owner.armnn.Tensor.__base__
        fed = [np.array(steps[step, ...]) for _, steps in self._inputs]
        goldens = dict(enumerate(golden[step, ...] for golden in self._task.goldens))
        outputs = [self._buffer(info, goldens.get(n)) for n, (_, info) in enumerate(self._outputs)]
        before = [output.copy() for output in outputs]
        self._buffers = fed, outputs
        self._bound = (
            [(i, const_tensor(info, a.reshape(-1).data)) for ((i, info), _), a in zip(self._inputs, fed)],
            [(i, tensor(info, a.reshape(-1).data)) for (i, info), a in zip(self._outputs, outputs)],
        )
        self.invoke()
        for position, output in enumerate(outputs[: len(goldens)]):
            self.note_unwritten(position, output, before[position])
        return [output.copy() for output in outputs]

    def invoke(self) -> None:
        self._owner.runtime.EnqueueWorkload(self._network, *self._bound)
