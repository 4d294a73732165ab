"""Operators that read, set or change a shape and leave the order of elements alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armnn_generator.authoring.builder import Operand
from armnn_generator.authoring.declaration import Build, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, DType, f32, i32, i64
from armnn_generator.operators.indexing import beyond_float
from armnn_golden.case import Array


def given(shape: tuple[int, ...], *parameters: ArrayLike, **keywords: Any) -> Build:
    """The recipe of an input, then constant int32 operands, then options."""
    return lambda t: (t.input(*shape), *map(t.indices, parameters), keywords)


def reshape(x: Array, shape: Array | None = None, *, new_shape: Sequence[int] | None) -> Array:
    return x.reshape(tuple(shape if shape is not None and shape.ndim == 1 else new_shape or ()))


def _draw_reshape(d: Draw) -> tuple[Any, ...]:
    x = d.data()
    given_as = d.choice("shape", ("operand", "option", "both", "computed"), usually_first=0.4)
    shape = [math.prod(x.shape)]
    for n in range(d.choice("new rank", (0, 1, 1, 2, 3, 3, 3, 4))):
        part = d.choice(f"new size {n}", [size for size in range(1, 9) if shape[-1] % size == 0])
        shape[-1:] = part, shape[-1] // part
    if given_as == "computed":
        return x, _measured(d, d.other(shape))
    if d.flag("inferred", 0.25):
        shape[d.number("inferred axis", 0, len(shape) - 1)] = -1
    operands = [] if given_as == "option" else [d.t.indices(shape)]
    return x, *operands, {} if given_as == "operand" else {"new_shape": tuple(shape)}


def _measured(d: Draw, x: Operand) -> Operand:
    return d.t.apply(SHAPE, x, dtype=i32, out_type="INT32")


RESHAPE = Operator(
    "RESHAPE",
    reshape,
    "exact",
    dtypes=EVERY,
    cases={
        "operand": given((2, 3, 4), [4, 6]),
        "option": given((2, 3, 4), new_shape=(3, 2, 2, 2)),
        **only(COMMON, {
            "both": given((2, 3, 4), [6, 4], new_shape=(6, 4)),
            "infer_first": given((2, 3, 4), [-1, 2, 3]),
            "infer_last": given((2, 3, 4), [3, 2, -1]),
            "infer_option": given((5, 6), new_shape=(3, -1, 2)),
            "flatten": given((2, 3, 1, 5), [-1]),
        }),
        **only((f32,), {
            "flatten_option": given((3, 5), new_shape=(15,)),
            "rank=5": given((6, 4), [2, 1, 3, 2, 2]),
            "rank=5_option": given((6, 4), new_shape=(2, 1, 3, 2, 2)),
            "from_scalar": given((), [1, 1]),
            "scalar": given((1, 1), []),
            "runtime_shape": lambda t: (t.input(2, 6), t.indices([3, 4], constant=False)),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 2, 6), t.indices([3, 4])), (i32,)),
    },
    draw=_draw_reshape,
)  # fmt: skip


def _draw_squeeze(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    units = [n for n, size in enumerate(x.shape) if size == 1 and d.flag(f"axis {n} named")]
    return x, {"squeeze_dims": tuple(n - len(x.shape) * d.flag(f"axis {n} negative", 0.25) for n in units)}


def _draw_expand(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(0, 4))
    return x, d.t.indices(d.axis(len(x.shape) + 1))


SQUEEZE = Operator(
    "SQUEEZE",
    lambda x, *, squeeze_dims: np.squeeze(x, tuple(squeeze_dims) if squeeze_dims else None),
    "exact",
    dtypes=EVERY,
    cases={
        "all": given((1, 3, 1, 5)),
        **only(COMMON, {
            "axis=2": given((1, 3, 1, 5), squeeze_dims=(2,)),
            "axis=0": given((1, 3, 5, 1), squeeze_dims=(0,)),
            "axes=0,3": given((1, 7, 1, 1), squeeze_dims=(0, 3)),
            "axis=-1": given((1, 3, 5, 1), squeeze_dims=(-1,)),
            "axis=-2": given((3, 1, 5), squeeze_dims=(-2,)),
        }),
        **only((f32,), {
            "all_trailing": given((3, 5, 1, 1)),
            "axes=-1,-3": given((3, 1, 5, 1), squeeze_dims=(-1, -3)),
            "nothing": given((3, 5)),
            "nothing_of_rank=4": given((2, 3, 2, 4)),
            "scalar": given((1, 1)),
            "rank=5": given((2, 1, 3, 1, 4), squeeze_dims=(1,)),
        }),
    },
    draw=_draw_squeeze,
)  # fmt: skip

EXPAND_DIMS = Operator(
    "EXPAND_DIMS",
    lambda x, axis: np.expand_dims(x, axis.item()),
    "exact",
    dtypes=EVERY,
    cases={
        "axis=1": given((2, 3, 4), 1),
        **only(COMMON, {f"axis={axis}": given((2, 3, 4), [axis]) for axis in (0, 3, -1, -2, -4)}),
        **only((f32,), {
            "from_scalar": given((), 0),
            "rank=1": given((7,), 1),
            "rank=5": given((2, 3, 2, 4), 2),
            "runtime_axis": lambda t: (t.input(2, 3), t.indices([1], constant=False)),
        }),
    },
    draw=_draw_expand,
)  # fmt: skip


def _shape(*shape: int, output: DType = i32) -> Build:
    return given(shape, dtype=output, out_type=output.name.upper())


SHAPE = Operator(
    "SHAPE",
    lambda x: np.array(x.shape),
    "exact",
    dtypes=EVERY,
    cases={
        "rank=4": _shape(2, 3, 1, 5),
        **only((f32,), {
            "rank=1": _shape(7),
            "rank=2": _shape(3, 5),
            "rank=5": _shape(2, 1, 3, 4, 2),
            "int64_output": _shape(2, 3, 4, output=i64),
        }),
    },
    inert={"out_type": "It repeats the type of the output tensor."},
    draw=lambda d: (d.data(from_rank(1)), {"dtype": i32, "out_type": "INT32"}),
)  # fmt: skip

RANK = Operator(
    "RANK",
    lambda x: x.ndim,
    "exact",
    dtypes=EVERY,
    cases={
        "rank=3": given((2, 1, 4), dtype=i32),
        **only((f32,), {"rank=1": given((7,), dtype=i32), "rank=5": given((2, 1, 3, 1, 2), dtype=i32)}),
    },
    draw=lambda d: (d.data(), {"dtype": i32}),
)


def _fill(shape: list[int], value: float, *dtypes: DType, runtime: str = "") -> Recipe:
    return Recipe(
        lambda t: (
            t.indices(shape, constant=runtime != "shape"),
            t.tensor(value, constant=runtime != "value"),
        ),
        dtypes,
        weak="FILL repeats one value.",
    )


def _draw_fill(d: Draw) -> tuple[Operand, Operand]:
    if d.flag("computed shape", 0.4):
        shape = _measured(d, d.data(from_rank(1)))
    else:
        d.dtype()
        shape = d.t.indices([d.number(f"size {n}", 1, 5) for n in range(d.number("rank", 1, 4))])
    return shape, d.t.tensor(d.choice("value", (1, -7.25, 0)), constant=True)


FILL = Operator(
    "FILL",
    lambda shape, value: np.full(shape, value),
    "exact",
    dtypes=(f32, i32),
    cases={
        "runtime_value": _fill([2, 3], 5.5, runtime="value"),
        "rank=4": _fill([2, 3, 1, 5], -7.25, *EVERY),
        "rank=1": _fill([17], 3.5),
        "rank=2": _fill([3, 5], 1000.125),
        "six_digits": _fill([2, 3], -123457),
        "rank=5": _fill([2, 1, 3, 2, 2], 2.5, f32),
        "runtime_shape": _fill([2, 3], 1.5, f32, runtime="shape"),
        "large": _fill([2, 3], 2**24 + 1, i32),
    },
    draw=_draw_fill,
)
