"""Builds the model and data of one case, taking output shapes and ranges from the oracles."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armnn_generator.authoring.dtypes import DType, boolean, f32, i8, i16, i32, i64, u8
from armnn_generator.authoring.oracle import (
    CLAMPS,
    FUSED,
    Semantics,
    node_tolerance,
    parameters,
    run_node,
    table_of,
)
from armnn_generator.tflite.flatbuffer import default_options
from armnn_generator.tflite.model import ABSENT, Model, Node, Quantization, Tensor
from armnn_golden.case import DTYPES, Array, ToleranceClass
from armnn_golden.errors import GoldenError

Span = tuple[float, float]


@dataclass(frozen=True)
class Operand:
    """A tensor of the model being built."""

    index: int
    shape: tuple[int, ...]
    quantization: Quantization | None


def short_scale(scale: float) -> float:
    """Three digits, so that a last-bit difference between machines in an oracle changes no model."""
    return float(np.float32(f"{scale:.3g}"))


def _is_whole(dtype: DType) -> bool:
    """Whether its values are plain integers or bool."""
    return not dtype.quantized and DTYPES[dtype.name].kind != "f"


def _default_span(dtype: DType) -> Span:
    if dtype == boolean:
        return 0, 1
    return (-99, 99) if _is_whole(dtype) else (-4, 4)


class Builder:
    """The `t` of a recipe. Tensors have the case's type `dtype` unless they name another."""

    def __init__(self, seed: str, dtype: DType, steps: int = 1) -> None:
        self.dtype = dtype
        self.steps = steps
        self.constant_input = False
        """Set this to make the next input a constant."""
        self.unreached_clamps: list[str] = []
        self._seed = seed
        self._draws = 0
        self._tensors: list[Tensor] = []
        self._nodes: list[Node] = []
        self._classes: list[ToleranceClass] = []
        self._inputs: list[int] = []
        self._values: dict[int, Array] = {}
        self._unrounded: dict[int, Array] = {}

    def random(self, *shape: int, span: Span = (0, 1)) -> Array:
        """Uniform values from a hash, since NumPy does not promise the same stream in every version."""
        self._draws += 1
        stream = hashlib.shake_256(f"{self._seed}:{self._draws}".encode()).digest(4 * math.prod(shape))
        unit = np.frombuffer(stream, "<u4").reshape(shape) / 2**32
        return np.asarray(span[0] + unit * (span[1] - span[0]))

    def fit(self, span: Span, dtype: DType | None = None) -> Quantization | None:
        """A quantization with uneven room on both sides of a range, so that a missing clamp shows, no two
        tensors share a scale and no 8-bit zero point is 0. None for a type that is not quantized."""
        dtype = dtype or self.dtype
        if not dtype.quantized:
            return None
        low, high = min(span[0], 0), max(span[1], 0)
        below, above = self.random(2, span=(0.03, 0.2)) * (high - low or 1)
        low, high = low - below, high + above
        limits = np.iinfo(dtype.name)
        if dtype == i16:
            return Quantization((short_scale(max(-low, high) / limits.max),))
        scale = short_scale((high - low) / (limits.max - limits.min))
        zero_point = round(limits.min - low / scale)
        return Quantization((scale,), (zero_point if abs(zero_point) > 2 else 3,))

    def tensor(
        self,
        values: ArrayLike,
        dtype: DType | None = None,
        *,
        like: Operand | Quantization | None = None,
        constant: bool = False,
    ) -> Operand:
        """An input, or a constant, with these real values at every step."""
        real = np.asarray(values)
        if not constant:
            real = np.broadcast_to(real, (self.steps, *real.shape))
        return self._source(real, dtype or self.dtype, like, constant)

    def input(
        self,
        *shape: int,
        span: Span | None = None,
        dtype: DType | None = None,
        like: Operand | Quantization | None = None,
        grid: float = 0,
        constant: bool = False,
    ) -> Operand:
        """An input, or a constant, drawn from `span` and rounded to multiples of `grid`."""
        dtype = dtype or self.dtype
        span = span or _default_span(dtype)
        if not grid and _is_whole(dtype):
            grid = 1
        real = self.random(*(shape if constant else (self.steps, *shape)), span=span)
        if grid:
            # Adding 0 turns -0.0 into 0.0.
            real = np.round(real / grid) * grid + 0.0
        return self._source(real, dtype, like or self.fit(span, dtype), constant)

    def indices(self, values: ArrayLike, dtype: DType = i32, *, constant: bool = True) -> Operand:
        """Integers that say where or how many: indices, axes, shapes and paddings."""
        return self.tensor(np.asarray(values, np.int64), dtype, constant=constant)

    def weights(
        self, *shape: int, limit: float = 1, axis: int | None = None, dtype: DType | None = None,
        constant: bool = True,
    ) -> Operand:  # fmt: skip
        """Weights within +-limit, quantized as the converter would: per slice of `axis` if that is given."""
        dtype = dtype or (i8 if self.dtype == i16 else self.dtype)
        real = self.random(*shape, span=(-limit, limit))
        if not dtype.quantized or dtype == u8:
            return self.tensor(real, dtype, constant=constant)
        largest = np.iinfo(dtype.name).max
        spread = self.random(1 if axis is None else shape[axis], span=(1.01, 2))
        quantization = Quantization(tuple(short_scale(x * limit / largest) for x in spread), axis=axis or 0)
        return self.tensor(real, dtype, like=quantization, constant=constant)

    def bias(self, size: int, x: Operand, weights: Operand, *, constant: bool = True) -> Operand:
        """The bias for a product of `x` and `weights`, in the type and scale that TFLite demands."""
        real = self.random(size, span=(-1, 1))
        if not (x.quantization and weights.quantization):
            return self.tensor(real, f32, constant=constant)
        scales = np.float32(x.quantization.scales[0]) * np.array(weights.quantization.scales, np.float32)
        dtype = i64 if self.dtype == i16 else i32
        return self.tensor(real, dtype, like=Quantization(tuple(scales.tolist())), constant=constant)

    def variable(
        self, *shape: int, span: Span | None, dtype: DType | None = None, like: Quantization | None = None
    ) -> Operand:
        """State that an operator keeps between steps. It starts within `span`, or unset without one."""
        operand = self._add("state", shape, dtype or self.dtype, like)
        tensor = self._tensors[-1] = replace(self._tensors[-1], variable=True)
        if span:
            self._values[operand.index] = tensor.encode(self.random(*shape, span=span))
        return operand

    def intermediate(self, dtype: DType, like: Quantization | None) -> Operand:
        """An empty tensor that only tells an integer LSTM how to quantize something inside it."""
        return self._add("intermediate", (0,), dtype, like)

    def apply(self, operator: Semantics, *operands: Operand | None, **keywords: Any) -> Operand:
        """Adds a node with one output. The keywords are those of `apply_many`."""
        (output,) = self.apply_many(operator, *operands, **keywords)
        return output

    def apply_many(
        self,
        operator: Semantics,
        *operands: Operand | None,
        dtype: DType | None = None,
        like: Operand | Quantization | None = None,
        intermediates: Sequence[Operand] = (),
        **options: Any,
    ) -> tuple[Operand, ...]:
        """Adds a node. `dtype` and `like` override its outputs' type and quantization."""
        table = table_of(operator)
        if unknown := options.keys() - default_options(table).keys():
            known = ", ".join(default_options(table)) or "none"
            raise GoldenError(f"{operator.name} has no option {min(unknown)} (it has: {known})")
        for position, operand in enumerate(operands):
            if not isinstance(operand, Operand | None):
                raise GoldenError(f"operand {position} of {operator.name} is not a tensor: use t.tensor()")
        inputs = tuple(operand.index if operand else ABSENT for operand in operands)
        extras = tuple(operand.index for operand in intermediates)
        node = Node(operator.name, inputs, (), table, options, extras, operator.version)
        outputs = []
        for real in run_node(operator, node, self._tensors, self._values, self.steps):
            kind = dtype or (boolean if real.dtype == bool else self.dtype)
            quantization = like or self._output_quantization(operator, operands, real, kind)
            outputs.append(self._add(operator.name.lower(), real.shape[1:], kind, quantization))
            self._values[outputs[-1].index] = self._tensors[-1].encode(real)
            self._unrounded[outputs[-1].index] = real
            if FUSED not in parameters(operator.oracle):
                bounds = [x for x in CLAMPS.get(options.get(FUSED, ""), ()) if x is not None]
                self.unreached_clamps += [f"{operator.name} at {x}" for x in bounds if x not in real]
        self._nodes.append(replace(node, outputs=tuple(output.index for output in outputs)))
        self._classes.append(node_tolerance(operator, self._nodes[-1], self._tensors))
        return tuple(outputs)

    def finish(self, outputs: Sequence[Operand]) -> "Draft":
        indices = tuple(output.index for output in outputs)
        model = Model(tuple(self._tensors), tuple(self._nodes), tuple(self._inputs), indices)
        return Draft(
            model,
            {position: self._values[index] for position, index in enumerate(self._inputs)},
            {index: value for index, value in self._values.items() if self._tensors[index].variable},
            tuple(self._values[index] for index in indices),
            self._tolerance(),
            tuple(self._unrounded.get(index, np.empty(0)) for index in indices),
        )

    def _tolerance(self) -> ToleranceClass:
        """Moving data adds no error, so a graph with one inexact operator is held to that one's class."""
        inexact = [each for each in self._classes if each != "exact"]
        if len(inexact) <= 1:
            return inexact[0] if inexact else "exact"
        computed = (self._tensors[index] for node in self._nodes for index in node.outputs)
        return "quantized-model" if any(tensor.quantization for tensor in computed) else "model"

    def _output_quantization(
        self, operator: Semantics, operands: Sequence[Operand | None], real: Array, dtype: DType
    ) -> Quantization | None:
        if not dtype.quantized:
            return None
        scaling = operator.scaling or ("input" if operator.tolerance == "exact" else "fitted")
        if isinstance(scaling, Mapping):
            return scaling[dtype]
        if scaling == "input":
            return next((x.quantization for x in operands if x and x.quantization), None)
        return self.fit((float(real.min()), float(real.max())), dtype)

    def _source(
        self, real: Array, dtype: DType, like: Operand | Quantization | None, constant: bool
    ) -> Operand:
        if self.constant_input and not constant:
            real, constant = real[0, ...], True
            self.constant_input = False
        if not like and dtype.quantized:
            like = self.fit((float(real.min()), float(real.max())), dtype)
        shape = real.shape if constant else real.shape[1:]
        operand = self._add("constant" if constant else "input", shape, dtype, like)
        stored = self._tensors[-1].encode(real)
        if constant:
            self._tensors[-1] = replace(self._tensors[-1], data=stored)
        else:
            self._inputs.append(operand.index)
            self._values[operand.index] = stored
        return operand

    def _add(
        self, role: str, shape: tuple[int, ...], dtype: DType, like: Operand | Quantization | None
    ) -> Operand:
        index = len(self._tensors)
        quantization = like.quantization if isinstance(like, Operand) else like
        if DTYPES[dtype.name].kind not in "iu":
            quantization = None
        self._tensors.append(Tensor(f"{role}_{index}", DTYPES[dtype.name], shape, quantization))
        return Operand(index, shape, quantization)


@dataclass(frozen=True)
class Draft:
    """A case that the reference has not seen yet; its outputs are the oracles'."""

    model: Model
    inputs: Mapping[int, Array]
    state: Mapping[int, Array]
    outputs: tuple[Array, ...]
    tolerance: ToleranceClass
    unrounded: tuple[Array, ...]
    """The real values of the outputs that an operator computes."""
