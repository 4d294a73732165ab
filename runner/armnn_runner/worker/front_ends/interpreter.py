"""Runs a model on TFLite's interpreter: on its reference kernels, or its usual ones and any delegate."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from armnn_runner.worker import heap
from armnn_runner.worker.front_ends.detections import clear_spare_rows, detectors
from armnn_runner.worker.front_ends.session import Session
from armnn_runner.worker.front_ends.subgraphs import DynamicTensors, NestedOperators, SuppliedPools
from armnn_runner.worker.messages import Task
from armnn_runner.worker.wire import Array

# TFLite's errors begin with whatever was reported before them, such as this.
_DECLINED = re.compile(r"Operator \w* \[\d+\] is not supported by armnn_delegate\.")

# The reference kernel says this as it refuses a layer that the tuned one takes.
_ONLY_TUNED = "blockwise quantized"
_MODULES = {"tensorflow": "tensorflow.lite.python.interpreter"}
_LAST_FOR_NUMPY_1 = [2, 14]


class NumpyTooNew(ImportError):
    """The interpreter imports, and then fails on every model."""


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)[:2]]


class TfLite:
    """The first of several interpreter packages that can be imported."""

    def __init__(self, packages: Sequence[str]) -> None:
        problems = []
        for package in packages:
            try:
                self.module: Any = importlib.import_module(_MODULES.get(package, f"{package}.interpreter"))
            except ImportError as error:
                problems.append(str(error))
            else:
                break
        else:
            raise ImportError(f"no TFLite interpreter: {'; '.join(problems)}")
        version = getattr(sys.modules[package], "__version__", "unknown")
        self.name = f"{package.replace('_', '-')} {version}"
        is_for_numpy_1 = package == "tflite_runtime" and [2] <= _numbers(version) <= _LAST_FOR_NUMPY_1
        if is_for_numpy_1 and _numbers(np.__version__) >= [2]:
            raise NumpyTooNew(f"{self.name} is built for NumPy 1, and its Python has NumPy {np.__version__}")
        details = self.module.Interpreter._get_tensor_details.__code__
        self.main_subgraph = (0,) if "subgraph_index" in details.co_varnames else ()

    def drops_zero_points(self, model: bytes) -> bool:
        """Whether it keeps one zero point for a per-channel tensor of this model, and not one a channel."""
        tensors = self.module.Interpreter(model_content=model).get_tensor_details()
        quantizations = [tensor["quantization_parameters"] for tensor in tensors]
        return any(len(each["zero_points"]) < len(each["scales"]) for each in quantizations)

    def reference(self, task: Task) -> Session:
        try:
            return InterpreterSession(self, task, self.module.OpResolverType.BUILTIN_REF, None)
        except RuntimeError as error:
            if _ONLY_TUNED in str(error):
                return self.host(task)
            raise

    def host(self, task: Task, delegate: Any = None) -> Session:
        # The default resolvers add XNNPACK, whose nodes are called DELEGATE too.
        return InterpreterSession(
            self, task, self.module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, delegate
        )


def _taken(core: Any, partitions: Sequence[int], operators: int) -> set[int]:
    """A partition took what lies between its outputs and its inputs."""
    producers = {tensor: node for node in range(operators) for tensor in core.NodeOutputs(node).tolist()}
    taken = set()
    for partition in partitions:
        fed, frontier = set(core.NodeInputs(partition).tolist()), core.NodeOutputs(partition).tolist()
        while frontier:
            tensor = frontier.pop()
            node = producers.get(tensor)
            if node is not None and node not in taken and tensor not in fed:
                taken.add(node)
                frontier += core.NodeInputs(node).tolist()
    return taken


class InterpreterSession(Session):
    def __init__(
        self,
        tflite: TfLite,
        task: Task,
        resolver: Any,
        delegate: Any,
        observe: bool = False,
        threads: int | None = None,
    ) -> None:
        self._tflite, self._task, self._resolver, self._backend = tflite, task, resolver, delegate
        # Registering TFLite's kernels takes a third of all allocations for a small model.
        self._interpreter = interpreter = heap.on_the_usual_heap(
            lambda: tflite.module.Interpreter(
                model_content=task.model, experimental_op_resolver_type=resolver, num_threads=threads
            )
        )
        self.delegated, self.unwritten = [], set()
        self._written: set[int] = set()
        # The public calls are slow, and raise on a model that lists -1 among its inputs.
        # The core gets no name here, because the interpreter refuses to work while it has a second one.
        for tensor, shape in self._bind(interpreter._interpreter, tflite.main_subgraph):
            interpreter.resize_tensor_input(tensor, shape)
        self._detectors = detectors(task.model, interpreter._interpreter)
        if b"Pool3D" in task.model:
            self._pools = SuppliedPools(interpreter._interpreter)
        # Only now, because a delegate fixes the shapes when it takes the graph.
        self._apply_delegate()
        if observe:
            self._nested = NestedOperators(interpreter._interpreter, task.operator_count)
        interpreter.allocate_tensors()
        for tensor, value in task.state.items():
            interpreter.set_tensor(tensor, value)

    def _bind(self, core: Any, subgraph: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
        """Finds the inputs and outputs, and returns the inputs that the task gives another shape."""
        tensors = core.InputIndices().tolist()
        self._inputs = [(tensors[position], steps) for position, steps in self._task.inputs.items()]
        self._outputs = core.OutputIndices().tolist()
        shapes = [(tensor, steps.shape[1:]) for tensor, steps in self._inputs]
        return [(t, shape) for t, shape in shapes if tuple(core.TensorSize(t, *subgraph).tolist()) != shape]

    def _apply_delegate(self) -> None:
        if self._backend is not None:
            self._delegate(self._interpreter._interpreter, self._backend)

    def _delegate(self, core: Any, delegate: Any) -> None:
        operators = core.NumNodes()
        try:
            core.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())
        except RuntimeError as error:
            if _DECLINED.sub("", str(error)).strip():
                raise
            raise RuntimeError(f"the delegate could not be applied: {self._obstacle(core)}") from error
        self._note_partitions(core, operators)

    def _note_partitions(self, core: Any, operators: int) -> None:
        """Each is a new node."""
        partitions = [node for node in range(operators, core.NumNodes()) if core.NodeName(node) == "DELEGATE"]
        for partition in partitions:
            self._written.update(core.NodeOutputs(partition).tolist())
        taken = {0} if operators == 1 and self._written else _taken(core, partitions, operators)
        self.delegated = sorted(node for node in taken if node < self._task.operator_count)

    def _obstacle(self, core: Any) -> str:
        """Why TFLite refused the delegate. Only its debug builds say."""
        self._dynamic = DynamicTensors(core)
        if not self._dynamic.found:
            return "TFLite refused it, and gave no reason"
        # A dynamic tensor in a branch makes the outputs of its IF dynamic too, so the last is the cause.
        found = max(self._dynamic.found.values())
        where = f" of subgraph {found.subgraph}" if found.subgraph else f" ({core.NodeName(found.operator)})"
        return (
            f"tensor {found.tensor} {found.name!r}, an output of operator {found.operator}{where}, is "
            "dynamic: its shape depends on values, and the delegate takes only models with fixed shapes"
        )

    def count_nested(self, before_step: Callable[[], None]) -> int:
        # On a second copy, so that what is judged ran unobserved, and no C++ exception meets a callback.
        copy = type(self)(self._tflite, self._task, self._resolver, self._backend, observe=True)
        for step in range(self._task.steps):
            before_step()
            copy.step(step)
        return len(copy._nested.ran)

    def _poison(self, step: int) -> dict[int, Array]:
        """Spoils what Arm NN has to write. TFLite computes some other outputs only once, at load."""
        poisoned = {}
        # ValueError: the tensor has no memory yet, or a shape or type that cannot pass anyway.
        for tensor in self._written.difference(self._outputs):
            with suppress(ValueError):
                # Even a view of a resource variable's handle, which passes for an object, can crash.
                kind = self._interpreter._interpreter.TensorType(tensor, *self._tflite.main_subgraph)
                if kind is not np.object_:
                    view = self._interpreter.tensor(tensor)()
                    view.fill(np.nan if view.dtype.kind == "f" else 0x5A)
        for position, (tensor, steps) in enumerate(zip(self._outputs, self._task.poisons)):
            if tensor in self._written:
                poisoned[position] = steps[step, ...]
                with suppress(ValueError):
                    self._interpreter.set_tensor(tensor, poisoned[position])
        return poisoned

    def step(self, step: int) -> list[Array]:
        # Before the inputs are set, since an output may share memory with one.
        poisoned = self._poison(step) if self._written else {}
        for tensor, steps in self._inputs:
            self._interpreter.set_tensor(tensor, steps[step, ...])
        self._interpreter.invoke()
        outputs = [np.asarray(self._interpreter.get_tensor(tensor)) for tensor in self._outputs]
        for position, before in poisoned.items():
            self.note_unwritten(position, outputs[position], before)
        for detector in self._detectors:
            clear_spare_rows(detector, dict(zip(self._outputs, outputs)))
        return outputs

    def invoke(self) -> None:
        self._interpreter.invoke()
