"""Graphs of several operators: what Arm NN's optimizer rewrites, how the delegate connects and splits
a graph, and small whole networks."""

from dataclasses import replace
from functools import reduce
from typing import Any

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Graphs, Operator, Recipe, only
from armnn_generator.authoring.dtypes import COMMON, DType, f16, f32, i8, i32, u8
from armnn_generator.operators.binary import (
    ADD,
    DIV,
    FLOOR_DIV,
    GREATER,
    LESS,
    LOGICAL_AND,
    MAXIMUM,
    MUL,
    SUB,
)
from armnn_generator.operators.control_flow import CONTROL_FLOW
from armnn_generator.operators.conversion import DEQUANTIZE, QUANTIZE
from armnn_generator.operators.converted import CONVERTED
from armnn_generator.operators.convolution import CONV_2D, DEPTHWISE_CONV_2D, conv, depthwise
from armnn_generator.operators.folding import FOLDED_PADDING
from armnn_generator.operators.joining import CONCATENATION, PACK, SPLIT, UNPACK
from armnn_generator.operators.layer import Layer
from armnn_generator.operators.links import (
    BORDER,
    IMAGE,
    Link,
    conv_of,
    dense_of,
    depthwise_of,
    pooling,
    reshaped,
    transposed,
)
from armnn_generator.operators.matrix import BATCH_MATMUL, FULLY_CONNECTED, dense
from armnn_generator.operators.neighbours import NEIGHBOURS
from armnn_generator.operators.normalization import SOFTMAX
from armnn_generator.operators.padding import PAD
from armnn_generator.operators.pooling import MAX_POOL_2D
from armnn_generator.operators.rearranging import BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND, TRANSPOSE
from armnn_generator.operators.recurrent import LARGE_PROJECTION, LSTM, UNIDIRECTIONAL_SEQUENCE_LSTM, Cell
from armnn_generator.operators.reduction import MEAN
from armnn_generator.operators.shape import EXPAND_DIMS, FILL, RESHAPE, SHAPE, SQUEEZE
from armnn_generator.operators.unary import GELU, HARD_SWISH, LOGISTIC, RELU, RELU6, TANH

_LAYERS: dict[str, Build] = {
    "conv": lambda t: conv_of(t, t.input(*IMAGE)),
    "depthwise": lambda t: depthwise_of(t, t.input(*IMAGE)),
    "fully_connected": lambda t: dense_of(t, t.input(6, 7)),
    "add": lambda t: t.apply(ADD, t.input(4, 9), t.input(4, 9)),
    "mul": lambda t: t.apply(MUL, t.input(4, 9), t.input(9)),
}


def _activated(layer: Build, activation: Operator, *dtypes: DType) -> Recipe:
    def build(t: Builder) -> Operand:
        x = layer(t)
        return t.apply(activation, x, like=x)

    # With one scale on both sides the activation only clamps, which adds no error.
    return Recipe(build, dtypes, tolerance="accumulating")


_ACTIVATIONS = {
    **{f"{name}+relu": _activated(layer, RELU) for name, layer in _LAYERS.items()},
    **{f"{name}+relu6": _activated(layer, RELU6) for name, layer in _LAYERS.items()},
    **{f"conv+{each.suite}": _activated(_LAYERS["conv"], each, f32) for each in (LOGISTIC, TANH, HARD_SWISH)},
}


def _with_constant(operator: Operator, stored: DType, *shape: int) -> Build:
    def build(t: Builder) -> Operand:
        constant = t.apply(DEQUANTIZE, t.input(*shape, span=(0.5, 3), dtype=stored, constant=True))
        return t.apply(operator, t.input(3, 5), constant)

    return build


def _dequantized_layer(operator: Operator, layer: Layer, stored: DType) -> Build:
    def build(t: Builder) -> Operand:
        weights = t.weights(*layer.weights, dtype=stored, axis=layer.channel_axis)
        bias = t.input(layer.weights[layer.channel_axis], dtype=f16, constant=True)
        constants = [t.apply(DEQUANTIZE, each) for each in (weights, bias)]
        return t.apply(operator, t.input(*layer.x), *constants, **layer.options)

    return build


