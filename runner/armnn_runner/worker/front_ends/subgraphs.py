"""Looks into all of a model's subgraphs, of which Python's interpreter shows only the main one.

TFLite hands each subgraph to each delegate, so these are delegates that take nothing. The structures are
those of TFLite's `common.h`, on which Arm NN's delegate relies too. Most end at the last field that is used.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from armnn_runner.worker.front_ends import pool_3d

_BUILTIN_CUSTOM, _BUILTIN_DELEGATE = 32, 51
_DTYPES = {1: "float32", 3: "uint8", 7: "int16", 9: "int8"}
_ALLOCATION_DYNAMIC = 4
_FLAG_ALLOW_DYNAMIC_TENSORS = 1

_Ints = POINTER(c_int)
"""A TfLiteIntArray: its length, and then its elements."""


class _Quantization(ctypes.Structure):
    _fields_ = (("type", c_int), ("params", c_void_p))


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("data", c_void_p),
        ("dims", _Ints),
        ("scale", c_float),
        ("zero_point", c_int),
        ("allocation_type", c_int),
        ("bytes", c_size_t),
        ("allocation", c_void_p),
        ("name", c_char_p),
        ("delegate", c_void_p),
        ("buffer_handle", c_int),
        ("data_is_stale", c_bool),
        ("is_variable", c_bool),
        ("quantization", _Quantization),
        ("sparsity", c_void_p),
        ("dims_signature", _Ints),
    )


class _Partition(ctypes.Structure):
    _fields_ = (("delegate", c_void_p), ("nodes_to_replace", _Ints))


class _Node(ctypes.Structure):
    _fields_ = (
        ("inputs", _Ints),
        ("outputs", _Ints),
        ("intermediates", _Ints),
        ("temporaries", _Ints),
        ("user_data", c_void_p),
        ("builtin_data", c_void_p),
        ("custom_options", c_void_p),
        ("custom_options_size", c_int),
    )


class _Registration(ctypes.Structure):
    _fields_ = (
        ("init", c_void_p),
        ("free", c_void_p),
        ("prepare", c_void_p),
        ("invoke", c_void_p),
        ("profiling_string", c_void_p),
        ("builtin_code", c_int),
        ("custom_name", c_char_p),
    )


class _Context(ctypes.Structure):
    _fields_ = (
        ("tensors_size", c_size_t),
        ("GetExecutionPlan", c_void_p),
        ("tensors", POINTER(_Tensor)),
        ("impl", c_void_p),
        ("ResizeTensor", c_void_p),
        ("ReportError", c_void_p),
        ("AddTensors", c_void_p),
        ("GetNodeAndRegistration", c_void_p),
    )


_Callback = CFUNCTYPE(c_int, c_void_p, c_void_p)
"""A delegate's Prepare, or a kernel's invoke."""
_GetPlan = CFUNCTYPE(c_int, c_void_p, POINTER(_Ints))
_GetNode = CFUNCTYPE(c_int, c_void_p, c_int, POINTER(POINTER(_Node)), POINTER(POINTER(_Registration)))


class _Delegate(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("Prepare", _Callback),
        ("buffer_handle_functions", c_void_p * 3),
        ("flags", c_int64),
        ("opaque_delegate_builder", c_void_p),
    )


def _elements(array: Any) -> list[int]:
    return list(array[1 : 1 + array[0]])


def _plan(address: int) -> Iterator[tuple[int, _Node, _Registration]]:
    """The nodes that the subgraph with this context runs, in order, with their indices."""
    context, plan = _Context.from_address(address), _Ints()
    _GetPlan(context.GetExecutionPlan)(address, ctypes.byref(plan))
    get_node = _GetNode(context.GetNodeAndRegistration)
    for index in _elements(plan):
        node, registration = POINTER(_Node)(), POINTER(_Registration)()
        get_node(address, index, ctypes.byref(node), ctypes.byref(registration))
        yield index, node.contents, registration.contents


class _Visitor:
    """Applies itself to an interpreter, and has to be kept for as long as that is used."""

    def __init__(self, core: Any, flags: int) -> None:
        self._numbers: dict[int, int] = {}
        self._delegate = _Delegate(Prepare=_Callback(self._prepare), flags=flags)
        # That TFLite refuses this delegate is no fault of Arm NN's. It has then seen less, or nothing.
        with suppress(RuntimeError):
            core.ModifyGraphWithDelegate(ctypes.addressof(self._delegate))

    def _prepare(self, context: int, delegate: int) -> int:
        self._visit(self._numbers.setdefault(context, len(self._numbers)), context)
        return 0

    def _visit(self, subgraph: int, context: int) -> None:
        raise NotImplementedError


class DynamicTensor(NamedTuple):
    """Its shape is known only when its operator runs."""

    subgraph: int
    operator: int
    tensor: int
    name: str


class DynamicTensors(_Visitor):
    """Finds the first dynamic tensor of each subgraph that has one."""

    def __init__(self, core: Any) -> None:
        self.found: dict[int, DynamicTensor] = {}
        super().__init__(core, _FLAG_ALLOW_DYNAMIC_TENSORS)

    def _visit(self, subgraph: int, context: int) -> None:
        tensors = _Context.from_address(context).tensors
        for operator, node, _ in _plan(context):
            for index in _elements(node.outputs):
                if index >= 0 and tensors[index].allocation_type == _ALLOCATION_DYNAMIC:
                    name = (tensors[index].name or b"").decode(errors="replace")
                    self.found.setdefault(subgraph, DynamicTensor(subgraph, operator, index, name))


class NestedOperators(_Visitor):
    """Notes which operators an earlier delegate runs, other than the main subgraph's own.

    TFLite may delegate a branch anew as it enters it, and then visits it again, after that delegate.
    """

    def __init__(self, core: Any, main_operators: int) -> None:
        self.ran: set[tuple[int, int]] = set()
        """The subgraph and index of each."""
        self._main_operators = main_operators
        self._hooks: list[Any] = []
        super().__init__(core, flags=0)

    def _visit(self, subgraph: int, context: int) -> None:
        for _, node, registration in _plan(context):
            if registration.builtin_code == _BUILTIN_DELEGATE:
                taken = _elements(_Partition.from_address(node.builtin_data).nodes_to_replace)
                # An interpreter that inlines a composite appends its operators to the main subgraph.
                nested = {(subgraph, index) for index in taken if subgraph or index >= self._main_operators}
                self._note_when_invoked(registration, nested)

    def _note_when_invoked(self, registration: _Registration, operators: set[tuple[int, int]]) -> None:
        invoke = _Callback(registration.invoke)

        def note_and_invoke(context: int, node: int) -> int:
            self.ran.update(operators)
            return int(invoke(context, node))

        self._hooks.append(_Callback(note_and_invoke))
        registration.invoke = ctypes.cast(self._hooks[-1], c_void_p)


class SuppliedPools(_Visitor):
    """Gives the custom 3D pools a kernel. TFLite offers no operator to a delegate that it has none for."""

    def __init__(self, core: Any) -> None:
        self._prepare_pool = _Callback(lambda context, node: 0)
        self._hooks: list[Any] = []
        super().__init__(core, _FLAG_ALLOW_DYNAMIC_TENSORS)

    def _visit(self, subgraph: int, context: int) -> None:
        for _, _, registration in _plan(context):
            name = registration.custom_name if registration.builtin_code == _BUILTIN_CUSTOM else None
            if name in pool_3d.NAMES and not registration.prepare:
                self._hooks.append(_Callback(partial(_invoke_pool, name)))
                registration.prepare = ctypes.cast(self._prepare_pool, c_void_p)
                registration.invoke = ctypes.cast(self._hooks[-1], c_void_p)


def _invoke_pool(name: bytes, context: int, address: int) -> int:
    """Returns TFLite's status, since no exception can cross it."""
    node, tensors = _Node.from_address(address), _Context.from_address(context).tensors
    try:
        source, target = tensors[node.inputs[1]], tensors[node.outputs[1]]
        x, y = _values(source), _values(target)
        real = x if x.dtype.kind == "f" else (x.astype("d") - source.zero_point) * source.scale
        result = pool_3d.pooled(name, real, ctypes.string_at(node.custom_options, node.custom_options_size))
        if y.dtype.kind != "f":
            steps = np.rint(result / target.scale) + target.zero_point
            result = steps.clip(np.iinfo(y.dtype).min, np.iinfo(y.dtype).max)
        y[...] = result.reshape(y.shape)
    except Exception:
        return 1
    return 0


def _values(tensor: _Tensor) -> Any:
    memory = (ctypes.c_char * tensor.bytes).from_address(tensor.data)
    return np.frombuffer(memory, _DTYPES[tensor.type]).reshape(_elements(tensor.dims))
