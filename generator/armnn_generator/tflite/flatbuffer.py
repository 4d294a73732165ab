"""Reads and writes .tflite files, as the schema's own objects or as a `Model`."""

import re
import struct
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite import custom_options
from armnn_generator.tflite.model import Model, Node, Options, Quantization, Tensor
from armnn_golden.case import DTYPE_NAMES, DTYPES
from armnn_golden.errors import GoldenError

_IDENTIFIER = b"TFL3"
_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
_ENUMERATIONS = {
    "fused_activation_function": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "padding": schema.Padding,
    **dict.fromkeys(("in_data_type", "out_data_type", "out_type", "output_type"), schema.TensorType),
}


class Unrepresentable(GoldenError):
    """A valid model that a `Model` cannot hold, such as one with sparse, 4-bit or string tensors."""


@cache
def _names(enumeration: Any) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if not name.startswith("_")}


def unpack(content: bytes) -> Any:
    """The whole file as the schema's mutable ModelT."""
    if content[4:8] != _IDENTIFIER:
        raise GoldenError("this is not a TFLite model: give a .tflite file")
    try:
        root = schema.ModelT.InitFromPackedBuf(content, 0)
    except (struct.error, IndexError, TypeError, ValueError) as error:
        raise GoldenError("the model is truncated or damaged: copy or convert it again") from error
    for buffer in root.buffers or ():
        # Large models keep their weights after the flatbuffer, where repacking would lose them.
        if buffer.offset > 1:
            if buffer.offset + buffer.size > len(content):
                raise GoldenError("the model's weights are cut short: copy or convert it again")
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    for node in (node for graph in root.subgraphs or () for node in graph.operators or ()):
        if node.largeCustomOptionsOffset > 1:
            end = node.largeCustomOptionsOffset + node.largeCustomOptionsSize
            node.customOptions = np.frombuffer(content[node.largeCustomOptionsOffset : end], np.uint8)
            node.largeCustomOptionsOffset = node.largeCustomOptionsSize = 0
    return root


class _AligningBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """Aligns buffers as the converter does; kernels may load them with vector instructions."""

    def CreateNumpyVector(self, vector: Any) -> Any:
        if vector.dtype == np.uint8:
            self.Prep(_BUFFER_ALIGNMENT, vector.size)
        return super().CreateNumpyVector(vector)


def pack(root: Any) -> bytes:
    """A ModelT as a .tflite file."""
    builder = _AligningBuilder(1024)
    builder.Finish(root.Pack(builder), file_identifier=_IDENTIFIER)
    return bytes(builder.Output())


def is_custom(code: Any) -> bool:
    return bool(max(code.builtinCode, code.deprecatedBuiltinCode) == schema.BuiltinOperator.CUSTOM)


def operator_name(code: Any) -> str:
    """The builtin or custom name of an OperatorCodeT; old files fill in only the deprecated field."""
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    if number == schema.BuiltinOperator.CUSTOM:
        return str((code.customCode or b"CUSTOM").decode(errors="replace"))
    return _names(schema.BuiltinOperator).get(number, f"BUILTIN_{number}")


@cache
def options_table(operator: str) -> str:
    """The table of options that is named after an operator, or "" if none is."""
    wanted = operator.replace("_", "").lower() + "options"
    tables = _names(schema.BuiltinOptions).values()
    return next((table.removesuffix("Options") for table in tables if table.lower() == wanted), "")


@cache
def _fields(table: str) -> dict[str, str]:
    """The attribute of the schema's object that holds each option."""
    attributes = vars(getattr(schema, f"{table}OptionsT")())
    return {re.sub("(?=[A-Z])", "_", attribute).lower(): attribute for attribute in attributes}


@cache
def default_options(table: str) -> Options:
    if table in custom_options.DEFAULTS:
        return custom_options.DEFAULTS[table]
    return _read_options(table, getattr(schema, f"{table}OptionsT")()) if table else {}


def _read_options(table: str, source: Any) -> Options:
    options = {}
    for name, attribute in _fields(table).items():
        value = getattr(source, attribute)
        if name in _ENUMERATIONS:
            value = _names(_ENUMERATIONS[name]).get(value, value)
        options[name] = tuple(value.tolist()) if isinstance(value, np.ndarray) else value
    return options


def _write_options(node: Node) -> Any:
    written = getattr(schema, f"{node.table}OptionsT")()
    for name, value in node.options.items():
        if name in _ENUMERATIONS:
            value = getattr(_ENUMERATIONS[name], value)
        setattr(written, _fields(node.table)[name], value)
    return written


def _integers(vector: Iterable[int] | None) -> tuple[int, ...]:
    return () if vector is None else tuple(map(int, vector))


