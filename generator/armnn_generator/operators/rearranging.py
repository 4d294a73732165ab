"""Operators that reorder or repeat the elements of one tensor."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Operand
from armnn_generator.authoring.declaration import Operator, Recipe, only
from armnn_generator.authoring.draw import IMAGE, Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, f32, i8, i32, i64, u8
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.operators.shape import given
from armnn_golden.case import Array


def _draw_transpose(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(1))
    rest = list(range(len(x.shape)))
    return x, d.t.indices([rest.pop(d.number(f"order {n}", 0, len(rest) - 1)) for n in range(len(x.shape))])


def _draw_reverse(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(1))
    return x, d.t.indices([d.axis(len(x.shape))])


def _draw_tile(d: Draw) -> tuple[Operand, Operand]:
    x = d.data(from_rank(1))
    return x, d.t.indices([d.number(f"times {n}", 1, 3, usually_low=0.3) for n in range(len(x.shape))])


TRANSPOSE = Operator(
    "TRANSPOSE",
    lambda x, order: np.transpose(x, order),
    "exact",
    dtypes=EVERY,
    cases={
        "to_nchw": given((2, 3, 4, 5), [0, 3, 1, 2]),
        **only(COMMON, {
            "to_nhwc": given((2, 3, 4, 5), [0, 2, 3, 1]),
            "matrix": given((3, 17), [1, 0]),
            "cube": given((3, 3, 3), [1, 2, 0]),
            "reversed": given((2, 3, 4, 5), [3, 2, 1, 0]),
            "rank=5": given((2, 3, 2, 4, 2), [4, 0, 3, 1, 2]),
        }),
        **only((f32,), {
            "identity": given((3, 5), [0, 1]),
            "rank=1": given((7,), [0]),
            "unit_axes": given((1, 4, 1, 5), [2, 1, 3, 0]),
            "negative_axes": given((2, 3, 4), [-1, 0, -2]),
            "runtime_order": lambda t: (t.input(3, 5), t.indices([1, 0], constant=False)),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 3, 4), t.indices([1, 0])), (i32,)),
    },
    draw=_draw_transpose,
)  # fmt: skip

REVERSE_V2 = Operator(
    "REVERSE_V2",
    lambda x, axes: np.flip(x, tuple(axes)),
    "exact",
    dtypes=EVERY,
    cases={
        "axis=1": given((2, 3, 4), [1]),
        **only(COMMON, {
            "axis=0": given((5, 3), [0]),
            "axis=-1": given((2, 3, 2, 5), [-1]),
            "axes=1,2": given((2, 3, 4, 2), [1, 2]),
            "runtime_axis": lambda t: (t.input(3, 5), t.indices([1], constant=False)),
        }),
        **only((f32,), {
            "rank=1": given((17,), [0]),
            "axes=0,1,2,3": given((2, 3, 4, 2), [0, 1, 2, 3]),
            "rank=5": given((2, 1, 3, 2, 3), [2]),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 3, 4), t.indices([1])), (i32,)),
    },
    draw=_draw_reverse,
)  # fmt: skip

TILE = Operator(
    "TILE",
    lambda x, multiples: np.tile(x, multiples),
    "exact",
    dtypes=EVERY,
    cases={
        "rank=2": given((3, 4), [2, 3]),
        **only(COMMON, {
            "rank=1": given((5,), [3]),
            "rank=3": given((2, 2, 2), [3, 1, 2]),
            "rank=4": given((2, 1, 3, 2), [1, 4, 2, 3]),
        }),
        **only((f32,), {
            "once": given((3, 4), [1, 1]),
            "rank=5": given((2, 1, 2, 1, 3), [1, 2, 1, 3, 2]),
            "int64_multiples": lambda t: (t.input(3, 4), t.indices([2, 3], i64)),
            "runtime_multiples": lambda t: (t.input(3, 4), t.indices([2, 3], constant=False)),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 3, 4), t.indices([2, 1])), (i32,)),
    },
    draw=_draw_tile,
)  # fmt: skip


def space_to_depth(x: Array, *, block_size: int) -> Array:
    corners = np.ndindex(block_size, block_size)
    return np.concatenate([x[:, i::block_size, j::block_size] for i, j in corners], 3)


def depth_to_space(x: Array, *, block_size: int) -> Array:
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height, width, block_size, block_size, -1)
    return blocks.swapaxes(2, 3).reshape(batch, height * block_size, width * block_size, -1)


def _draw_to_depth(d: Draw) -> tuple[Any, ...]:
    block = d.choice("block", (2, 3, 1), usually_first=0.3)
    return d.data(IMAGE, multiples=(1, block, block)), {"block_size": block}


def _draw_from_depth(d: Draw) -> tuple[Any, ...]:
    block = d.choice("block", (2, 3, 1), usually_first=0.3)
    return d.data(IMAGE, multiples=(1, 1, 1, block**2)), {"block_size": block}


SPACE_TO_DEPTH = Operator(
    "SPACE_TO_DEPTH",
    space_to_depth,
    "exact",
    dtypes=(f32, i8, u8, i32),
    cases={
        "block=2": given((2, 4, 6, 3), block_size=2),
        "block=3": given((1, 6, 9, 2), block_size=3),
        "block=4": Recipe(given((1, 8, 4, 1), block_size=4), COMMON),
        "block=1": Recipe(given((1, 2, 3, 4), block_size=1), (f32,)),
    },
    draw=_draw_to_depth,
)
DEPTH_TO_SPACE = Operator(
    "DEPTH_TO_SPACE",
    depth_to_space,
    "exact",
    dtypes=(f32, i8, u8, i32),
    cases={
        "block=2": given((2, 2, 3, 12), block_size=2),
        "block=3": given((1, 3, 2, 18), block_size=3),
        "block=4": Recipe(given((1, 2, 1, 16), block_size=4), COMMON),
        "block=1": Recipe(given((1, 2, 3, 4), block_size=1), (f32,)),
    },
    draw=_draw_from_depth,
)


def _phase(corner: tuple[int, ...], block: Array) -> tuple[slice, ...]:
    return slice(None), *(slice(start, None, step) for start, step in zip(corner, block, strict=True))


def space_to_batch_nd(x: Array, block: Array, paddings: Array) -> Array:
    x = np.pad(x, [(0, 0), *paddings, (0, 0)])
    return np.concatenate([x[_phase(corner, block)] for corner in np.ndindex(*block)])


def batch_to_space_nd(x: Array, block: Array, crops: Array) -> Array:
    parts = np.split(x, block.prod())
    space = x.shape[1:-1] * block
    output = np.empty((len(parts[0]), *space, x.shape[-1]), x.dtype)
    for corner, part in zip(np.ndindex(*block), parts, strict=True):
        output[_phase(corner, block)] = part
    kept = (slice(before, size - after) for (before, after), size in zip(crops, space, strict=True))
    return np.asarray(output[(slice(None), *kept)])


def _draw_to_batch(d: Draw) -> tuple[Operand, ...]:
    x = d.data((3, 4))
    block, paddings = [], []
    for n, size in enumerate(x.shape[1:-1]):
        block.append(d.number(f"block {n}", 1, 3))
        before = d.number(f"before {n}", 0, 2, usually_low=0.3)
        paddings.append([before, -(size + before) % block[-1]])
    return x, d.t.indices(block), d.t.indices(paddings)


def _draw_from_batch(d: Draw) -> tuple[Operand, ...]:
    block = [d.number(f"block {n}", 1, 3) for n in range(2 - d.flag("one axis", 0.2))]
    x = d.data((len(block) + 2,), multiples=(int(np.prod(block)),))
    crops = []
    for n, size in enumerate(np.multiply(x.shape[1:-1], block).tolist()):
        before = d.number(f"before {n}", 0, min(size - 1, 2), usually_low=0.3)
        crops.append([before, d.number(f"after {n}", 0, min(size - before - 1, 2), usually_low=0.3)])
    return x, d.t.indices(block), d.t.indices(crops)


SPACE_TO_BATCH_ND = Operator(
    "SPACE_TO_BATCH_ND",
    space_to_batch_nd,
    "exact",
    dtypes=EVERY,
    cases={
        "unpadded": given((2, 4, 6, 2), [2, 3], [[0, 0], [0, 0]]),
        "padded": given((1, 5, 3, 2), [3, 2], [[1, 3], [2, 5]]),
        **only(COMMON, {
            "padded_square": given((2, 4, 4, 3), [2, 2], [[2, 0], [1, 1]]),
            "one_axis": given((1, 3, 8, 2), [1, 4], [[0, 0], [3, 1]]),
            "rank=3": given((2, 5, 3), [3], [[1, 3]]),
        }),
    },
    draw=_draw_to_batch,
)  # fmt: skip
BATCH_TO_SPACE_ND = Operator(
    "BATCH_TO_SPACE_ND",
    batch_to_space_nd,
    "exact",
    dtypes=EVERY,
    cases={
        "uncropped": given((12, 2, 3, 2), [2, 3], [[0, 0], [0, 0]]),
        "cropped": given((6, 3, 5, 2), [3, 2], [[1, 3], [2, 4]]),
        **only(COMMON, {
            "cropped_square": given((8, 3, 3, 3), [2, 2], [[2, 0], [1, 1]]),
            "one_axis": given((4, 3, 3, 2), [1, 4], [[0, 0], [3, 1]]),
            "rank=3": given((6, 3, 2), [3], [[1, 3]]),
        }),
    },
    draw=_draw_from_batch,
)  # fmt: skip
