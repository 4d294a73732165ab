"""A builder whose quantizations are choices, and which can take back an operator that did not fit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand, Span, short_scale
from armnn_generator.authoring.choices import Choices, Odds
from armnn_generator.authoring.dtypes import DType, f32, i8, u8
from armnn_generator.authoring.oracle import Semantics
from armnn_generator.tflite.model import Node, Quantization, Tensor
from armnn_golden.case import DTYPE_NAMES, Array
from armnn_golden.errors import GoldenError

ORDINARY = 0
# By choice: 0, the low end, the high end, and the middle.
_ZERO_POINTS = {i8: {1: 0, 2: -128, 3: 127, 4: 0}, u8: {1: 0, 2: 0, 3: 255, 4: 128}}
_REACHES = (1e-5, 1e7)
_LIKE_INPUT = 1
# The range of an output over that of its values: fitted, (like the input), saturating and roomy.
_RANGES = {0: 1.0, 2: 0.5, 3: 4.0}
_OUTPUT_SCALES = {0: 14, _LIKE_INPUT: 3, 2: 2, 3: 1}


class Unfit(GoldenError):
    """These choices make no valid operator, or one that says nothing."""


def zero_point_choice(dtype: DType, quantization: Quantization | None) -> int:
    """The choice that gives a tensor's zero point."""
    if not quantization:
        return ORDINARY
    choices = _ZERO_POINTS.get(dtype, {}).items()
    return next((choice for choice, value in choices if value == quantization.zero_points[0]), ORDINARY)


class DrawnBuilder(Builder):
    def __init__(self, zero_points: Odds) -> None:
        super().__init__("", f32)
        self.choices = Choices()
        self.role = "weights"
        """What the next tensor is to its operator, which names the choice of its zero point."""
        self._zero_points = zero_points

    @contextmanager
    def step(self, seed: str, choices: Choices) -> Iterator[None]:
        """A step's data depend on its own seed alone. If it raises, the model is as it was before."""
        self._seed, self._draws, self.choices, self.role = seed, 0, choices, "weights"
        tensors, nodes, inputs = len(self._tensors), len(self._nodes), len(self._inputs)
        try:
            yield
        except GoldenError:
            for index in range(tensors, len(self._tensors)):
                self._values.pop(index, None)
                self._unrounded.pop(index, None)
            del self._tensors[tensors:], self._nodes[nodes:], self._classes[nodes:], self._inputs[inputs:]
            raise

    @property
    def nodes(self) -> Sequence[Node]:
        return self._nodes

    def tensor_of(self, operand: Operand) -> Tensor:
        return self._tensors[operand.index]

    def dtype_of(self, operand: Operand) -> DType:
        return DType(DTYPE_NAMES[self.tensor_of(operand).dtype], operand.quantization is not None)

    def values_of(self, operand: Operand) -> Array:
        """Real values. Those of a result are from before its rounding, which would hide an overflow."""
        tensor = self.tensor_of(operand)
        if not tensor.quantization and operand.index in self._unrounded:
            return self._unrounded[operand.index]
        return tensor.decode(self._values[operand.index] if tensor.data is None else tensor.data)

    def fit(self, span: Span, dtype: DType | None = None) -> Quantization | None:
        dtype = dtype or self.dtype
        reach = float(np.abs(span).max())
        if dtype.quantized and reach != 0 and not _REACHES[0] < reach < _REACHES[1]:
            raise Unfit("no converter would give such values a scale")
        ordinary = super().fit(span, dtype)
        if dtype not in _ZERO_POINTS:
            return ordinary
        choice = self.choices.take(f"{self.role} zero point", self._zero_points, max(_ZERO_POINTS[dtype]))
        if choice == ORDINARY:
            return ordinary
        zero_point, limits = _ZERO_POINTS[dtype][choice], np.iinfo(dtype.name)
        # Values on a side that has no steps saturate.
        sides = ((-span[0], zero_point - limits.min), (span[1], limits.max - zero_point))
        scale = max(extent / steps for extent, steps in sides if steps)
        is_usable = scale > _REACHES[0] / 256
        return Quantization((short_scale(1.05 * scale),), (zero_point,)) if is_usable else ordinary

    def _output_quantization(
        self, operator: Semantics, operands: Sequence[Operand | None], real: Array, dtype: DType
    ) -> Quantization | None:
        if not real.size:
            raise Unfit("a result is empty")
        is_fitted = operator.scaling == "fitted" or (not operator.scaling and operator.tolerance != "exact")
        if not (dtype.quantized and is_fitted):
            return super()._output_quantization(operator, operands, real, dtype)
        self.role = "output"
        choice = self.choices.take("output scale", _OUTPUT_SCALES)
        alike = (each.quantization for each in operands if each and self.dtype_of(each) == dtype)
        first = next((each for each in alike if each and len(each.scales) == 1), None)
        if choice == _LIKE_INPUT and first:
            return first
        share = _RANGES.get(choice, 1.0)
        return self.fit((share * float(real.min()), share * float(real.max())), dtype)