def _read_tensor(source: Any, buffers: Any) -> Tensor:
    name = (source.name or b"").decode(errors="replace")
    type_name = _names(schema.TensorType).get(source.type, "unknown").lower()
    if type_name not in DTYPES or source.sparsity:
        raise Unrepresentable(f"tensor {name!r} is {'sparse' if source.sparsity else type_name}")
    dtype, shape = DTYPES[type_name], _integers(source.shape)
    quantization = None
    given = source.quantization
    if dtype.kind in "iu" and given and given.scale is not None and np.any(given.scale):
        zero_points = _integers(given.zeroPoint) or (0,)
        quantization = Quantization(tuple(map(float, given.scale)), zero_points, given.quantizedDimension)
    raw, data = buffers[source.buffer].data, None
    if raw is not None and len(raw):
        if len(raw) != np.prod(shape) * dtype.itemsize:
            raise Unrepresentable(f"the data of tensor {name!r} do not fit its shape")
        data = np.frombuffer(raw.tobytes(), dtype).reshape(shape)
    return Tensor(name, dtype, shape, quantization, data, bool(source.isVariable))


def _read_node(source: Any, codes: Any) -> Node:
    code, inputs, outputs = codes[source.opcodeIndex], _integers(source.inputs), _integers(source.outputs)
    if (name := operator_name(code)) in custom_options.DEFAULTS:
        return Node(name, inputs, outputs, name, custom_options.read_options(name, source.customOptions))
    table = type(source.builtinOptions).__name__.removesuffix("OptionsT") if source.builtinOptions else ""
    options = _read_options(table, source.builtinOptions) if table else {}
    return Node(name, inputs, outputs, table, options, _integers(source.intermediates), code.version)


def read_model(content: bytes) -> Model:
    root = unpack(content)
    if not root.subgraphs:
        raise GoldenError("the model has no graph: convert it again")
    graph = root.subgraphs[0]
    return Model(
        tuple(_read_tensor(tensor, root.buffers) for tensor in graph.tensors or ()),
        tuple(_read_node(node, root.operatorCodes) for node in graph.operators or ()),
        _integers(graph.inputs),
        _integers(graph.outputs),
    )


def _write_tensor(tensor: Tensor, buffer: int) -> Any:
    written = schema.TensorT()
    written.name, written.shape, written.buffer = tensor.name, tensor.shape, buffer
    written.type = getattr(schema.TensorType, DTYPE_NAMES[tensor.dtype].upper())
    written.isVariable = tensor.variable
    if tensor.quantization:
        scales = tensor.quantization.scales
        written.quantization = schema.QuantizationParametersT()
        written.quantization.scale = scales
        written.quantization.zeroPoint = np.resize(tensor.quantization.zero_points, len(scales)).tolist()
        written.quantization.quantizedDimension = tensor.quantization.axis
    return written


def write_node(node: Node, code: int) -> Any:
    written = schema.OperatorT()
    written.opcodeIndex, written.inputs, written.outputs = code, node.inputs, node.outputs
    written.intermediates = node.intermediates or None
    if node.table in custom_options.DEFAULTS:
        written.customOptions = custom_options.write_options(node.table, node.options)
    elif node.table:
        written.builtinOptionsType = getattr(schema.BuiltinOptions, f"{node.table}Options")
        written.builtinOptions = _write_options(node)
    return written


def write_code(operator: str, version: int) -> Any:
    if operator in custom_options.DEFAULTS:
        written = write_code("CUSTOM", version)
        written.customCode = operator
        return written
    if operator not in _names(schema.BuiltinOperator).values():
        raise GoldenError(f"{operator!r} is not a builtin TFLite operator: name it as in CONV_2D")
    written = schema.OperatorCodeT()
    written.builtinCode, written.version = getattr(schema.BuiltinOperator, operator), version
    written.deprecatedBuiltinCode = min(
        written.builtinCode, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
    )
    return written


def _write_graph(model: Model, root: Any, codes: list[tuple[str, int]]) -> int:
    """Adds a subgraph and those it calls to `root`, and their operators to `codes`. Returns its index."""
    position, graph = len(root.subgraphs), schema.SubGraphT()
    root.subgraphs.append(graph)
    graph.name = f"subgraph_{position}" if position else "main"
    graph.inputs, graph.outputs, graph.tensors, graph.operators = model.inputs, model.outputs, [], []
    for tensor in model.tensors:
        # Arm NN's parser looks up a tensor's buffer by index, so each has its own, as from the converter.
        graph.tensors.append(_write_tensor(tensor, len(root.buffers)))
        root.buffers.append(schema.BufferT())
        if tensor.data is not None:
            root.buffers[-1].data = np.frombuffer(tensor.data.tobytes(), np.uint8)
    for node in model.nodes:
        code = (node.operator, node.version)
        if code not in codes:
            codes.append(code)
        options = {
            name: _write_graph(value, root, codes) if isinstance(value, Model) else value
            for name, value in node.options.items()
        }
        graph.operators.append(write_node(replace(node, options=options), codes.index(code)))
    return position


def write_model(model: Model) -> bytes:
    """An option that takes a subgraph's index, as those of IF and WHILE do, may hold that `Model` instead."""
    root = schema.ModelT()
    root.version, root.subgraphs, root.buffers = _SCHEMA_VERSION, [], [schema.BufferT()]
    codes: list[tuple[str, int]] = []
    _write_graph(model, root, codes)
    root.operatorCodes = [write_code(*code) for code in codes]
    return pack(root)


def has_data(root: Any, tensor: Any) -> bool:
    data = root.buffers[tensor.buffer].data
    return data is not None and len(data) > 0
