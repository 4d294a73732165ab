"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR."""

from typing import Any

import numpy as np

from armnn_generator.authoring.declaration import Build, Operator, Recipe, only
from armnn_generator.authoring.draw import IMAGE, Draw
from armnn_generator.authoring.dtypes import COMMON, EVERY, REAL, f32
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of


def _sources(old: int, new: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    """Where each new pixel lies among the old. In float32, whose rounding decides ties in every runtime."""
    inset = int(align_corners and new > 1)
    scale = np.float32(old - inset) / np.float32(new - inset)
    return np.asarray((np.arange(new, dtype=np.float32) + np.float32(half_pixel_centers / 2)) * scale, float)


def resize_bilinear(x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    for axis, new in enumerate(size.tolist(), 1):
        old = x.shape[axis]
        at = np.clip(
            _sources(old, new, align_corners, half_pixel_centers) - half_pixel_centers / 2, 0, old - 1
        )
        shares = np.maximum(1 - np.abs(at[:, None] - np.arange(old)), 0)
        x = np.moveaxis(np.tensordot(shares, x, (1, axis)), 0, axis)
    return x


def resize_nearest_neighbor(x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    for axis, new in enumerate(size.tolist(), 1):
        at = np.floor(_sources(x.shape[axis], new, align_corners, half_pixel_centers) + align_corners / 2)
        x = np.take(x, at.astype(int), axis, mode="clip")
    return x


def _resize(x: tuple[int, ...], size: tuple[int, int], constant: bool = True, **flags: bool) -> Build:
    return lambda t: (t.input(*x), t.indices(size, constant=constant), flags)


_FLAGS = {"plain": {}, "align_corners": {"align_corners": True}, "half_pixel": {"half_pixel_centers": True}}
_CASES = {
    **{f"{name}_up": _resize((2, 3, 4, 3), (8, 11), **flags) for name, flags in _FLAGS.items()},
    **only(
        COMMON, {f"{name}_down": _resize((1, 8, 11, 2), (3, 4), **flags) for name, flags in _FLAGS.items()}
    ),
    **only(
        COMMON, {f"{name}_double": _resize((1, 2, 3, 5), (4, 6), **flags) for name, flags in _FLAGS.items()}
    ),
    **only(
        (f32,),
        {f"{name}_to_one_row": _resize((1, 5, 4, 3), (1, 6), **flags) for name, flags in _FLAGS.items()},
    ),
    "from_one_pixel": Recipe(_resize((1, 1, 1, 17), (2, 3)), (f32,)),
    "same_size": Recipe(_resize((1, 3, 4, 2), (3, 4)), (f32,)),
    "runtime_size": Recipe(_resize((1, 3, 4, 2), (5, 7), constant=False), (f32,)),
}


def _draw(d: Draw) -> tuple[Any, ...]:
    x = d.data(IMAGE)
    size = (
        [2 * old for old in x.shape[1:3]] if d.flag("doubled", 0.3) else [d.size("height"), d.size("width")]
    )
    return x, d.t.indices(size), d.choice("flags", list(_FLAGS.values()))


RESIZE_BILINEAR = Operator(
    "RESIZE_BILINEAR",
    resize_bilinear,
    "accumulating",
    scaling="input",
    dtypes=REAL,
    cases=_CASES,
    wrong_reference={"*-int16": summary_of("reference-bilinear-int16")},
    draw=_draw,
)
RESIZE_NEAREST_NEIGHBOR = Operator(
    "RESIZE_NEAREST_NEIGHBOR",
    resize_nearest_neighbor,
    "exact",
    dtypes=EVERY,
    cases={
        **_CASES,
        # TFLite refuses the two flags together for RESIZE_BILINEAR only.
        "both_flags": Recipe(
            _resize((1, 3, 4, 2), (8, 11), align_corners=True, half_pixel_centers=True), (f32,)
        ),
        "long": Recipe(_resize((1, 2, 3, 1), (2, 301)), (f32,)),
    },
    draw=_draw,
)