_WEIGHTED = {CONV_2D: conv(IMAGE, (3, 2), 4), DEPTHWISE_CONV_2D: depthwise(IMAGE, (2, 3), 2)}
_CONSTANTS = {
    **{f"{each.name}_constant+add": _with_constant(ADD, each, 3, 5) for each in (f16, i8, u8)},
    "float16_vector+div": _with_constant(DIV, f16, 5),
    "float16_scalar+mul": _with_constant(MUL, f16),
    "int8_scalar+sub": _with_constant(SUB, i8),
    **{
        f"{stored.name}_constants+{operator.suite}": _dequantized_layer(operator, layer, stored)
        for operator, layer in {**_WEIGHTED, FULLY_CONNECTED: dense((3, 7), 5)}.items()
        for stored in (f16, i8)
    },
}


def _chain(shape: tuple[int, ...], *links: Link) -> Build:
    return lambda t: reduce(lambda x, link: link(t, x), links, t.input(*shape))


def _link(operator: Operator, *parameters: Any, **options: Any) -> Link:
    return lambda t, x: t.apply(operator, x, *map(t.indices, parameters), **options)


def _adding(*shape: int) -> Link:
    return lambda t, x: t.apply(ADD, x, t.input(*shape))


# Only a later layer shows a wrong shape inside Arm NN: the host keeps its own shapes for the outputs.
_SHAPES = {
    "transpose+inverse": _chain((2, 3, 4, 5), _link(TRANSPOSE, [0, 3, 1, 2]), _link(TRANSPOSE, [0, 2, 3, 1])),
    "repeated_transpose": _chain((3, 3, 3), _link(TRANSPOSE, [1, 2, 0]), _link(TRANSPOSE, [1, 2, 0])),
    "two_reshapes": _chain((2, 3, 4), _link(RESHAPE, [6, 4]), _link(RESHAPE, [2, 12])),
    "transpose+reshape": _chain((2, 3, 4), _link(TRANSPOSE, [2, 0, 1]), _link(RESHAPE, [8, 3])),
    "reshape+transpose": _chain((2, 12), _link(RESHAPE, [2, 3, 4]), _link(TRANSPOSE, [1, 2, 0])),
    "relu+transpose": _chain((2, 3, 4), _link(RELU), _link(TRANSPOSE, [2, 0, 1])),
    "broadcast_add+transpose": _chain((2, 3, 4), _adding(4), _link(TRANSPOSE, [2, 0, 1])),
    "squeeze+add": _chain((1, 3, 1, 4), _link(SQUEEZE, squeeze_dims=(2,)), _adding(2, 3, 4)),
    "squeeze_last+add": _chain((1, 3, 3, 1), _link(SQUEEZE, squeeze_dims=(-1,)), _adding(3, 3, 3)),
    "squeeze_first+transpose": _chain(
        (1, 3, 1, 4), _link(SQUEEZE, squeeze_dims=(0,)), _link(TRANSPOSE, [2, 0, 1])
    ),
    "squeeze_last+transpose": _chain(
        (3, 1, 4, 1), _link(SQUEEZE, squeeze_dims=(-1,)), _link(TRANSPOSE, [2, 0, 1])
    ),
    "squeeze_all+transpose": _chain((1, 3, 4, 1), _link(SQUEEZE), _link(TRANSPOSE, [1, 0])),
    "expand_dims+add": _chain((3, 3), _link(EXPAND_DIMS, -2), _adding(3, 3, 3)),
    "expand_dims+transpose": _chain((3, 4), _link(EXPAND_DIMS, 1), _link(TRANSPOSE, [2, 1, 0])),
}


def _shared_input(t: Builder) -> Operand:
    x = t.input(3, 7)
    return t.apply(MUL, x, x)


def _shared_constant(t: Builder) -> list[Operand]:
    constant = t.input(3, 5, constant=True)
    return [t.apply(operator, t.input(3, 5), constant) for operator in (ADD, MUL)]


