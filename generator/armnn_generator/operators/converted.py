"""Graphs with the oddities that converters leave: unused outputs, computed shapes and stale scales."""

from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Operator, only
from armnn_generator.authoring.dtypes import i8, i32
from armnn_generator.operators.convolution import CONV_2D, DEPTHWISE_CONV_2D, conv, depthwise
from armnn_generator.operators.joining import CONCATENATION, SPLIT_V
from armnn_generator.operators.layer import Layer
from armnn_generator.operators.links import IMAGE, conv_of, dense_of
from armnn_generator.operators.matrix import FULLY_CONNECTED, dense
from armnn_generator.operators.shape import RESHAPE, SHAPE
from armnn_generator.operators.slicing import STRIDED_SLICE
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array

_OVERSTATED = 3


def _one_part(sizes: list[int], used: int) -> Build:
    def build(t: Builder) -> Operand:
        x = t.input(1, 3, 5, sum(sizes))
        parts = t.apply_many(SPLIT_V, x, t.indices(sizes), t.indices(3), num_splits=len(sizes))
        return conv_of(t, parts[used])

    return build


def _flatten(t: Builder) -> Operand:
    """How a converter writes x.reshape(x.shape[0], -1) when it does not know the batch size."""
    x = t.input(2, 3, 2, 4)
    shape = t.apply(SHAPE, x, dtype=i32, out_type="INT32")
    batch = t.apply(STRIDED_SLICE, shape, t.indices([0]), t.indices([1]), t.indices([1]), dtype=i32)
    flat = t.apply(CONCATENATION, batch, t.indices([-1]), dtype=i32, axis=0)
    return dense_of(t, t.apply(RESHAPE, x, flat))


def _overstated_bias(operator: Operator, layer: Layer) -> Build:
    """TFLite adds a bias to its sums as stored, so it counts in input scale times weight scale alone."""

    def oracle(x: Array, weights: Array, bias: Array, **options: Any) -> Any:
        return operator.oracle(x, weights, bias / _OVERSTATED, **options)

    # An oracle is given the options that its signature names.
    as_tflite = replace(operator, oracle=wraps(operator.oracle)(oracle))

    def build(t: Builder) -> Operand:
        x = t.input(*layer.x)
        weights, *_ = replace(layer, bias="omitted").operands(t, x)
        assert weights and weights.quantization and x.quantization
        product = x.quantization.scales[0] * np.array(weights.quantization.scales)
        stated = Quantization(tuple((_OVERSTATED * product).tolist()))
        values = _OVERSTATED * t.random(layer.weights[layer.channel_axis], span=(0.5, 1))
        bias = t.tensor(values, i32, like=stated, constant=True)
        return t.apply(as_tflite, x, weights, bias, **layer.options)

    return build


CONVERTED: Cases = {
    "split_v_first_unused+conv": _one_part([2, 5], used=1),
    "split_v_last_unused+conv": _one_part([2, 5], used=0),
    "computed_flatten+fully_connected": _flatten,
    **only((i8,), {
        "bias_scale_conv": _overstated_bias(CONV_2D, conv(IMAGE, (3, 2), 4)),
        "bias_scale_depthwise": _overstated_bias(DEPTHWISE_CONV_2D, depthwise(IMAGE, (3, 3), 1)),
        "bias_scale_fully_connected": _overstated_bias(FULLY_CONNECTED, dense((4, 7), 6)),
    }),
}  # fmt: skip
