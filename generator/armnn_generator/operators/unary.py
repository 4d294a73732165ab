"""Functions and activations of one element at a time."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Span
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, Draws
from armnn_generator.authoring.dtypes import REAL, DType, boolean, f32, i8, i16, i32, u8
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of

_RANKS = {"scalar": (), "rank=3": (2, 3, 5), "rank=5": (2, 1, 3, 2, 3)}


def _cases(dtype: DType = f32, span: Span | None = None, **options: Any) -> Cases:
    def shaped(*shape: int) -> Build:
        return lambda t: (t.input(*shape, span=span), options)

    return {
        "rank=4": shaped(2, 5, 4, 7),
        "rank=2": shaped(3, 15),
        "rank=1": shaped(17),
        **only((dtype,), {name: shaped(*shape) for name, shape in _RANKS.items()}),
    }


def _drawn(span: Span | None, domain: Span | None) -> Draws:
    return lambda d: d.data(span=span, domain=domain)


def _function(
    name: str, oracle: Callable[..., Any], dtypes: tuple[DType, ...], span: Span | None = None,
    domain: Span | None = None, **more: Any,
) -> Operator:  # fmt: skip
    draw = _drawn(span, domain)
    return Operator(name, oracle, "elementwise", dtypes=dtypes, cases=_cases(span=span), draw=draw, **more)


def _unbounded(operator: Operator) -> Operator:
    """With a case that any upper clamp fails."""
    case = Recipe(lambda t: t.input(3, 15, span=(-4e4, 9e4)), (f32,))
    return replace(operator, cases={**operator.cases, "unbounded": case})


def _whole_and_half(t: Builder) -> tuple[object, ...]:
    return (t.tensor([-3, -2.5, -1, -0.5, -1e-6, 0, 1e-6, 0.5, 1, 1.5, 2.5, 8388607.5, -8388607.5, 1e10]),)


def _far_out(t: Builder) -> tuple[object, ...]:
    return (t.tensor([-80, -30, -9, -3, -1e-3, 0, 1e-3, 3, 9, 30, 80]),)


_POSITIVE, _ABOVE_ZERO = (0.2, 9), (0.01, 1e4)
_COARSE_TABLE = {"*-int16": summary_of("reference-coarse-table")}
_TRUNCATES = {"*-int*": summary_of("reference-root")}
_ROUNDING = {**_cases(), "edges": _whole_and_half}

ABS = _function("ABS", np.abs, (f32, i8, i16, i32))
NEG = _function(
    "NEG",
    np.negative,
    (f32, i8, i16, i32),
    scaling="input",
    wrong_reference={"*-int8": summary_of("reference-neg")},
)
SIN = _function("SIN", np.sin, (f32,), (-7, 7), (-40, 40))
LOG = _function("LOG", np.log, (f32, i8, i16), _POSITIVE, _ABOVE_ZERO, wrong_reference=_COARSE_TABLE)
SQRT = _function("SQRT", np.sqrt, (f32, i8, i16), _POSITIVE, (0, 1e4), wrong_reference=_TRUNCATES)
RSQRT = _function(
    "RSQRT", lambda x: 1 / np.sqrt(x), (f32, i8, i16), _POSITIVE, _ABOVE_ZERO, wrong_reference=_COARSE_TABLE
)
EXP = _function("EXP", np.exp, (f32, i8, i16), (-3, 2), (-40, 8), wrong_reference=_COARSE_TABLE)
CEIL = Operator("CEIL", np.ceil, "exact", dtypes=(f32,), cases=_ROUNDING, draw=Draw.data)
FLOOR = Operator("FLOOR", np.floor, "exact", dtypes=(f32,), cases=_ROUNDING, draw=Draw.data)
LOGICAL_NOT = Operator(
    "LOGICAL_NOT", np.logical_not, "exact", dtypes=(boolean,), cases=_cases(boolean), draw=Draw.data
)

RELU = _unbounded(_function("RELU", lambda x: np.maximum(x, 0), REAL, (-3, 9)))
RELU6 = _function("RELU6", lambda x: np.clip(x, 0, 6), REAL, (-3, 9))
RELU_N1_TO_1 = _function("RELU_N1_TO_1", lambda x: np.clip(x, -1, 1), (f32, i8, u8), (-2, 1.5))
ELU = _function("ELU", lambda x: np.where(x > 0, x, np.expm1(x)), (f32, i8))
HARD_SWISH = _unbounded(
    _function("HARD_SWISH", lambda x: x * np.clip(x + 3, 0, 6) / 6, (f32, i8, u8), (-4, 5))
)

UNIT_INTERVAL = {
    i8: Quantization((1 / 256,), (-128,)),
    u8: Quantization((1 / 256,)),
    i16: Quantization((1 / 32768,)),
}
SIGNED_UNIT_INTERVAL = {
    i8: Quantization((1 / 128,)),
    u8: Quantization((1 / 128,), (128,)),
    i16: Quantization((1 / 32768,)),
}
_TAILS = {"tails": Recipe(_far_out, (f32,))}

LOGISTIC = Operator(
    "LOGISTIC",
    lambda x: 1 / (1 + np.exp(-x)),
    "elementwise",
    scaling=UNIT_INTERVAL,
    dtypes=REAL,
    cases={**_cases(span=(-5, 6)), **_TAILS},
    draw=Draw.data,
)
TANH = Operator(
    "TANH",
    np.tanh,
    "elementwise",
    scaling=SIGNED_UNIT_INTERVAL,
    dtypes=REAL,
    cases={**_cases(span=(-3, 2.5)), **_TAILS},
    draw=Draw.data,
)
LEAKY_RELU = Operator(
    "LEAKY_RELU",
    lambda x, *, alpha: np.where(x > 0, x, x * alpha),
    "elementwise",
    dtypes=REAL,
    cases={
        **_cases(alpha=0.3),
        **only((f32, i8), {
            "steep": lambda t: (t.input(3, 11), {"alpha": 1.7}),
            "negative_alpha": lambda t: (t.input(3, 11), {"alpha": -0.4}),
            "zero_alpha": lambda t: (t.input(3, 11), {"alpha": 0.0}),
        }),
    },
    draw=lambda d: (d.data(), {"alpha": d.choice("alpha", (0.1, 0.3, 0.01, 1.7, -0.4, 0.0))}),
)  # fmt: skip


def gelu(x: Array, *, approximate: bool) -> Array:
    if approximate:
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))))


GELU = Operator(
    "GELU",
    gelu,
    "elementwise",
    dtypes=REAL,
    cases={**_cases(), "approximate": lambda t: (t.input(4, 17, span=(-3, 3)), {"approximate": True})},
    wrong_reference=_COARSE_TABLE,
    draw=lambda d: (d.data(), {"approximate": d.flag("approximate")}),
)