def _shared_weights(t: Builder) -> list[Operand]:
    layer, x = conv(IMAGE, (3, 2), 2), t.input(*IMAGE)
    operands = layer.operands(t, x)
    return [t.apply(CONV_2D, each, *operands, **layer.options) for each in (x, t.input(*IMAGE, like=x))]


def _before_and_after(t: Builder) -> list[Operand]:
    x = conv_of(t, t.input(*IMAGE))
    return [t.apply(RELU, x, like=x), x]


def _shared_padding(t: Builder) -> list[Operand]:
    x = t.apply(PAD, t.input(*IMAGE), t.indices(BORDER))
    return [conv_of(t, x, padding="VALID"), x]


def _crossed(t: Builder) -> list[Operand]:
    """Inputs that are first used, and outputs that are listed, out of their order."""
    a, b, c = (t.input(3, 5) for _ in range(3))
    first, second, third = t.apply(SUB, c, a), t.apply(MUL, b, c), t.apply(SUB, a, b)
    return [third, first, second]


def _siblings(t: Builder) -> list[Operand]:
    x = t.input(2, 3, 4)
    return [reshaped(t, x, 6, 4), reshaped(t, x, 6, 4), transposed(t, x, 1, 0, 2), transposed(t, x, 2, 0, 1)]


def _split_and_swap(t: Builder) -> Operand:
    left, _, right = t.apply_many(SPLIT, t.indices(1), t.input(2, 6, 3), num_splits=3)
    return t.apply(CONCATENATION, right, left, right, axis=2)


def _repacked(t: Builder) -> Operand:
    parts = t.apply_many(UNPACK, t.input(2, 3, 4), axis=1, num=3)
    return t.apply(PACK, *reversed(parts), axis=2, values_count=3)


def _between(t: Builder) -> Operand:
    x = t.input(4, 9)
    return t.apply(LOGICAL_AND, t.apply(GREATER, x, t.input(4, 9)), t.apply(LESS, x, t.input(4, 9)))


def _declined(t: Builder) -> Operand:
    """GELU splits the graph for a release that does not take it; a tensor also passes around it."""
    x = dense_of(t, t.input(4, 7))
    return t.apply(SUB, dense_of(t, t.apply(GELU, x)), x)


def _float_interface(t: Builder) -> Operand:
    x = t.apply(QUANTIZE, t.input(3, 4, 5, dtype=f32))
    return t.apply(DEQUANTIZE, transposed(t, x, 2, 0, 1), dtype=f32)


def _atrous(t: Builder) -> Operand:
    block = t.indices([2, 2])
    x = t.apply(SPACE_TO_BATCH_ND, t.input(1, 6, 4, 2), block, t.indices([[2, 2], [2, 2]]))
    return t.apply(BATCH_TO_SPACE_ND, depthwise_of(t, x, padding="VALID"), block, t.indices([[0, 0], [0, 0]]))


def _recurrent(operator: Operator, cell: Cell) -> Build:
    def build(t: Builder) -> Operand:
        *operands, options = cell(t)
        return dense_of(t, t.apply(operator, *operands, **options))

    return build


def _projected_sequence(t: Builder) -> Operand:
    """The LSTM's output reuses the buffer of the graph's input, so it never starts from arbitrary bits."""
    x, *operands, options = replace(LARGE_PROJECTION, leading=(2, 2))(t)
    return t.apply(UNIDIRECTIONAL_SEQUENCE_LSTM, transposed(t, x, 1, 0, 2), *operands, **options)


def _shape_of(t: Builder, x: Operand) -> Operand:
    """Not a constant, though TFLite works it out before the delegate sees the graph."""
    return t.apply(SHAPE, x, dtype=i32, out_type="INT32")


def _reshaped_like(t: Builder, x: Operand) -> Operand:
    return t.apply(RESHAPE, t.input(2, 12), _shape_of(t, x))


