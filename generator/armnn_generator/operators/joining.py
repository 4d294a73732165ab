"""Operators that join several tensors into one, or part one into several."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.declaration import Build, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, NUMERIC, f32, i16, i32, u8
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.operators.shape import given
from armnn_golden.case import Array

_COUNTS = "It repeats the number of the node's tensors."


def _join(*shapes: tuple[int, ...], constant_last: bool = False, **options: int) -> Build:
    def build(t: Builder) -> tuple[Any, ...]:
        like = t.fit((-4, 4))
        *rest, last = shapes
        inputs = [t.input(*shape, like=like) for shape in rest]
        return *inputs, t.input(*last, like=like, constant=constant_last), options

    return build


def _draw_concatenation(d: Draw) -> tuple[Any, ...]:
    parts = [d.data(from_rank(1))]
    shape = list(parts[0].shape)
    axis = d.axis(len(shape))
    # TFLite rescales only uint8.
    like = None if d.t.dtype == u8 and d.flag("rescaled", 0.3) else parts[0]
    for n in range(d.number("others", 1, 3, usually_low=0.4)):
        if d.flag(f"part {n} differs", 0.4):
            shape[axis] = d.size(f"part {n} size")
        parts.append(d.other(shape, f"part {n}", like=like))
    return *(parts[::-1] if d.flag("swapped", 0.3) else parts), {"axis": axis}


CONCATENATION = Operator(
    "CONCATENATION",
    lambda *parts, axis: np.concatenate(parts, axis),
    "exact",
    dtypes=EVERY,
    cases={
        "axis=1": _join((2, 3, 4), (2, 1, 4), (2, 2, 4), axis=1),
        **only(COMMON, {
            "axis=0": _join((2, 5), (3, 5), axis=0),
            "axis=2": _join((2, 3, 1, 2), (2, 3, 4, 2), axis=2),
            "axis=3": _join((1, 2, 3, 15), (1, 2, 3, 2), axis=3),
            "axis=-1": _join((2, 3, 1), (2, 3, 4), (2, 3, 2), (2, 3, 3), axis=-1),
            "axis=-3": _join((2, 2, 2, 2), (2, 2, 2, 2), axis=-3),
            "constant_last": _join((3, 2), (3, 4), constant_last=True, axis=1),
        }),
        **only((f32,), {
            "rank=1": _join((3,), (7,), axis=0),
            "rank=5": _join((2, 1, 2, 2, 3), (2, 1, 2, 1, 3), axis=3),
            "one_input": _join((3, 4), axis=1),
        }),
        "batches": Recipe(_join((1, 2, 3, 2), (2, 2, 3, 2), axis=0), (f32, i16)),
        "rescaled": Recipe(lambda t: (t.input(3, 5), t.input(3, 4, span=(-1, 3)), {"axis": 1}), (u8,)),
        "large": Recipe(lambda t: (beyond_float(t, 2, 3), beyond_float(t, 1, 3)), (i32,)),
    },
    inert={"fused_activation_function": "TFLite refuses any but NONE."},
    draw=_draw_concatenation,
)  # fmt: skip


def _pack(count: int, shape: tuple[int, ...], axis: int, constant_last: bool = False) -> Build:
    return _join(*[shape] * count, constant_last=constant_last, axis=axis, values_count=count)


def _draw_pack(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(0, 4))
    others = [d.other(x.shape, f"part {n}", like=x) for n in range(d.choice("others", (1, 2, 3, 0)))]
    return x, *others, {"axis": d.axis(len(x.shape) + 1), "values_count": 1 + len(others)}


PACK = Operator(
    "PACK",
    lambda *parts, axis: np.stack(parts, axis),
    "exact",
    dtypes=NUMERIC,
    cases={
        "axis=1": _pack(3, (2, 4), 1),
        **only(COMMON, {
            "axis=0": _pack(2, (3, 5), 0),
            "axis=3": _pack(4, (2, 3, 2), 3),
            "cube": _pack(3, (3, 3), 2),
            "axis=-1": _pack(2, (3, 4), -1),
            "constant_last": _pack(2, (3, 4), 1, True),
        }),
        **only((f32,), {
            "axis=-3": _pack(2, (3, 4), -3),
            "vectors": _pack(2, (7,), 1),
            "one_input": _pack(1, (3, 4), 1),
            "rank=5": _pack(2, (2, 3, 1, 4), 2),
        }),
        "scalars": Recipe(_pack(3, (), 0), (f32, i32)),
        "scalars_one": Recipe(_pack(1, (), 0), (f32,)),
        "large": Recipe(lambda t: (beyond_float(t, 3), beyond_float(t, 3), {"values_count": 2}), (i32,)),
    },
    inert={"values_count": _COUNTS},
    draw=_draw_pack,
)  # fmt: skip


def _unpack(shape: tuple[int, ...], axis: int) -> Build:
    return given(shape, axis=axis, num=shape[axis])


def _draw_unpack(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    axis = d.axis(len(x.shape))
    return x, {"axis": axis, "num": x.shape[axis]}


UNPACK = Operator(
    "UNPACK",
    lambda x, *, axis: list(np.moveaxis(x, axis, 0)),
    "exact",
    dtypes=EVERY,
    cases={
        "axis=1": _unpack((2, 3, 4), 1),
        "columns": Recipe(_unpack((4, 3), 1), (i16,)),
        **only(COMMON, {
            "axis=0": _unpack((2, 17), 0),
            "axis=3": _unpack((2, 3, 2, 4), 3),
            "cube": _unpack((3, 3, 3), 2),
            "axis=-1": _unpack((3, 4, 2), -1),
        }),
        **only((f32,), {
            "one_output": _unpack((3, 1, 4), 1),
            "scalar": _unpack((3,), 0),
            "rank=5": _unpack((2, 1, 2, 3, 2), 2),
        }),
    },
    inert={"num": _COUNTS},
    draw=_draw_unpack,
)  # fmt: skip


def _split(shape: tuple[int, ...], axis: int | list[int], count: int) -> Build:
    return lambda t: (t.indices(axis), t.input(*shape), {"num_splits": count})


def _draw_split(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    axis = d.axis(len(x.shape))
    counts = [count for count in (2, 3, 4, 5, 1) if x.shape[axis] % count == 0]
    return d.t.indices(axis), x, {"num_splits": d.choice("parts", counts, usually_first=0.5)}


SPLIT = Operator(
    "SPLIT",
    lambda axis, x, *, num_splits: np.split(x, num_splits, axis.item()),
    "exact",
    dtypes=NUMERIC,
    cases={
        "axis=1": _split((2, 6, 4), 1, 3),
        **only(COMMON, {
            "axis=0": _split((4, 5), 0, 2),
            "axis=2": _split((2, 2, 4, 3), [2], 4),
            "axis=3": _split((1, 2, 3, 10), 3, 2),
            "axis=-1": _split((4, 4, 4), -1, 2),
            "axis=-3": _split((6, 2, 3), -3, 2),
        }),
        **only((f32,), {
            "rank=1": _split((15,), 0, 3),
            "rank=5": _split((2, 1, 2, 4, 3), 3, 2),
            "one_output": _split((3, 4), 1, 1),
        }),
    },
    draw=_draw_split,
)  # fmt: skip


def split_v(x: Array, sizes: Array, axis: Array) -> list[Array]:
    rest = x.shape[axis.item()] - sizes[sizes >= 0].sum()
    return np.split(x, np.cumsum(np.where(sizes < 0, rest, sizes))[:-1], axis.item())


def _split_v(shape: tuple[int, ...], sizes: list[int], axis: int) -> Build:
    return given(shape, sizes, axis, num_splits=len(sizes))


def _draw_split_v(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    axis = d.axis(len(x.shape))
    sizes = [x.shape[axis]]
    for n in range(d.number("cuts", 1, 3, usually_low=0.3)):
        if sizes[-1] > 1:
            part = d.number(f"part {n} size", 1, sizes[-1] - 1)
            sizes[-1:] = part, sizes[-1] - part
    if d.flag("inferred", 0.25):
        sizes[d.number("inferred part", 0, len(sizes) - 1)] = -1
    return x, d.t.indices(sizes), d.t.indices(axis), {"num_splits": len(sizes)}


SPLIT_V = Operator(
    "SPLIT_V",
    split_v,
    "exact",
    dtypes=NUMERIC,
    cases={
        "axis=1": _split_v((2, 7, 3), [2, 4, 1], 1),
        **only(COMMON, {
            "axis=0": _split_v((5, 4), [3, 2], 0),
            "axis=3": _split_v((1, 2, 3, 10), [1, 2, 3, 4], 3),
            "axis=-1": _split_v((4, 4, 4), [1, 3], -1),
            "axis=-3": _split_v((5, 2, 3), [4, 1], -3),
            "infer_first": _split_v((3, 9), [-1, 2, 3], 1),
            "infer_middle": _split_v((3, 9), [2, -1, 3], 1),
            "infer_last": _split_v((9, 3), [1, 3, -1], 0),
        }),
        **only((f32,), {
            "rank=1": _split_v((17,), [15, 2], 0),
            "rank=5": _split_v((2, 1, 2, 5, 3), [2, 3], 3),
            "one_output": _split_v((3, 4), [4], 1),
        }),
    },
    inert={"num_splits": _COUNTS},
    draw=_draw_split_v,
)  # fmt: skip
