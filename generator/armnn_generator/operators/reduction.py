"""Operators that collapse axes to a value or to the position of one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armnn_generator.authoring.builder import Builder, Span
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import (
    COMMON,
    EVERY,
    NUMERIC,
    DType,
    boolean,
    f32,
    i8,
    i16,
    i32,
    i64,
    u8,
)
from armnn_generator.operators.indexing import beyond_float
from armnn_golden.case import Array, ToleranceClass
from armnn_runner.faults.declared import summary_of


def _reduce_cases(span: Span | None) -> Cases:
    def over(shape: tuple[int, ...], axes: ArrayLike, keep: bool = False, constant: bool = True) -> Build:
        return lambda t: (t.input(*shape, span=span), t.indices(axes, constant=constant), {"keep_dims": keep})

    return {
        "axis=1": over((16, 3, 17), [1]),
        "spatial_kept": over((2, 3, 2, 5), [1, 2], True),
        **only(COMMON, {
            "spatial": over((2, 2, 3, 5), [1, 2]),
            "axis=0_kept": over((3, 15), [0], True),
            "axis=-1": over((2, 3, 4), [-1]),
            "axis=-2_cube": over((3, 3, 3), [-2], True),
            "axes=3,0": over((2, 3, 4, 3), [3, 0]),
        }),
        **only((f32,), {
            "axes=-1,-3": over((2, 3, 4, 2), [-1, -3]),
            "repeated_axis": over((2, 3, 4), [1, -2, 1]),
            "axes=0,1,3": over((2, 2, 5, 2), [0, 1, 3]),
            "no_axes": over((3, 5), []),
            "scalar_axis": over((3, 5), 1),
            "unit_axis": over((3, 1, 5), [1]),
            "all_kept": over((2, 3), [0, 1], True),
            "scalar": over((2, 3), [0, 1]),
            "rank=1": over((7,), [0], True),
            "rank=5": over((2, 3, 2, 2, 3), [1, 3]),
            "runtime_axis": over((3, 5), [1], constant=False),
        }),
    }  # fmt: skip


def _draw_reduction(d: Draw, domain: Span | None) -> tuple[Any, ...]:
    x = d.data(from_rank(1), domain=domain)
    rank = len(x.shape)
    if rank == 4 and d.flag("spatial", 0.3):
        axes = [1, 2]
    else:
        axes = [d.axis(rank, f"axis {n}") for n in range(d.number("axes", 1, min(rank, 3), usually_low=0.4))]
    return x, d.t.indices(axes), {"keep_dims": not d.flag("axes dropped")}


def _reduction(
    name: str,
    reduce: Callable[..., Array],
    tolerance: ToleranceClass,
    dtypes: tuple[DType, ...] = NUMERIC,
    span: Span | None = None,
    more: Cases | None = None,
) -> Operator:
    def oracle(x: Array, axes: Array, *, keep_dims: bool) -> Array:
        return reduce(x, axis=tuple(set(axes.ravel() % x.ndim)), keepdims=keep_dims)

    cases = {**_reduce_cases(span), **(more or {})}
    return Operator(
        name,
        oracle,
        tolerance,
        table="Reducer",
        dtypes=dtypes,
        cases=cases,
        draw=lambda d: _draw_reduction(d, span),
    )


def _one_sign(span: Span) -> Cases:
    return only(COMMON, {"one_sign": lambda t: (t.input(4, 3, span=span), t.indices([1]))})


_LARGE = only((i32,), {"large": lambda t: (beyond_float(t, 4, 2), t.indices([1]))})

MEAN = _reduction("MEAN", np.mean, "accumulating")
SUM = _reduction("SUM", np.sum, "accumulating", more=_LARGE)
REDUCE_PROD = replace(
    _reduction("REDUCE_PROD", np.prod, "accumulating", (f32, i8, i16, i32), (-2, 2.5)),
    wrong_reference={"*-int16": summary_of("reference-product")},
)
REDUCE_MAX = _reduction("REDUCE_MAX", np.max, "exact", EVERY, more={**_one_sign((-9, -1)), **_LARGE})
REDUCE_MIN = _reduction("REDUCE_MIN", np.min, "exact", EVERY, more={**_one_sign((1, 9)), **_LARGE})


def _position(shape: tuple[int, ...], axis: ArrayLike, output: DType = i32, axis_type: DType = i32) -> Build:
    def build(t: Builder) -> tuple[Any, ...]:
        keywords = {"dtype": output, "output_type": output.name.upper()}
        return t.input(*shape), t.indices(axis, axis_type), keywords

    return build


_INT32 = {"dtype": i32, "output_type": "INT32"}
_NEIGHBOURS = 2**25 + np.array([[0, 1, -1], [1, 0, 2]])
_POSITION_CASES: Cases = {
    "axis=1": _position((3, 5, 4), [1]),
    **only(COMMON, {
        "axis=0": _position((5, 17), [0]),
        "axis=-1": _position((2, 3, 4, 15), [-1]),
        "axis=-2_cube": _position((4, 4, 4), [-2]),
        "axis=3": _position((2, 3, 2, 5), 3),
        "int64_output": _position((4, 7), [1], i64),
        "ties": lambda t: (t.input(9, 6, span=(-1, 1), grid=1), t.indices([1]), _INT32),
    }),
    **only((f32,), {
        "int64_axis": _position((3, 4, 5), [2], i32, i64),
        "scalar": _position((9,), [0]),
        "rank=5": _position((2, 1, 4, 2, 3), [2]),
        "runtime_axis": lambda t: (t.input(4, 5), t.indices([1], constant=False), _INT32),
    }),
    "large": Recipe(lambda t: (t.tensor(_NEIGHBOURS), t.indices([1]), _INT32), (i32,)),
}  # fmt: skip


def _draw_position(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    output = d.choice("output type", (i32, i64), usually_first=0.6)
    return x, d.t.indices([d.axis(len(x.shape))]), {"dtype": output, "output_type": output.name.upper()}


def _arg(name: str, find: Callable[..., Array]) -> Operator:
    return Operator(
        name,
        lambda x, axis: find(x, axis.item()),
        "exact",
        dtypes=(f32, i8, u8, i32, boolean),
        cases=_POSITION_CASES,
        inert={"output_type": "It repeats the type of the output tensor."},
        draw=_draw_position,
    )


ARG_MAX = _arg("ARG_MAX", np.argmax)
ARG_MIN = _arg("ARG_MIN", np.argmin)
