"""Pools of two and of three dimensions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Span
from armnn_generator.authoring.declaration import Build, Cases, Operator, only
from armnn_generator.authoring.draw import IMAGE, Draw
from armnn_generator.authoring.dtypes import COMMON, REAL, DType, f32, i8, u8
from armnn_generator.operators.convolution import Sizes, draw_window, geometry
from armnn_generator.operators.fused import IGNORED_TANH, activations
from armnn_generator.operators.windows import windows
from armnn_golden.case import Array, ToleranceClass


def _oracle(reduce: Callable[..., Array]) -> Callable[..., Array]:
    def pool(
        x: Array, *, padding: str, stride_h: int, stride_w: int, filter_height: int, filter_width: int
    ) -> Array:
        # Padding is NaN, which the reductions leave out.
        patches = windows(x, (filter_height, filter_width), (stride_h, stride_w), (1, 1), padding, np.nan)
        return reduce(patches, axis=(4, 5))

    return pool


def pool_options(window: Sizes, *how: Any) -> dict[str, Any]:
    return {**geometry(*how), "filter_height": window[0], "filter_width": window[1]}


def _pool(x: Sizes, window: Sizes, *how: Any, span: Span | None = None, **options: str) -> Build:
    return lambda t: (t.input(*x, span=span), {**pool_options(window, *how), **options})


def _cases(usual: tuple[DType, ...]) -> Cases:
    return {
        "same": _pool((2, 7, 6, 4), (3, 5)),
        "same_strided": _pool((1, 9, 10, 3), (5, 4), "SAME", (2, 3)),
        "valid_strided": _pool((1, 11, 9, 3), (4, 5), "VALID", (3, 2)),
        **only(usual, {
            "valid": _pool((2, 5, 6, 2), (2, 3), "VALID"),
            "same_odd_padding": _pool((1, 8, 6, 3), (3, 3), "SAME", (2, 2)),
            "same_tall": _pool((1, 10, 5, 3), (4, 6), "SAME", (3, 2)),
            "same_negative": _pool((1, 5, 4, 3), (3, 2), span=(-6, -1)),
            "stride_beyond_window": _pool((1, 8, 12, 2), (1, 2), "SAME", (3, 4)),
            "window_beyond_input": _pool((2, 3, 2, 5), (4, 5)),
            "global": _pool((2, 5, 3, 17), (5, 3), "VALID"),
            "channels=15": _pool((1, 4, 6, 15), (2, 2), "VALID", (2, 2)),
        }),
    }  # fmt: skip


def _activated(name: str, spread: float) -> Build:
    return _pool(
        (1, 6, 7, 3), (1, 2), "VALID", span=(-2.2 * spread, 2.2 * spread), fused_activation_function=name
    )


def _draw(d: Draw) -> tuple[Any, ...]:
    x = d.data(IMAGE)
    how = (x.shape[1:3], "VALID") if d.flag("global", 0.1) else draw_window(d, x.shape, dilated=False)
    return x, {**pool_options(*how), **d.activation()}


AVERAGE_POOL_2D = Operator(
    "AVERAGE_POOL_2D",
    _oracle(np.nanmean),
    "accumulating",
    scaling="input",
    table="Pool2D",
    dtypes=REAL,
    cases={**_cases(COMMON), **activations(_activated, (f32, i8, u8))},
    wrong_reference=IGNORED_TANH,
    draw=_draw,
)
MAX_POOL_2D = Operator(
    "MAX_POOL_2D",
    _oracle(np.nanmax),
    "exact",
    table="Pool2D",
    dtypes=REAL,
    cases={
        **_cases(COMMON),
        **{name: replace(case, tolerance="elementwise") for name, case in activations(_activated).items()},
    },
    wrong_reference=IGNORED_TANH,
    draw=_draw,
)
L2_POOL_2D = Operator(
    "L2_POOL_2D",
    _oracle(lambda patches, axis: np.sqrt(np.nanmean(patches**2, axis))),
    "accumulating",
    table="Pool2D",
    dtypes=(f32,),
    cases={
        **_cases((f32,)),
        **{
            name: replace(case, weak="A norm is never negative, so only an upper clamp can be reached.")
            for name, case in activations(_activated, (f32,)).items()
        },
    },
    wrong_reference=IGNORED_TANH,
    draw=_draw,
)


def _pool_3d(name: str, reduce: Callable[..., Array], tolerance: ToleranceClass) -> Operator:
    """TensorFlow's converter writes these as custom operators, which the delegate takes."""

    def oracle(x: Array, *, ksize: Sizes, strides: Sizes, padding: str) -> Array:
        return reduce(windows(x, ksize[1:4], strides[1:4], (1, 1, 1), padding, np.nan), axis=(5, 6, 7))

    def case(x: Sizes, window: Sizes, padding: str, strides: Sizes = (1, 1, 1)) -> Build:
        options = {"ksize": (1, *window, 1), "strides": (1, *strides, 1), "padding": padding}
        return lambda t: (t.input(*x), options)

    return Operator(
        name,
        oracle,
        tolerance,
        scaling="input",
        table=name,
        suite=f"{name.removesuffix('Pool3D').lower()}_pool_3d",
        dtypes=(f32, i8),
        cases={
            "valid": case((2, 4, 5, 6, 2), (2, 3, 4), "VALID"),
            "valid_strided": case((1, 7, 8, 9, 3), (3, 2, 4), "VALID", (1, 3, 2)),
            "same": case((1, 4, 5, 6, 3), (3, 4, 2), "SAME"),
            "same_strided": case((2, 7, 6, 8, 2), (4, 2, 3), "SAME", (3, 1, 2)),
            "global": case((2, 2, 3, 4, 17), (2, 3, 4), "VALID"),
        },
        wrong_reference={"*": "TFLite's interpreters have no kernel for this custom operator."},
        uncovered={"data_format": "TFLite and Arm NN have only NDHWC."},
    )


AVERAGE_POOL_3D = _pool_3d("AveragePool3D", np.nanmean, "accumulating")
MAX_POOL_3D = _pool_3d("MaxPool3D", np.nanmax, "exact")
