"""Operators that pick or place elements by index."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Operator, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, DType, boolean, f32, i8, i32, i64, u8
from armnn_golden.case import Array


def beyond_float(t: Builder, *shape: int) -> Operand:
    """An int32 input of odd values above 2**24, none of which a float32 can hold."""
    return t.tensor(np.floor(t.random(*shape, span=(2**23, 2**29))) * 2 + 1)


def gather_nd(params: Array, indices: Array) -> Array:
    return np.asarray(params[tuple(np.moveaxis(indices, -1, 0))])


def _draw_places(d: Draw, *sizes: int) -> Array:
    """Indices into axes of these sizes, along a last axis."""
    count = [
        d.number(f"indices {n}", 1, 4) for n in range(d.choice("indices rank", (1, 2, 0), usually_first=0.4))
    ]
    return np.asarray(np.floor(d.t.random(*count, len(sizes)) * sizes))


def _draw_gather_nd(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(1))
    places = _draw_places(d, *x.shape[: d.number("depth", 1, len(x.shape))])
    return x, d.t.indices(places, constant=not d.flag("runtime indices", 0.3))


GATHER_ND = Operator(
    "GATHER_ND",
    gather_nd,
    "exact",
    dtypes=EVERY,
    cases={
        "rows": lambda t: (t.input(5, 2), t.indices([[1], [0], [4]])),
        "elements": lambda t: (t.input(3, 4, 5), t.indices([[2, 0, 4], [0, 3, 1], [1, 2, 3]])),
        **only((f32, i32, i8, u8), {
            "runtime_rows": lambda t: (t.input(5, 2), t.indices([[1], [0], [4]], constant=False)),
            "depth=2": lambda t: (t.input(3, 4, 5), t.indices([[2, 1], [0, 3], [2, 1]])),
            "runtime_depth=2": lambda t: (
                t.input(4, 3, 2, 3), t.indices([[[3, 0], [1, 2]], [[0, 1], [2, 2]]], constant=False)
            ),
        }),
        **only(COMMON, {
            "rank=1": lambda t: (t.input(7), t.indices([[6], [0], [3]])),
            "one_index": lambda t: (t.input(3, 4, 5), t.indices([2, 1])),
            "depth=4": lambda t: (t.input(2, 3, 4, 5), t.indices([[1, 2, 0, 4], [0, 1, 3, 2]])),
            "rank=5": lambda t: (t.input(2, 3, 2, 4, 3), t.indices([[1, 2, 0], [0, 1, 1]])),
        }),
        **only((f32,), {"int64_indices": lambda t: (t.input(5, 2), t.indices([[3], [1]], i64))}),
        **only((i32,), {"large": lambda t: (beyond_float(t, 4, 3), t.indices([[3], [1]]))}),
    },
    draw=_draw_gather_nd,
)  # fmt: skip


def gather(params: Array, indices: Array, *, axis: int, batch_dims: int) -> Array:
    axis %= params.ndim
    if batch_dims < 0:
        batch_dims += indices.ndim
    if batch_dims == 0:
        return np.asarray(np.take(params, indices, axis))
    pairs = zip(params, indices, strict=True)
    return np.stack([gather(p, i, axis=axis - 1, batch_dims=batch_dims - 1) for p, i in pairs])


def _draw_gather(d: Draw) -> tuple[Any, ...]:
    x = d.data(from_rank(1))
    axis = d.axis(len(x.shape))
    places = _draw_places(d, x.shape[axis])[..., 0]
    return x, d.t.indices(places, constant=not d.flag("runtime indices", 0.3)), {"axis": axis}


GATHER = Operator(
    "GATHER",
    gather,
    "exact",
    dtypes=EVERY,
    cases={
        "rows": lambda t: (t.input(5, 3), t.indices([4, 0, 2, 0])),
        "axis=1": lambda t: (t.input(3, 5, 2), t.indices([[4, 1, 0], [2, 2, 3]]), {"axis": 1}),
        **only(COMMON, {
            "axis=-1": lambda t: (t.input(2, 3, 5), t.indices([3, 0]), {"axis": -1}),
            "axis=-3": lambda t: (t.input(4, 3, 2), t.indices([3, 1]), {"axis": -3}),
            "axis=3": lambda t: (t.input(2, 3, 2, 5), t.indices([4, 0, 1]), {"axis": 3}),
            "cube": lambda t: (t.input(3, 3, 3), t.indices([2, 0, 1]), {"axis": 2}),
            "runtime_indices": lambda t: (t.input(3, 6), t.indices([5, 0, 3], constant=False), {"axis": 1}),
            "rank=1": lambda t: (t.input(9), t.indices([[8, 0], [3, 4]])),
        }),
        **only((f32,), {
            "rank=5": lambda t: (t.input(2, 1, 4, 2, 3), t.indices([3, 1]), {"axis": 2}),
            "scalar_index": lambda t: (t.input(4, 3), t.indices(2)),
            "int64_indices": lambda t: (t.input(5, 3), t.indices([4, 1], i64)),
            "batch_dims=1": lambda t: (
                t.input(2, 5, 3), t.indices([[4, 0], [1, 3]]), {"axis": 1, "batch_dims": 1}
            ),
        }),
        **only((i32,), {"large": lambda t: (beyond_float(t, 4, 3), t.indices([3, 1]))}),
        **only((DType("int8"), DType("uint8")), {
            "unquantized": lambda t: (t.input(5, 3, span=(1, 120)), t.indices([4, 1])),
        }),
    },
    draw=_draw_gather,
)  # fmt: skip


def scatter_nd(indices: Array, updates: Array, shape: Array) -> Array:
    output = np.zeros(shape, updates.dtype)
    np.add.at(output, tuple(np.moveaxis(indices, -1, 0)), updates)
    return output


def _scatter(t: Builder, indices: list[list[int]], *shape: int, constant: bool = True) -> tuple[object, ...]:
    # TFLite adds stored values and leaves the rest at 0, which is only meaningful without quantization.
    plain = DType(t.dtype.name)
    span = (0, 1) if t.dtype == boolean else (1, 60)
    updates = t.input(len(indices), *shape[len(indices[0]) :], span=span, dtype=plain)
    return t.indices(indices, constant=constant), updates, t.indices(shape), {"dtype": plain}


def _draw_scatter(d: Draw) -> tuple[Operand, ...]:
    updates = d.data(from_rank(1, 4), dtypes=(f32, i32))
    rows = d.size("rows")
    places = np.floor(d.t.random(updates.shape[0], 1) * rows)
    return d.t.indices(places), updates, d.t.indices([rows, *updates.shape[1:]])


SCATTER_ND = Operator(
    "SCATTER_ND",
    scatter_nd,
    "elementwise",
    dtypes=(f32, i32, i8, u8, boolean),
    cases={
        "rows": lambda t: _scatter(t, [[3], [0], [2]], 4, 3),
        **only((f32, i32), {
            "elements": lambda t: _scatter(t, [[1, 2], [0, 0], [1, 0], [0, 1]], 2, 3),
            "repeated": lambda t: _scatter(t, [[2], [0], [2]], 3, 4),
            "runtime_indices": lambda t: _scatter(t, [[1, 0], [0, 1], [1, 2]], 2, 3, 4, constant=False),
        }),
    },
    draw=_draw_scatter,
)  # fmt: skip


def broadcast_to(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, tuple(shape))


def _draw_broadcast(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(1, 4))
    shape = [d.number(f"new size {n}", 1, 3) if size == 1 else size for n, size in enumerate(x.shape)]
    return x, d.t.indices([2] * d.flag("higher rank", 0.3) + shape)


BROADCAST_TO = Operator(
    "BROADCAST_TO",
    broadcast_to,
    "exact",
    version=2,
    dtypes=EVERY,
    cases={
        "1x4_to_3x4": lambda t: (t.input(1, 4), t.indices([3, 4])),
        **only((i32, f32, u8, i8), {
            "column": lambda t: (t.input(3, 1), t.indices([3, 5])),
            "rank=1_to_3": lambda t: (t.input(5), t.indices([2, 3, 5])),
            "rank=4": lambda t: (t.input(2, 1, 3, 1), t.indices([2, 4, 3, 5])),
            "rank=3_to_5": lambda t: (t.input(3, 1, 2), t.indices([2, 1, 3, 4, 2])),
        }),
    },
    draw=_draw_broadcast,
)  # fmt: skip
