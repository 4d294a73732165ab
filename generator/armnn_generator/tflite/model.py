"""A TFLite graph as plain data: tensors, their quantization, and the nodes between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armnn_golden.case import Array

ABSENT = -1
"""The tensor index of an optional operand that is left out."""

Options = Mapping[str, Any]
"""A node's options under the schema's snake_case names, with enumerations as text, such as "SAME"."""


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero point), with one pair for the tensor or one per slice of `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...] = (0,)
    axis: int = 0

    def against(self, rank: int) -> tuple[Array, Array]:
        """The scales and zero points, shaped to broadcast against a tensor of that rank."""
        if len(self.scales) == 1:
            return np.asarray(np.float32(self.scales[0]), np.float64), np.asarray(self.zero_points[0])
        # A converter gives a per-channel bias the axis of its weights, which the bias does not have.
        trailing = max(rank - self.axis - 1, 0)
        shape = (-1, *[1] * trailing)
        zero_points = np.resize(self.zero_points, len(self.scales))
        return np.array(self.scales, np.float32).astype(np.float64).reshape(shape), zero_points.reshape(shape)


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    quantization: Quantization | None = None
    data: Array | None = field(default=None, repr=False)
    """The values of a constant."""
    variable: bool = False

    def decode(self, stored: Array) -> Array:
        """What stored values stand for, as float64, int64 or bool. Leading axes of steps may be present."""
        if self.quantization:
            scales, zero_points = self.quantization.against(len(self.shape))
            return np.asarray((stored.astype(np.float64) - zero_points) * scales)
        return stored.astype({"f": "float64", "b": "bool"}.get(self.dtype.kind, "int64"))

    def encode(self, real: Array) -> Array:
        """The stored form: quantized values round half away from zero, other floats become integers by
        truncation, both saturate, and integers wrap."""
        if self.quantization:
            scales, zero_points = self.quantization.against(len(self.shape))
            real = np.trunc(real / scales + np.copysign(0.5, real)) + zero_points
        if self.dtype.kind in "iu" and real.dtype.kind == "f":
            limits = np.iinfo(self.dtype)
            real = np.clip(np.trunc(np.nan_to_num(real)), limits.min, limits.max)
        with np.errstate(all="ignore"):
            return np.asarray(real).astype(self.dtype)


@dataclass(frozen=True)
class Node:
    operator: str
    """The builtin name, such as CONV_2D."""
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    table: str = ""
    """The schema's table of options without its suffix, such as Conv2D; empty if there is none."""
    options: Options = field(default_factory=dict)
    intermediates: tuple[int, ...] = ()
    version: int = 1


@dataclass(frozen=True)
class Model:
    """The main subgraph. Nodes, inputs and outputs refer to tensors by index."""

    tensors: tuple[Tensor, ...]
    nodes: tuple[Node, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(node.operator for node in self.nodes)

    @property
    def quanta(self) -> tuple[float, ...]:
        """One quantization step of each output, as `Case.quanta` defines it."""
        producers = {output: node for node in self.nodes for output in node.outputs}

        def quantum(index: int) -> float:
            node = producers.get(index)
            if node and node.operator == "DEQUANTIZE" and node.inputs[0] in producers:
                quantization = self.tensors[node.inputs[0]].quantization
                return max(quantization.scales) if quantization else 0.0
            return 1.0 if self.tensors[index].quantization else 0.0

        return tuple(map(quantum, self.outputs))
