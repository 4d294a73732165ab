"""Adds an operator to a graph, with whatever weights and options it needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Operator
from armnn_generator.operators.convolution import CONV_2D, DEPTHWISE_CONV_2D, conv, depthwise
from armnn_generator.operators.layer import Layer
from armnn_generator.operators.matrix import FULLY_CONNECTED, dense
from armnn_generator.operators.pooling import pool_options
from armnn_generator.operators.rearranging import TRANSPOSE
from armnn_generator.operators.shape import RESHAPE

Link = Callable[[Builder, Operand], Operand]

IMAGE = (1, 5, 6, 3)
BORDER = [[0, 0], [1, 2], [2, 0], [0, 0]]


def _layer(t: Builder, operator: Operator, x: Operand, layer: Layer, **options: Any) -> Operand:
    return t.apply(operator, x, *layer.operands(t, x), **{**layer.options, **options})


def conv_of(
    t: Builder, x: Operand, window: tuple[int, int] = (3, 2), channels: int = 4, **options: Any
) -> Operand:
    return _layer(t, CONV_2D, x, replace(conv(x.shape, window, channels), spread=4), **options)


def depthwise_of(t: Builder, x: Operand, **options: Any) -> Operand:
    return _layer(t, DEPTHWISE_CONV_2D, x, replace(depthwise(x.shape, (3, 3), 1), spread=4), **options)


def dense_of(t: Builder, x: Operand, outputs: int = 5, spread: float = 4, **options: Any) -> Operand:
    return _layer(t, FULLY_CONNECTED, x, replace(dense(x.shape, outputs), spread=spread), **options)


def pooling(operator: Operator, padding: str = "VALID") -> Link:
    return lambda t, x: t.apply(operator, x, **pool_options((3, 4), padding, (2, 1)))


def transposed(t: Builder, x: Operand, *order: int) -> Operand:
    return t.apply(TRANSPOSE, x, t.indices(order))


def reshaped(t: Builder, x: Operand, *shape: int) -> Operand:
    return t.apply(RESHAPE, x, t.indices(shape))