def _filled_like(t: Builder, x: Operand) -> Operand:
    return t.apply(FILL, _shape_of(t, x), t.tensor(2.5, constant=True))


def _minus(branch: Link) -> Link:
    return lambda t, x: t.apply(SUB, x, branch(t, x))


def _depthwise_block(t: Builder) -> Operand:
    x = conv_of(t, t.input(1, 7, 6, 3), (1, 1), 8, fused_activation_function="RELU6")
    x = depthwise_of(t, x, stride_h=2, stride_w=2, fused_activation_function="RELU6")
    return conv_of(t, x, (1, 1), 5)


def _residual_block(t: Builder) -> Operand:
    x = t.input(1, 6, 5, 4)
    branch = conv_of(t, conv_of(t, x, (3, 3), fused_activation_function="RELU"), (3, 3))
    return t.apply(ADD, x, branch, fused_activation_function="RELU")


def _attention_block(t: Builder) -> Operand:
    x = t.input(1, 5, 8)
    query, key, value = (
        transposed(t, reshaped(t, dense_of(t, x, 8, 1, keep_num_dims=True), 1, 5, 2, 4), 0, 2, 1, 3)
        for _ in range(3)
    )
    shares = t.apply(SOFTMAX, t.apply(BATCH_MATMUL, query, key, adj_y=True), beta=0.5)
    heads = transposed(t, t.apply(BATCH_MATMUL, shares, value), 0, 2, 1, 3)
    return t.apply(ADD, x, dense_of(t, reshaped(t, heads, 1, 5, 8), 8, keep_num_dims=True))


def _classifier(t: Builder) -> Operand:
    x = pooling(MAX_POOL_2D)(t, conv_of(t, t.input(3, 7, 6, 3), fused_activation_function="RELU"))
    return t.apply(SOFTMAX, dense_of(t, t.apply(MEAN, x, t.indices([1, 2])), 6, 0.5), beta=1.0)


GRAPHS = Graphs(
    "graphs",
    dtypes=COMMON,
    cases={
        **FOLDED_PADDING,
        **_ACTIVATIONS,
        **only((f32,), _CONSTANTS),
        **_SHAPES,
        **CONVERTED,
        **CONTROL_FLOW,
        **NEIGHBOURS,
        "shared_input": _shared_input,
        "shared_constant": Recipe(_shared_constant, tolerance="elementwise"),
        "shared_weights": Recipe(_shared_weights, tolerance="accumulating"),
        "shared_padding": _shared_padding,
        "output_before_activation": Recipe(_before_and_after, tolerance="accumulating"),
        "crossed_outputs": Recipe(_crossed, tolerance="elementwise"),
        "equal_siblings": _siblings,
        "split+concatenation": _split_and_swap,
        "unpack+pack": _repacked,
        "space_to_batch+depthwise": _atrous,
        "repeated_invocation": Recipe(_LAYERS["conv"], steps=3),
        "float_interface": Recipe(_float_interface, (i8, u8), tolerance="elementwise"),
        "split_by_gelu": _declined,
        **only((f32,), {
            "comparisons+and": _between,
            "floor_div+maximum": lambda t: t.apply(
                MAXIMUM, t.apply(FLOOR_DIV, t.input(4, 9), t.input(9, span=(0.5, 2))), t.input(4, 9)
            ),
            "lstm+fully_connected": _recurrent(LSTM, Cell("projection+bias")),
            "sequence_lstm+fully_connected": _recurrent(UNIDIRECTIONAL_SEQUENCE_LSTM, Cell(leading=(2, 3))),
            "transpose+sequence_lstm": _projected_sequence,
            "shape+reshape": _chain((4, 3, 2), _reshaped_like),
            "shape+reshape+sub": _chain((4, 3, 2), _minus(_reshaped_like)),
            "shape+fill+sub": _chain((3, 5), _minus(_filled_like)),
        }),
        "depthwise_block": _depthwise_block,
        "residual_block": _residual_block,
        "attention_block": _attention_block,
        "classifier": _classifier,
    },
)  # fmt: skip
