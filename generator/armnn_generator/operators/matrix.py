"""FULLY_CONNECTED and BATCH_MATMUL."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.declaration import Build, Operator, Recipe, only, without
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, REAL, f16, f32, i8, i16
from armnn_generator.operators.layer import (
    BIAS_TYPE,
    Layer,
    activation_cases,
    draw_operands,
    operand_cases,
    weight_cases,
)
from armnn_golden.case import Array

_HYBRID_ROUNDING = {"asymmetric_quantize_inputs": "It only changes how a hybrid kernel rounds its input."}


def fully_connected(x: Array, weights: Array, bias: Array | None = None, *, keep_num_dims: bool) -> Array:
    rows = x if keep_num_dims else x.reshape(-1, weights.shape[1])
    return np.asarray(rows @ weights.T + (0 if bias is None else bias))


def dense(x: tuple[int, ...], outputs: int, depth: int = 0, **options: object) -> Layer:
    return Layer(x, (outputs, depth or x[-1]), options, per_channel=False)


def _draw_dense(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1, 4))
    rows = d.choice("rows", ("flattened", "kept", "one for each batch"))
    depth = math.prod(x.shape[1:]) if rows == "one for each batch" and len(x.shape) > 1 else x.shape[-1]
    layer = dense(x.shape, d.size("outputs", last=True), depth, keep_num_dims=rows == "kept")
    d.afford(math.prod(x.shape) * layer.weights[0])
    d.afford(20 * math.prod(layer.weights))
    operands = draw_operands(d, x, layer, ("constant", "absent", "omitted", "runtime"))
    return x, *operands, {**layer.options, **d.activation()}


_SMALL = dense((4, 7), 6)
_KEPT = dense((2, 3, 7), 5, keep_num_dims=True)


def _constant_data(t: Builder) -> tuple[Any, ...]:
    t.constant_input = True
    return _KEPT(t)


FULLY_CONNECTED = Operator(
    "FULLY_CONNECTED",
    fully_connected,
    "accumulating",
    dtypes=REAL,
    cases={
        "rank=2": dense((16, 9), 17),
        "rank=3_kept": _KEPT,
        **only(COMMON, {
            "square": dense((5, 5), 5),
            "depth=15": dense((1, 15), 13),
            "depth=17": dense((3, 17), 4),
            "depth=130": dense((2, 130), 3),
            "one_output": dense((5, 6), 1),
            "rank=1": dense((7,), 5),
            "rank=3": dense((2, 3, 7), 5),
            "rank=4_flattened": dense((2, 3, 2, 4), 5, depth=24),
            "rank=4_kept": dense((2, 3, 2, 4), 5, keep_num_dims=True),
            "rank=3_relu": dense((2, 3, 7), 5, fused_activation_function="RELU"),
            "rank=3_kept_relu6": replace(_KEPT.having(fused_activation_function="RELU6"), spread=4),
            "two_operands": replace(_SMALL, bias="omitted"),
        }),
        **operand_cases(_SMALL),
        "rank=3_constant_data": Recipe(_constant_data, (f32,)),
        **{f"rank=3_{name}": case for name, case in operand_cases(_KEPT, (f32,)).items()},
        **without("per_tensor", weight_cases(_SMALL)),
        **without("activation=tanh", activation_cases(_SMALL)),
        "per_channel": Recipe(replace(_SMALL, per_channel=True), (i8, i16)),
        **only((f32,), {
            "hybrid": replace(_SMALL, stored_as=i8, hybrid="symmetric"),
            "hybrid_asymmetric": replace(
                _SMALL.having(asymmetric_quantize_inputs=True), stored_as=i8, hybrid="asymmetric"
            ),
        }),
    },
    inert=BIAS_TYPE | _HYBRID_ROUNDING,
    uncovered={
        "weights_format": "Shuffled weights are a layout that only the retired TOCO converter wrote.",
        "quant_spec": "It describes custom quantization that no Arm NN release reads.",
    },
    draw=_draw_dense,
)  # fmt: skip


def batch_matmul(x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> Array:
    return np.asarray((x.swapaxes(-1, -2) if adj_x else x) @ (y.swapaxes(-1, -2) if adj_y else y))


def _product(x: tuple[int, ...], y: tuple[int, ...], constant: bool = False, **options: bool) -> Build:
    return lambda t: (t.input(*x), t.input(*y, span=(-1, 1.5), constant=constant), options)


def _draw_product(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(2))
    adj_x, adj_y = d.flag("adj_x", 0.3), d.flag("adj_y", 0.3)
    matrix = x.shape[-2 if adj_x else -1], d.size("columns", last=True)
    d.afford(math.prod(x.shape) * matrix[1])
    y = d.other((*d.broadcastable(x.shape[:-2]), *(matrix[::-1] if adj_y else matrix)))
    return x, y, {"adj_x": adj_x, "adj_y": adj_y}


_FACTOR = Layer((3, 7), (7, 5), channel_axis=1, per_channel=False, bias="omitted")

BATCH_MATMUL = Operator(
    "BATCH_MATMUL",
    batch_matmul,
    "accumulating",
    dtypes=(f32, i8, i16),
    cases={
        "rank=3": _product((4, 8, 5), (4, 5, 9)),
        "adj_x": _product((2, 4, 3), (2, 4, 5), adj_x=True),
        "adj_y": _product((2, 3, 4), (2, 5, 4), adj_y=True),
        **only(COMMON, {
            "adj_both": _product((2, 4, 3), (2, 5, 4), adj_x=True, adj_y=True),
            "square_adj_x": _product((2, 4, 4), (2, 4, 4), adj_x=True),
            "square_adj_y": _product((2, 4, 4), (2, 4, 4), adj_y=True),
            "rank=2": _product((3, 17), (17, 5)),
            "rank=4": _product((2, 3, 2, 15), (2, 3, 15, 3)),
            "broadcast": _product((2, 1, 3, 4), (1, 3, 4, 2)),
            "lower_rank_second": _product((2, 3, 4), (4, 5)),
            "lower_rank_first": _product((3, 4), (2, 4, 5)),
            "constant_second": _product((2, 3, 4), (2, 4, 5), constant=True),
        }),
        "with_itself": Recipe(lambda t: (x := t.input(2, 3, 5), x, {"adj_x": True}), (f32,)),
        "lower_rank_one_batch": Recipe(_product((1, 3, 4), (4, 5)), (f32,)),
        "rank=5": Recipe(_product((2, 1, 2, 3, 4), (2, 1, 2, 4, 2)), (f32,)),
        "hybrid": Recipe(replace(_FACTOR, stored_as=i8, hybrid="symmetric"), (f32,)),
        "float16_weights": Recipe(replace(_FACTOR, stored_as=f16), (f32,), tolerance="accumulating"),
    },
    inert=_HYBRID_ROUNDING,
    draw=_draw_product,
)  # fmt: skip
