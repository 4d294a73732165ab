"""Arithmetic, comparisons and logic on two operands that broadcast."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand, Span
from armnn_generator.authoring.declaration import Cases, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, Draws
from armnn_generator.authoring.dtypes import COMMON, NUMERIC, REAL, DType, boolean, f32, i8, i16, i32, u8
from armnn_generator.authoring.oracle import FUSED
from armnn_generator.operators.fused import IGNORED_TANH, activations
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Pair:
    """The recipe of two operands. `draw` makes each: it takes the builder, the shape, the first operand
    when it makes the second, and keywords for the builder."""

    draw: Callable[..., Operand]
    shapes: tuple[Shape, Shape] = ((2, 5, 4, 7), (2, 5, 4, 7))
    constant_second: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, t: Builder) -> tuple[Any, ...]:
        first = self.draw(t, self.shapes[0], None)
        return first, self.draw(t, self.shapes[1], first, constant=self.constant_second), self.options


def _within(first_span: Span | None, second_span: Span | None) -> Callable[..., Operand]:
    return lambda t, shape, first, **how: t.input(*shape, span=second_span if first else first_span, **how)


def _same_scale(t: Builder, shape: Shape, first: Operand | None, **how: Any) -> Operand:
    return t.input(*shape, like=first, **how)


def _quotient(t: Builder, shape: Shape, first: Operand | None, **how: Any) -> Operand:
    if not first:
        return t.input(*shape, **how)
    sizes = t.random(*shape, span=(2, 9) if t.dtype == i32 else (0.5, 2))
    return t.tensor(sizes * np.sign(t.random(*shape) - 0.4), **how)


def _tying(t: Builder, shape: Shape, first: Operand | None, **how: Any) -> Operand:
    """Few distinct values, which both quantizations hold exactly, so that many pairs are equal."""
    if t.dtype == boolean:
        return t.input(*shape, **how)
    zero_point = (120 if t.dtype == u8 else 0) + (-9 if first else 14)
    eight_bits = Quantization((1 / 32 if first else 1 / 16,), (zero_point,))
    # TFLite compares int16 as stored, so its operands must share a scale.
    like = {i8: eight_bits, u8: eight_bits, i16: Quantization((1 / 4096,))}.get(t.dtype)
    return t.input(*shape, span=(-2, 2), grid=1 if t.dtype == i32 else 0.5, like=like, **how)


def _drawn(
    x_domain: Span | None = None, y_domain: Span | None = None, *, fused: bool = False, alike: bool = False,
    **values: Any,
) -> Draws:  # fmt: skip
    def draw(d: Draw) -> tuple[Any, ...]:
        x = d.data(domain=x_domain, **values)
        y = d.other(d.broadcastable(x.shape), domain=y_domain, like=x if alike else None, **values)
        pair = (y, x) if not y_domain and d.flag("swapped", 0.3) else (x, y)
        return *pair, d.activation() if fused else {}

    return draw


_SAME_RANK: dict[str, tuple[Shape, Shape]] = {
    "rank=1": ((17,), (17,)),
    "both_broadcast": ((2, 1, 4, 1), (1, 3, 1, 5)),
}
_OTHER_RANK: dict[str, tuple[Shape, Shape]] = {
    "lower_rank_second": ((2, 3, 4, 5), (5,)),
    "lower_rank_first": ((3, 1), (2, 3, 5)),
}
_RARE: dict[str, tuple[Shape, Shape]] = {
    "lower_rank_scalar": ((3, 15), ()),
    "scalar": ((), ()),
    "rank=5": ((2, 1, 3, 2, 3), (2, 1, 3, 2, 3)),
    "rank=5_broadcast": ((2, 1, 3, 2, 3), (1, 2, 3, 1, 3)),
}


def _cases(draw: Callable[..., Operand], usual: tuple[DType, ...] = COMMON) -> Cases:
    return {
        "same_shape": Pair(draw),
        **only(usual, {name: Pair(draw, shapes) for name, shapes in (_SAME_RANK | _OTHER_RANK).items()}),
        **only(usual[:1], {name: Pair(draw, shapes) for name, shapes in _RARE.items()}),
        "constant_second": Recipe(Pair(draw, ((2, 3, 5), (1, 3, 5)), True), usual),
        "lower_rank_constant": Recipe(Pair(draw, ((2, 3, 5), (5,)), True), usual[:1]),
        "lower_rank_constant_scalar": Recipe(Pair(draw, ((3, 15), ()), True), usual[:1]),
    }


def _fused(
    spans: Callable[[float], tuple[Span, Span]], dtypes: tuple[DType, ...] = (f32, i8, u8)
) -> dict[str, Recipe]:
    def recipe(name: str, spread: float) -> Pair:
        return Pair(_within(*spans(spread)), ((3, 4, 5), (3, 4, 5)), options={FUSED: name})

    cases = activations(recipe, dtypes)
    cases["activation=relu6"] = replace(cases["activation=relu6"], dtypes=(*dtypes, i32))
    return cases


def _many(draw: Callable[..., Operand]) -> Cases:
    """Rows for a whole vector of 8-bit values, and enough of them to show how that is rounded."""
    return {"long_rows": Recipe(Pair(draw, ((24, 32), (24, 32))), (i8,))}


def _saturating(t: Builder) -> tuple[Any, ...]:
    return t.input(4, 17), t.input(4, 17), {"like": t.fit((-3, 3))}


_ANY = _within(None, None)
_SATURATING = only((i8, u8, i16), {"saturating": _saturating})
_LARGE = only((i32,), {"large": lambda t: (beyond_float(t, 3, 4), t.input(3, 4))})
_INFINITE = {
    "infinite": Recipe(lambda t: (t.tensor([np.inf, -np.inf, 1.5, -2]), t.tensor([2, 3, 0.5, 4])), (f32,))
}
_WRONG = {**IGNORED_TANH, "infinite-*": summary_of("reference-infinity")}
_SUM_CASES = {
    **_cases(_ANY),
    **_fused(lambda spread: ((-spread, 1.5 * spread), (-spread, spread))),
    **_SATURATING,
    **_LARGE,
    "first_broadcast_along_rows": Recipe(Pair(_ANY, ((3, 1), (3, 17))), (i8, i16)),
    **_INFINITE,
    "unbounded_relu": Recipe(Pair(_within((-4e4, 9e4), None), options={FUSED: "RELU"}), (f32,)),
}
_POT = {"pot_scale_int16": "It picks between two int16 kernels for the same sum."}

ADD = Operator(
    "ADD",
    np.add,
    "elementwise",
    dtypes=NUMERIC,
    cases=_SUM_CASES,
    wrong_reference=_WRONG,
    inert=_POT,
    draw=_drawn(fused=True),
)
SUB = replace(ADD, name="SUB", oracle=np.subtract, suite="sub")
MUL = Operator(
    "MUL",
    np.multiply,
    "elementwise",
    dtypes=NUMERIC,
    cases={
        **_cases(_ANY),
        **_fused(lambda spread: ((-spread / 2, spread), (-2, 3))),
        **_SATURATING,
        **_INFINITE,
    },
    wrong_reference=_WRONG,
    draw=_drawn(fused=True),
)
DIV = Operator(
    "DIV",
    np.divide,
    "elementwise",
    dtypes=(f32, i8, u8, i16, i32),
    cases={
        **_cases(_quotient, (f32, u8)),
        **_fused(lambda spread: ((-2 * spread, 4 * spread), (1, 3)), (f32, u8)),
        **_INFINITE,
    },
    wrong_reference=_WRONG,
    draw=_drawn(y_domain=(1, 5), fused=True),
)
FLOOR_DIV = Operator(
    "FLOOR_DIV",
    np.floor_divide,
    "exact",
    dtypes=(f32,),
    cases={
        **_cases(_quotient, (f32,)),
        "nearly_whole": lambda t: (t.tensor([1, 2, 7, 3, 5]), t.tensor([0.1, 0.2, 0.1, 1.5, 2])),
        "positive": Recipe(Pair(_within((0, 99), (2, 9)), ((3, 15), (3, 15))), (i32,)),
        "positive_broadcast": Recipe(Pair(_within((0, 99), (2, 9)), ((5,), (2, 3, 5))), (i32,)),
        "negative": Recipe(Pair(_within((-99, 99), (2, 9)), ((3, 15), (3, 15))), (i32,)),
        "unquantized": Recipe(Pair(_within((0, 99), (2, 9))), (DType("int8"), DType("int16"))),
    },
    draw=_drawn(y_domain=(1, 5)),
)
POW = Operator(
    "POW",
    np.power,
    "elementwise",
    dtypes=(f32,),
    cases={
        **_cases(_within((0.5, 3), (-2, 2)), (f32,)),
        "whole_exponent": Recipe(
            lambda t: (t.input(3, 5, span=(-6, 6)), t.tensor([0, 1, 2, 3, 4])), (f32, i32)
        ),
    },
    draw=_drawn((0.25, 6), (-2, 2)),
)
SQUARED_DIFFERENCE = Operator(
    "SQUARED_DIFFERENCE",
    lambda a, b: (a - b) ** 2,
    "elementwise",
    dtypes=(f32, i8, i32),
    cases={**_cases(_ANY), **_many(_ANY)},
    draw=_drawn(),
)
MAXIMUM = Operator(
    "MAXIMUM",
    np.maximum,
    "exact",
    dtypes=NUMERIC,
    cases={**_cases(_same_scale), **_LARGE, **_many(_same_scale)},
    draw=_drawn(alike=True),
)
MINIMUM = Operator(
    "MINIMUM", np.minimum, "exact", dtypes=NUMERIC, cases=_cases(_same_scale), draw=_drawn(alike=True)
)


def _prelu_operand(t: Builder, shape: Shape, first: Operand | None, **how: Any) -> Operand:
    if not first:
        return t.input(*shape, span=(-4, 2))
    return t.input(*shape, span=(-0.5, 1.5), dtype=i8 if t.dtype == i16 else None, **how)


def _draw_prelu(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(dtypes=(f32, i8, u8))
    return x, d.other(d.broadcastable(x.shape, grows=False), span=(-0.5, 1.5))


PRELU = Operator(
    "PRELU",
    lambda x, alpha: np.where(x >= 0, x, x * alpha),
    "elementwise",
    dtypes=REAL,
    cases={
        "per_channel": Pair(_prelu_operand, ((2, 5, 4, 7), (1, 1, 7)), True),
        "runtime_alpha": Pair(_prelu_operand, ((2, 3, 4, 5), (1, 1, 1, 5))),
        **only(COMMON, {
            "per_element": Pair(_prelu_operand, ((2, 3, 4, 5), (3, 4, 5)), True),
            "shared": Pair(_prelu_operand, ((3, 17), (1,)), True),
            "rank=2": Pair(_prelu_operand, ((3, 15), (15,)), True),
            "per_row": Pair(_prelu_operand, ((2, 3, 4, 5), (1, 3, 1, 1))),
        }),
    },
    draw=_draw_prelu,
)  # fmt: skip


def _neighbours(t: Builder) -> tuple[Operand, Operand]:
    return t.tensor(2**24 + np.array([0, 1, 1, 4, 5, 3])), t.tensor(2**24 + np.array([1, 0, 1, 5, 4, 9]))


def _comparison(name: str, oracle: Callable[..., Array], *more: DType) -> Operator:
    cases = {**_cases(_tying), "large": Recipe(_neighbours, (i32,))}
    draw = _drawn(alike=True, grid=1)
    return Operator(name, oracle, "exact", dtypes=(*NUMERIC, *more), cases=cases, draw=draw)


EQUAL = _comparison("EQUAL", np.equal, boolean)
NOT_EQUAL = _comparison("NOT_EQUAL", np.not_equal, boolean)
GREATER = _comparison("GREATER", np.greater)
GREATER_EQUAL = _comparison("GREATER_EQUAL", np.greater_equal)
LESS = _comparison("LESS", np.less)
LESS_EQUAL = _comparison("LESS_EQUAL", np.less_equal)

_LOGICAL = _cases(_tying, (boolean,))
LOGICAL_AND = Operator(
    "LOGICAL_AND", np.logical_and, "exact", dtypes=(boolean,), cases=_LOGICAL, draw=_drawn()
)
LOGICAL_OR = Operator("LOGICAL_OR", np.logical_or, "exact", dtypes=(boolean,), cases=_LOGICAL, draw=_drawn())
