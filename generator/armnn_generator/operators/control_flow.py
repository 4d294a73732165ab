"""Operators inside IF and WHILE. Both stay with TFLite, which offers each subgraph to the delegate."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe
from armnn_generator.authoring.dtypes import boolean, f32
from armnn_generator.authoring.oracle import Semantics, evaluate
from armnn_generator.operators.binary import ADD, LESS
from armnn_generator.operators.convolution import (
    CONV_2D,
    DEPTHWISE_CONV_2D,
    TRANSPOSE_CONV,
    conv,
    depthwise,
    geometry,
)
from armnn_generator.operators.layer import Layer
from armnn_generator.operators.links import IMAGE, Link
from armnn_generator.operators.pooling import MAX_POOL_2D, pool_options
from armnn_generator.tflite.model import Model
from armnn_golden.case import Array

_INSIDE = {each.name: each for each in (ADD, CONV_2D, DEPTHWISE_CONV_2D, LESS, MAX_POOL_2D, TRANSPOSE_CONV)}
"""The operators that a subgraph may have."""


def _call(subgraph: Model, operands: Sequence[Array]) -> list[Array]:
    """Takes and gives real values, as an oracle does."""
    inputs = {
        position: subgraph.tensors[index].encode(operands[position])[np.newaxis]
        for position, index in enumerate(subgraph.inputs)
    }
    outputs = zip(subgraph.outputs, evaluate(subgraph, _INSIDE, inputs, {}), strict=True)
    return [subgraph.tensors[index].decode(steps[0]) for index, steps in outputs]


def _if(
    choice: Array, *operands: Array, then_subgraph_index: Model, else_subgraph_index: Model
) -> list[Array]:
    return _call(then_subgraph_index if choice.item() else else_subgraph_index, operands)


def _while(*operands: Array, cond_subgraph_index: Model, body_subgraph_index: Model) -> list[Array]:
    values = list(operands)
    while _call(cond_subgraph_index, values)[0].item():
        values = _call(body_subgraph_index, values)
    return values


IF = Semantics("IF", _if, "accumulating")
WHILE = Semantics("WHILE", _while, "accumulating")


def _subgraph(t: Builder, build: Callable[[Builder], Sequence[Operand]]) -> Model:
    inner = Builder(str(t.random()), t.dtype)
    return inner.finish(build(inner)).model


def _branching(choice: bool, then: Link, otherwise: Link) -> Build:
    """Each branch keeps the shape and quantization of its input."""

    def build(t: Builder) -> Operand:
        x = t.input(*IMAGE)

        def branch(link: Link) -> Model:
            return _subgraph(t, lambda inner: [link(inner, inner.input(*x.shape, like=x))])

        branches: dict[str, Any] = {
            "then_subgraph_index": branch(then),
            "else_subgraph_index": branch(otherwise),
        }
        return t.apply(IF, t.tensor([choice], boolean), x, like=x, **branches)

    return build


def _looping(link: Link) -> Build:
    """Three turns. The counter has the data's type and quantization, as all of a node's outputs do here."""

    def build(t: Builder) -> Operand:
        x = t.input(*IMAGE)

        def operands(inner: Builder) -> tuple[Operand, Operand]:
            return inner.input(*x.shape, like=x), inner.input(1, like=x)

        def condition(inner: Builder) -> list[Operand]:
            _, turns = operands(inner)
            return [inner.apply(LESS, turns, inner.tensor([2.5], like=x, constant=True))]

        def body(inner: Builder) -> list[Operand]:
            value, turns = operands(inner)
            one = inner.tensor([1], like=x, constant=True)
            return [link(inner, value), inner.apply(ADD, turns, one, like=x)]

        parts: dict[str, Any] = {
            "cond_subgraph_index": _subgraph(t, condition),
            "body_subgraph_index": _subgraph(t, body),
        }
        result, _ = t.apply_many(WHILE, x, t.tensor([0], like=x), like=x, **parts)
        return result

    return build


def _layer(operator: Operator, layer: Layer) -> Link:
    return lambda t, x: t.apply(operator, x, *layer.operands(t, x), like=x, **layer.options)


def _max_pool(t: Builder, x: Operand) -> Operand:
    return t.apply(MAX_POOL_2D, x, **pool_options((1, 2)))


def _activated_transpose_conv(t: Builder, x: Operand) -> Operand:
    weights = t.weights(3, 3, 3, 3, limit=0.3)
    return t.apply(
        TRANSPOSE_CONV, t.indices(x.shape), weights, x, **geometry(), fused_activation_function="RELU"
    )


_CONV = _layer(CONV_2D, conv(IMAGE, (3, 2), 3))
_DEPTHWISE = _layer(DEPTHWISE_CONV_2D, depthwise(IMAGE, (3, 3), 1))

CONTROL_FLOW: Cases = {
    "if_then_conv": _branching(True, _CONV, _DEPTHWISE),
    "if_else_depthwise": _branching(False, _CONV, _DEPTHWISE),
    "if_then_transpose_conv_relu": Recipe(_branching(True, _activated_transpose_conv, _CONV), (f32,)),
    "while_conv": Recipe(_looping(_CONV), (f32,)),
    "while_max_pool": Recipe(_looping(_max_pool), tolerance="exact"),
}
