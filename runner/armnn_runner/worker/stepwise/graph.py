"""A .tflite file's subgraphs. The field numbers are those of TFLite's schema."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from armnn_runner.worker.stepwise.flatbuffer import Table, follow
from armnn_runner.worker.stepwise.operators import ACTIVATION_FIELDS, BY_CODE, CLASSES
from armnn_runner.worker.wire import Array

ABSENT = -1
KEPT_OFF = b"VALIDATION:"
"""TFLite applies no delegate to a subgraph whose name starts so."""
FLOAT32 = 0
TANH = 4
"""As a fused activation."""
DTYPES = {
    FLOAT32: "float32",
    1: "float16",
    2: "int32",
    3: "uint8",
    4: "int64",
    6: "bool",
    7: "int16",
    8: "complex64",
    9: "int8",
    10: "float64",
    12: "uint64",
    15: "uint32",
    16: "uint16",
}


class Tensor(NamedTuple):
    type: int
    shape: tuple[int, ...]
    scales: Array = np.empty(0, "<f4")
    zero_points: Array = np.empty(0, "<i8")
    axis: int = 0
    is_variable: bool = False
    data: Array | None = None
    """The bytes of a constant."""
    sparsity: Table | None = None

    @property
    def dtype(self) -> str:
        """Empty for a type that no array has: strings, resources and 4 bits."""
        return DTYPES.get(self.type, "")

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def is_quantized(self) -> bool:
        """Some tools give every tensor a scale, which must not earn an int32 a step of tolerance."""
        return self.dtype in ("int8", "uint8", "int16") and bool(self.scales.any())

    @property
    def values(self) -> Array | None:
        """Of a constant that an array can hold. One without elements has no bytes in the file."""
        if self.data is None or self.sparsity or not self.dtype:
            return np.empty(self.shape, self.dtype) if self.dtype and 0 in self.shape else None
        return self.data.view(self.dtype).reshape(self.shape)

    def quantization(self, rank: int) -> tuple[Array, Array]:
        """The scales and zero points, shaped to broadcast against values of that rank."""
        shape = (-1, *[1] * (rank - self.axis - 1)) if self.scales.size > 1 else ()
        zero_points = np.resize(self.zero_points.astype(np.float32), self.scales.size)
        return self.scales.reshape(shape), zero_points.reshape(shape)


class Operator(NamedTuple):
    name: str
    inputs: list[int]
    outputs: list[int]
    table: Table
    code: Table

    @property
    def options(self) -> Table:
        """Newer operators have theirs in a second field. One without any gets a table with no fields."""
        return self.table.table(4) or self.table.table(12) or Table(b"\4\0\4\0\4\0\0\0", 4)

    @property
    def activation(self) -> int:
        field = ACTIVATION_FIELDS.get(self.name)
        return 0 if field is None else self.options.number(field, "b")


class Graph:
    def __init__(self, table: Table, buffers: list[Table], codes: list[Table]) -> None:
        self.table = table
        self.is_kept_off = table.vector(4, "u1").tobytes().startswith(KEPT_OFF)
        self.tensors = [_tensor(each, buffers) for each in table.tables(0)]
        self.inputs: list[int] = table.vector(1).tolist()
        self.outputs: list[int] = table.vector(2).tolist()
        self.operators = [_operator(each, codes[each.number(0)]) for each in table.tables(3)]
        self.fixed = self._fixed()
        """The constants, and what follows from those and from shapes without rounding to steps."""
        computed = (index for each in self.operators for index in each.outputs)
        hidden = self.fixed.union(self.outputs)
        self.inner = [index for index in computed if index not in hidden and self._can_be_output(index)]
        """The tensors that the exposed twin adds to the outputs."""

    def _can_be_output(self, index: int) -> bool:
        return self.tensors[index].dtype not in ("", "complex64")

    def _fixed(self) -> set[int]:
        computed = {index for each in self.operators for index in each.outputs}
        fixed = {n for n, each in enumerate(self.tensors) if each.values is not None and not each.is_variable}
        fixed -= computed
        for each in self.operators:
            outputs = [self.tensors[index] for index in each.outputs]
            is_exact = each.name in ("DEQUANTIZE", "RANGE") or CLASSES.get(each.name) == "exact"
            is_exact |= each.name in CLASSES and not any(t.is_float or t.is_quantized for t in outputs)
            follows = is_exact and fixed.issuperset(set(each.inputs) - {ABSENT})
            is_inner = set(self.outputs).isdisjoint(each.outputs)
            if is_inner and (follows or each.name in ("SHAPE", "RANK", "DENSIFY")):
                fixed.update(each.outputs)
        return fixed

    def tolerance(self, operator: Operator) -> str:
        """The operator's class. Moving data to another quantization is arithmetic."""
        found = CLASSES.get(operator.name, "accumulating")
        ends = [self.tensors[index] for index in (*operator.inputs, *operator.outputs) if index != ABSENT]
        forms = {(each.scales.tobytes(), each.zero_points.tobytes()) for each in ends if each.is_quantized}
        computes = operator.activation == TANH or (ends[-1].is_quantized and len(forms) > 1)
        # Two kernels may dequantize a constant to neighbouring floats.
        computes |= any(
            i in self.fixed and self.tensors[i].is_float and self.tensors[i].data is None
            for i in operator.inputs
        )
        return "elementwise" if found == "exact" and computes else found


def _tensor(table: Table, buffers: list[Table]) -> Tensor:
    buffer = buffers[table.number(2)]
    data, offset = buffer.vector(0, "u1"), buffer.number(1, "Q")
    if offset > 1:
        # A large model keeps its weights after the flatbuffer.
        data = np.frombuffer(table.data, "u1", buffer.number(2, "Q"), offset)
    tensor = Tensor(
        table.number(1, "b"),
        tuple(table.vector(0).tolist()),
        is_variable=bool(table.number(5, "b")),
        data=data if data.size else None,
        sparsity=table.table(6),
    )
    given = table.table(4)
    if given is None:
        return tensor
    return tensor._replace(
        scales=given.vector(2, "<f4"), zero_points=given.vector(3, "<i8"), axis=given.number(6)
    )


def _operator(table: Table, code: Table) -> Operator:
    # Old files fill in only the first, deprecated field.
    number = max(code.number(0, "b"), code.number(3))
    name = BY_CODE.get(number, f"BUILTIN_{number}")
    if name == "CUSTOM":
        name = code.vector(1, "u1").tobytes().decode(errors="replace")
    return Operator(name, table.vector(1).tolist(), table.vector(2).tolist(), table, code)


@lru_cache(maxsize=1)
def read_graphs(model: bytes) -> list[Graph]:
    """The main one comes first."""
    root = Table(model, follow(model, 0))
    buffers, codes = root.tables(4), root.tables(1)
    return [Graph(each, buffers, codes) for each in root.tables(2)]
