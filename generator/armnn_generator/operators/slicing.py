"""SLICE and STRIDED_SLICE."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Operand
from armnn_generator.authoring.declaration import Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, f32, i32, i64
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.operators.shape import given
from armnn_golden.case import Array


def slice_(x: Array, begin: Array, size: Array) -> Array:
    return x[tuple(slice(b, None if s == -1 else b + s) for b, s in zip(begin, size, strict=True))]


def _draw_bounds(d: Draw, axis: int, size: int) -> tuple[int, int]:
    begin = d.number(f"before {axis}", 0, size - 1, usually_low=0.4)
    return begin, size - d.number(f"after {axis}", 0, size - begin - 1, usually_low=0.4)


def _draw_slice(d: Draw) -> tuple[Operand, ...]:
    x = d.data(from_rank(1))
    begins, ends = zip(*(_draw_bounds(d, n, size) for n, size in enumerate(x.shape)), strict=True)
    sizes = [-1 if d.flag(f"open {n}", 0.15) else end - begins[n] for n, end in enumerate(ends)]
    return x, d.t.indices(begins), d.t.indices(sizes)


SLICE = Operator(
    "SLICE",
    slice_,
    "exact",
    dtypes=EVERY,
    cases={
        "rank=3": given((4, 6, 7), [1, 0, 3], [2, 5, 4]),
        **only(COMMON, {
            "rank=1": given((17,), [2], [15]),
            "rank=2": given((5, 6), [2, 1], [3, 4]),
            "rank=4": given((3, 4, 5, 6), [1, 2, 0, 3], [1, 2, 4, 2]),
            "to_the_end": given((4, 6, 7), [1, 2, 3], [-1, 3, -1]),
        }),
        **only((f32,), {
            "whole": given((3, 5), [0, 0], [-1, 5]),
            "long": given((600,), [290], [270]),
            "rank=5": given((2, 3, 2, 4, 3), [1, 0, 0, 1, 1], [1, 2, 2, 3, 2]),
            "int64_bounds": lambda t: (t.input(5, 6), t.indices([2, 1], i64), t.indices([3, 4], i64)),
            "runtime_begin": lambda t: (t.input(5, 6), t.indices([2, 1], constant=False), t.indices([3, 4])),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 3, 4), t.indices([1, 0]), t.indices([2, 3])), (i32,)),
    },
    draw=_draw_slice,
)  # fmt: skip


def strided_slice(
    x: Array, begin: Array, end: Array, strides: Array, *,
    begin_mask: int, end_mask: int, ellipsis_mask: int, new_axis_mask: int, shrink_axis_mask: int,
    offset: bool,
) -> Array:  # fmt: skip
    def index(bit: int, start: int, stop: int, step: int) -> Any:
        if bit & ellipsis_mask:
            return ...
        if bit & new_axis_mask:
            return np.newaxis
        if bit & shrink_axis_mask:
            return 0 if bit & begin_mask else start
        return slice(None if bit & begin_mask else start, None if bit & end_mask else stop, step)

    bits = (1 << position for position in range(len(begin)))
    return np.asarray(x[tuple(map(index, bits, begin, begin + end if offset else end, strides))])


def _draw_strided(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    rows, masks = [], dict.fromkeys(("begin_mask", "end_mask", "shrink_axis_mask"), 0)
    for n, size in enumerate(x.shape):
        begin, end = _draw_bounds(d, n, size)
        stride = d.choice(f"stride {n}", (1, 2, 3, -1, -2), usually_first=0.6)
        if stride < 0:
            begin, end = end - 1, begin - 1 - size
        rows.append((begin - size * d.flag(f"negative {n}", 0.15), end, stride))
        if stride == 1 and d.flag(f"shrink {n}", 0.15):
            masks["shrink_axis_mask"] |= 1 << n
            rows[-1] = (rows[-1][0], rows[-1][0] + 1, 1)
        else:
            masks["begin_mask"] |= d.flag(f"begin mask {n}", 0.25) << n
            masks["end_mask"] |= d.flag(f"end mask {n}", 0.25) << n
    return x, *map(d.t.indices, zip(*rows, strict=True)), masks


_BOX = ((5, 6, 7), [1, 2, 3], [4, 5, 5], [1, 1, 1])
_BOX_4D = ((2, 3, 4, 5), [0, 1, 1, 2], [2, 3, 4, 3], [1, 1, 1, 1])

STRIDED_SLICE = Operator(
    "STRIDED_SLICE",
    strided_slice,
    "exact",
    dtypes=EVERY,
    cases={
        "strides": given((4, 7, 8), [1, 0, 2], [4, 6, 8], [1, 2, 3]),
        **only(COMMON, {
            "begin_mask": given(*_BOX, begin_mask=0b101),
            "end_mask": given(*_BOX, end_mask=0b110),
            "both_masks": given(*_BOX, begin_mask=0b001, end_mask=0b010),
            "shrink": given((5, 6, 7), [1, 2, 3], [4, 3, 5], [1, 1, 1], shrink_axis_mask=0b010),
            "three_masks": given(
                (3, 4, 5, 6), [1, 2, 1, 2], [2, 3, 3, 5], [1, 1, 1, 2],
                begin_mask=0b1000, end_mask=0b0100, shrink_axis_mask=0b0001,
            ),
            "backwards": given((6, 7), [4, 6], [0, 1], [-1, -2]),
            "negative_bounds": given((6, 7), [-5, -4], [-1, 7], [2, 1]),
        }),
        **only((f32,), {
            "rank=1": given((17,), [2], [15], [3]),
            "end_mask_last": given(*_BOX_4D, end_mask=0b1000),
            "shrink_last_axis": given(*_BOX_4D, shrink_axis_mask=0b1000),
            "backwards_masked": given((4, 5), [1, 3], [2, 1], [-1, -1], begin_mask=0b01, end_mask=0b11),
            "bounds_beyond": given((4, 5), [-9, 1], [3, 99], [1, 2]),
            "shrink_two": given((4, 5, 6), [3, 1, 2], [4, 4, 3], [1, 1, 1], shrink_axis_mask=0b101),
            "shrink_last_element": given((4, 5), [-1, 0], [0, 5], [1, 1], shrink_axis_mask=0b01),
            "scalar": given((7,), [3], [4], [1], shrink_axis_mask=1),
            "rank=5": given((2, 3, 2, 4, 3), [1, 0, 0, 1, 1], [2, 3, 2, 4, 3], [1, 2, 1, 2, 1]),
            "ellipsis": given(*_BOX, ellipsis_mask=0b010),
            "ellipsis_short": given((3, 4, 5), [0, 1], [0, 4], [1, 2], ellipsis_mask=0b01),
            "new_axis": given(*_BOX, new_axis_mask=0b010),
            "offset": given((5, 6), [1, 2], [2, 3], [1, 1], offset=True),
            "fewer_bounds": given((5, 3, 4), [1], [4], [2]),
            "runtime_begin": lambda t: (
                t.input(5, 6), t.indices([2, 1], constant=False), t.indices([5, 4]), t.indices([1, 1])
            ),
        }),
    },
    draw=_draw_strided,
)  # fmt: skip
