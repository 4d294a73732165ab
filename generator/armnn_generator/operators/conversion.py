"""Operators that change the type of a tensor and keep its values."""

from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Span
from armnn_generator.authoring.declaration import Build, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw
from armnn_generator.authoring.dtypes import QUANTIZED, DType, boolean, f16, f32, i8, i16, i32, i64, u8
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of


def same(x: Array) -> Array:
    return x


def _cast(to: DType, span: Span = (0, 120), shape: tuple[int, ...] = (3, 17), grid: float = 1) -> Build:
    return lambda t: (t.input(*shape, span=None if t.dtype == boolean else span, grid=grid), {"dtype": to})


_INT8, _UINT8, _INT16 = DType("int8"), DType("uint8"), DType("int16")
_CASTS = (f32, i32, _INT8, _UINT8, _INT16, boolean)
_TYPES_DECIDE = "The tensors' own types decide; the converter leaves it unset."


def _draw_cast(d: Draw) -> tuple[Any, ...]:
    # C++ leaves the cast of a float undefined unless the new type holds it.
    to = d.choice("to", (f32, i32, _INT8, _INT16, boolean, _UINT8, f16), usually_first=0.3)
    domain = (0, 120) if to == _UINT8 else (-120, 120)
    return d.data(dtypes=[each for each in _CASTS if each != to], domain=domain), {"dtype": to}


CAST = Operator(
    "CAST",
    same,
    "exact",
    dtypes=_CASTS,
    cases={
        **{
            f"to_{to.name}": Recipe(_cast(to), tuple(each for each in _CASTS if each != to))
            for to in _CASTS
            if to != boolean
        },
        "to_bool": Recipe(_cast(boolean, (0, 3)), _CASTS[:-1]),
        **{
            f"fraction_to_{to.name}": Recipe(_cast(to, (-99, 99), grid=0), (f32,))
            for to in (i32, _INT8, _INT16)
        },
        "fraction_to_bool": Recipe(_cast(boolean, (-1, 1), grid=0.5), (f32,)),
        "negative_to_float32": Recipe(_cast(f32, (-120, 120)), (i32, _INT8, _INT16, f16, i64)),
        "negative_to_int32": Recipe(_cast(i32, (-120, 120)), (f32, _INT8, _INT16)),
        "high_to_float32": Recipe(_cast(f32, (100, 255)), (_UINT8,)),
        "to_float16": Recipe(_cast(f16, (-9, 9), grid=0), (f32,)),
        "to_int64": Recipe(_cast(i64, (-120, 120)), (i32,)),
        "saturating_to_int32": Recipe(lambda t: (t.tensor([3e9, -3e9, 7.9, -7.9]), {"dtype": i32}), (f32,)),
        "saturating_to_int8": Recipe(_cast(_INT8, (-200, 200)), (f32,)),
        "wrapping_to_int8": Recipe(_cast(_INT8, (-400, 400)), (i32,)),
        "large_to_float32": Recipe(lambda t: (beyond_float(t, 3, 4), {"dtype": f32}), (i32,)),
        **only((i32,), {
            "scalar": _cast(f32, shape=()),
            "rank=1": _cast(f32, shape=(15,)),
            "rank=5": _cast(f32, shape=(2, 1, 3, 2, 3)),
        }),
    },
    wrong_reference={"saturating_*": summary_of("reference-cast-range")},
    inert={"in_data_type": _TYPES_DECIDE, "out_data_type": _TYPES_DECIDE},
    draw=_draw_cast,
)  # fmt: skip


def _dequantize(*shape: int, span: Span | None = None) -> Build:
    return lambda t: (t.input(*shape, span=span), {"dtype": f32})


DEQUANTIZE = Operator(
    "DEQUANTIZE",
    same,
    "elementwise",
    dtypes=(*QUANTIZED, f16),
    cases={
        "rank=4": _dequantize(2, 5, 4, 7),
        "constant": lambda t: (t.input(3, 15, constant=True), {"dtype": f32}),
        **only((i8,), {
            "scalar": _dequantize(),
            "rank=1": _dequantize(17),
            "rank=5": _dequantize(2, 1, 3, 2, 3),
            "large_scale": _dequantize(3, 15, span=(-4e4, 9e4)),
            "every_value": lambda t: (
                t.tensor(np.arange(-135, 121) / 8, like=Quantization((1 / 8,), (7,))), {"dtype": f32}
            ),
            "per_channel_axis=0": lambda t: (t.weights(4, 3, 5, axis=0, constant=False), {"dtype": f32}),
            "per_channel_axis=2": lambda t: (t.weights(4, 3, 5, axis=2, constant=False), {"dtype": f32}),
            "per_channel_cube": lambda t: (t.weights(3, 3, 3, axis=1, constant=False), {"dtype": f32}),
        }),
    },
    draw=lambda d: (d.data(), {"dtype": f32}),
)  # fmt: skip


def _quantize(source: DType, *shape: int) -> Build:
    return lambda t: (t.input(*shape, dtype=source),)


def _ties(t: Builder) -> tuple[Any, ...]:
    like = Quantization((0.25,), ({i8: -5, u8: 121, i16: 0}[t.dtype],))
    return t.tensor(np.arange(-12, 13) / 8, f32), {"like": like}


def _draw_quantize(d: Draw) -> tuple[Any, ...]:
    x = d.data(dtypes=(f32, *QUANTIZED))
    return x, {"dtype": d.choice("to", (i8, i16) if d.t.dtype == i16 else QUANTIZED, usually_first=0.3)}


QUANTIZE = Operator(
    "QUANTIZE",
    same,
    "elementwise",
    dtypes=QUANTIZED,
    cases={
        "from_float32": _quantize(f32, 2, 5, 4, 7),
        "from_int8": _quantize(i8, 2, 5, 4, 7),
        "from_uint8": _quantize(u8, 2, 5, 4, 7),
        "from_int16": Recipe(_quantize(i16, 2, 5, 4, 7), (i8, i16)),
        "saturating": lambda t: (t.input(4, 17, dtype=f32), {"like": t.fit((-2, 2))}),
        "ties": Recipe(_ties, tolerance="exact"),
        **only((i8,), {
            "scalar": _quantize(f32),
            "rank=1": _quantize(f32, 17),
            "rank=5": _quantize(f32, 2, 1, 3, 2, 3),
            "small_scale": lambda t: (t.input(3, 15, span=(-4e-7, 9e-7), dtype=f32),),
            "per_channel": lambda t: (
                t.input(4, 3, 5, dtype=f32), {"like": Quantization((0.04, 0.07, 0.11), axis=1)}
            ),
        }),
    },
    draw=_draw_quantize,
)  # fmt: skip
