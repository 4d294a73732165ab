"""Operators that scale each element by its neighbours along the last axis."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Span
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe, only
from armnn_generator.authoring.draw import IMAGE, Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, REAL, f32, i8, u8
from armnn_generator.operators.unary import SIGNED_UNIT_INTERVAL, UNIT_INTERVAL
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of


def log_softmax(x: Array) -> Array:
    shifted = x - x.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _rows(*shape: int, span: Span = (-2, 2.5), **options: Any) -> Build:
    return lambda t: (t.input(*shape, span=span), options)


def _cases(**options: Any) -> Cases:
    return {
        "rank=4": _rows(2, 5, 4, 7, **options),
        "rank=2": _rows(3, 17, **options),
        **only(COMMON, {"rank=1": _rows(15, **options), "rank=3": _rows(4, 4, 4, **options)}),
    }


def _exponential_cases(**options: Any) -> Cases:
    rare = {"rank=5": _rows(2, 1, 3, 2, 4, **options), "large_logits": _rows(3, 6, span=(96, 100), **options)}
    return {**_cases(**options), **only((f32,), rare)}


SOFTMAX = Operator(
    "SOFTMAX",
    lambda x, *, beta: np.exp(log_softmax(x * beta)),
    "accumulating",
    scaling=UNIT_INTERVAL,
    dtypes=REAL,
    cases={
        **_exponential_cases(beta=1.0),
        "beta=0.4": _rows(4, 6, beta=0.4),
        "beta=0.4_long": Recipe(_rows(8, 17, span=(-4, 4), beta=0.4), (i8,)),
        "beta=2.5": _rows(4, 6, span=(-1, 1), beta=2.5),
    },
    draw=lambda d: (d.data(from_rank(1)), {"beta": d.choice("beta", (1.0, 0.4, 2.5), usually_first=0.3)}),
)
LOG_SOFTMAX = Operator(
    "LOG_SOFTMAX",
    log_softmax,
    "accumulating",
    scaling={i8: Quantization((1 / 16,), (127,)), u8: Quantization((1 / 16,), (255,))},
    dtypes=(f32, i8, u8),
    cases=_exponential_cases(),
    draw=lambda d: d.data(from_rank(1)),
)
L2_NORMALIZATION = Operator(
    "L2_NORMALIZATION",
    lambda x: x / np.maximum(np.sqrt((x**2).sum(-1, keepdims=True)), 1e-6),
    "accumulating",
    scaling=SIGNED_UNIT_INTERVAL,
    table="L2Norm",
    dtypes=(f32, i8, u8),
    cases={
        **_cases(),
        **only((f32,), {
            "small": _rows(1, 2, 3, 5, span=(-1e-4, 1e-4)),
            "zero_row": lambda t: (t.tensor([[[[0.0, 0.0, 0.0], [3.0, -4.0, 12.0], [1e-8, 0.0, -2e-8]]]]),),
        }),
    },
    inert={"fused_activation_function": "TFLite refuses any but NONE."},
    draw=lambda d: d.data(from_rank(1, 4)),
)  # fmt: skip


def local_response_normalization(x: Array, *, radius: int, bias: float, alpha: float, beta: float) -> Array:
    channels = np.arange(x.shape[-1])
    near = np.abs(channels[:, None] - channels) <= radius
    return np.asarray(x / (bias + alpha * (x**2 @ near)) ** beta)


def _draw_response(d: Draw) -> tuple[Any, ...]:
    return d.data(IMAGE), {
        "radius": d.number("radius", 0, 3),
        "bias": d.choice("bias", (1.0, 0.6, 2.0)),
        "alpha": d.choice("alpha", (1.0, 0.3, 1e-4)),
        "beta": d.choice("beta", (1.0, 0.5, 0.75)),
    }


LOCAL_RESPONSE_NORMALIZATION = Operator(
    "LOCAL_RESPONSE_NORMALIZATION",
    local_response_normalization,
    "accumulating",
    dtypes=(f32,),
    cases={
        "radius=2": _rows(2, 3, 4, 9, radius=2, bias=1.5, alpha=0.3, beta=0.75),
        "radius=1": _rows(1, 4, 3, 17, radius=1, bias=0.6, alpha=1.7, beta=0.5),
        "radius=0": _rows(1, 2, 3, 5, radius=0, bias=2.0, alpha=0.4, beta=1.0),
        "radius=3": _rows(1, 3, 2, 15, span=(-40, 40), radius=3, bias=2.0, alpha=1e-4, beta=0.75),
        "radius_beyond_depth": _rows(1, 2, 3, 4, radius=5, bias=0.9, alpha=0.2, beta=1.3),
    },
    wrong_reference={"*": summary_of("reference-lrn")},
    draw=_draw_response,
)
