"""CONV_2D, DEPTHWISE_CONV_2D, CONV_3D and TRANSPOSE_CONV."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe, only, without
from armnn_generator.authoring.draw import IMAGE, Draw
from armnn_generator.authoring.dtypes import COMMON, REAL, f16, f32, i8, u8
from armnn_generator.authoring.oracle import FUSED
from armnn_generator.operators.fused import IGNORED_TANH, activations
from armnn_generator.operators.layer import (
    BIAS_TYPE,
    Layer,
    activation_cases,
    draw_operands,
    operand_cases,
    weight_cases,
)
from armnn_generator.operators.windows import same_padding, windows
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array

Sizes = tuple[int, ...]


def _plus(total: Array, bias: Array | None) -> Array:
    return total if bias is None else total + bias


def conv_2d(
    x: Array, weights: Array, bias: Array | None = None, *,
    padding: str, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int,
) -> Array:  # fmt: skip
    patches = windows(
        x, weights.shape[1:3], (stride_h, stride_w), (dilation_h_factor, dilation_w_factor), padding, 0
    )
    groups = x.shape[3] // weights.shape[3]
    pairs = zip(np.split(patches, groups, 3), np.split(weights, groups), strict=True)
    return _plus(np.concatenate([np.tensordot(p, w, ((3, 4, 5), (3, 1, 2))) for p, w in pairs], 3), bias)


def depthwise_conv_2d(
    x: Array, weights: Array, bias: Array | None = None, *,
    padding: str, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int,
) -> Array:  # fmt: skip
    x = np.repeat(x, weights.shape[3] // x.shape[3], 3)
    patches = windows(
        x, weights.shape[1:3], (stride_h, stride_w), (dilation_h_factor, dilation_w_factor), padding, 0
    )
    return _plus(np.einsum("nyxcij,ijc->nyxc", patches, weights[0]), bias)


def conv_3d(
    x: Array, weights: Array, bias: Array | None = None, *,
    padding: str, stride_d: int, stride_h: int, stride_w: int,
    dilation_d_factor: int, dilation_h_factor: int, dilation_w_factor: int,
) -> Array:  # fmt: skip
    dilations = (dilation_d_factor, dilation_h_factor, dilation_w_factor)
    patches = windows(x, weights.shape[:3], (stride_d, stride_h, stride_w), dilations, padding, 0)
    return _plus(np.tensordot(patches, weights, ((4, 5, 6, 7), (3, 0, 1, 2))), bias)


def geometry(padding: str = "SAME", strides: Sizes = (1, 1), dilations: Sizes = ()) -> dict[str, Any]:
    """The options of a window, from sizes in the order of the tensor's axes."""
    axes = "dhw"[-len(strides) :]
    return {
        "padding": padding,
        **{f"stride_{axis}": stride for axis, stride in zip(axes, strides, strict=True)},
        **{f"dilation_{axis}_factor": dilation for axis, dilation in zip(axes, dilations, strict=False)},
    }


def conv(x: Sizes, window: Sizes, channels: int, *how: Any) -> Layer:
    return Layer(x, (channels, *window, x[-1]), geometry(*how))


def depthwise(x: Sizes, window: Sizes, multiplier: int, *how: Any) -> Layer:
    options = {**geometry(*how), "depth_multiplier": multiplier}
    return Layer(x, (1, *window, x[-1] * multiplier), options, channel_axis=3)


def draw_window(d: Draw, x: Sizes, *, dilated: bool = True) -> tuple[Sizes, str, Sizes, Sizes]:
    """A window over the spatial axes of `x`, and then the arguments of `geometry`."""
    padding = d.choice("padding", ("SAME", "VALID"))
    is_square = d.flag("square", 0.4)
    window, strides, dilations = [], [], []
    for axis, size in enumerate(x[1:-1]):
        name = 0 if is_square else axis
        strides.append(d.number(f"stride {name}", 1, 3, usually_low=0.4))
        dilations.append(d.number(f"dilation {name}", 1, 3, usually_low=0.7) if dilated else 1)
        widest = (size - 1) // dilations[-1] + 1 if padding == "VALID" else 5
        window.append(min(d.choice(f"window {name}", (1, 2, 3, 3, 3, 4, 5)), widest))
    return tuple(window), padding, tuple(strides), tuple(dilations if dilated else ())


def _drawn_layer(d: Draw, x: Operand, layer: Layer) -> tuple[Any, ...]:
    d.afford(math.prod(x.shape[:-1]) * math.prod(layer.weights))
    return x, *draw_operands(d, x, layer), {**layer.options, **d.activation()}


def _draw_conv(d: Draw) -> tuple[Any, ...]:
    groups = d.number("groups", 1, 3, usually_low=0.96)
    x = d.data(IMAGE, multiples=(1, 1, 1, groups))
    window, padding, strides, dilations = draw_window(d, x.shape)
    weights = (groups * d.size("outputs", last=True), *window, x.shape[-1] // groups)
    return _drawn_layer(d, x, Layer(x.shape, weights, geometry(padding, strides, dilations)))


def _draw_depthwise(d: Draw) -> tuple[Any, ...]:
    x = d.data(IMAGE)
    window, *how = draw_window(d, x.shape)
    return _drawn_layer(d, x, depthwise(x.shape, window, d.number("multiplier", 1, 3, usually_low=0.5), *how))


def _one_sign(layer: Layer) -> Build:
    """Enough results, all far from zero, for a channel's slightly wrong scale to show as a mean error."""

    def build(t: Builder) -> tuple[Any, ...]:
        channels = layer.weights[layer.channel_axis]
        like = Quantization(tuple((8 + each) / 1024 for each in range(channels)), axis=layer.channel_axis)
        x = t.input(*layer.x, span=(3, 4))
        weights = t.tensor(t.random(*layer.weights, span=(0.8, 0.99)), like=like, constant=True)
        return x, weights, t.bias(channels, x, weights), layer.options

    return build


def _planar_cases(layer: Callable[..., Layer]) -> Cases:
    """TFLite refuses an absent bias for both operators, and an omitted one for CONV_2D."""
    small = layer((1, 5, 4, 3), (3, 2), 2)
    return {
        "same": layer((2, 7, 6, 3), (3, 2), 4),
        "same_strided": layer((1, 9, 10, 2), (5, 4), 3, "SAME", (2, 3)),
        "same_dilated": layer((1, 7, 8, 2), (3, 4), 2, "SAME", (1, 1), (3, 2)),
        **only(COMMON, {
            "valid": layer((2, 6, 7, 2), (2, 3), 3, "VALID"),
            "valid_strided": layer((1, 11, 9, 2), (4, 2), 2, "VALID", (3, 2)),
            "valid_dilated": layer((1, 9, 11, 2), (3, 2), 2, "VALID", (1, 1), (2, 4)),
            "same_odd_padding": layer((1, 8, 6, 2), (3, 3), 2, "SAME", (2, 2)),
            "same_strided_dilated": layer((1, 22, 19, 1), (2, 3), 3, "SAME", (7, 6), (5, 4)),
            "same_tall": layer((1, 10, 5, 1), (4, 6), 3, "SAME", (3, 2), (2, 1)),
            "stride_beyond_window": layer((1, 8, 12, 2), (1, 2), 3, "SAME", (3, 4)),
            "window_beyond_input": layer((2, 2, 3, 2), (5, 4), 2),
            "pointwise": layer((1, 3, 4, 5), (1, 1), 3),
            "channels=15": layer((1, 3, 4, 15), (3, 3), 1),
            "channels=17": layer((1, 4, 3, 17), (3, 3), 1),
            "one_row": layer((2, 1, 17, 2), (1, 5), 2, "SAME", (1, 2)),
        }),
        **without("no_bias", operand_cases(small)),
        **weight_cases(small),
        **activation_cases(small),
        "outputs=40": Recipe(layer((1, 2, 3, 2), (2, 2), 40), (i8,)),
        "one_sign": Recipe(_one_sign(layer((1, 9, 9, 2), (2, 2), 4, "VALID")), (i8,)),
        "hybrid": Recipe(replace(small, stored_as=i8, hybrid="asymmetric"), (f32,)),
    }  # fmt: skip


_BATCHED = replace(conv((2, 5, 4, 3), (3, 2), 2), per_channel=False)

CONV_2D = Operator(
    "CONV_2D",
    conv_2d,
    "accumulating",
    dtypes=REAL,
    cases={
        **_planar_cases(conv),
        "outputs=17": Recipe(conv((1, 4, 3, 2), (3, 3), 17), COMMON),
        "grouped-wide": Recipe(Layer((1, 6, 2, 36), (4, 3, 1, 18), geometry()), (f32,)),
        "hybrid_per_tensor": Recipe(replace(_BATCHED, stored_as=i8, hybrid="symmetric"), (f32,)),
        **only(COMMON, {
            "grouped-2": Layer((1, 5, 4, 4), (6, 3, 2, 2), geometry()),
            "grouped-3": Layer((2, 4, 5, 6), (3, 2, 3, 2), geometry("VALID")),
        }),
    },
    wrong_reference=IGNORED_TANH,
    inert=BIAS_TYPE,
    draw=_draw_conv,
)  # fmt: skip

DEPTHWISE_CONV_2D = Operator(
    "DEPTHWISE_CONV_2D",
    depthwise_conv_2d,
    "accumulating",
    dtypes=REAL,
    cases={
        **_planar_cases(depthwise),
        "no_bias": replace(depthwise((1, 5, 4, 3), (3, 2), 1), bias="omitted"),
    },
    wrong_reference=IGNORED_TANH,
    inert={"depth_multiplier": "It repeats the ratio of the weights' channels to the input's."},
    draw=_draw_depthwise,
)


def _volume(x: Sizes, window: Sizes, padding: str = "SAME", strides: Sizes = (1, 1, 1), *how: Sizes) -> Layer:
    return Layer(x, (*window, x[-1], 3), geometry(padding, strides, *how), channel_axis=4)


def _draw_volume(d: Draw) -> tuple[Any, ...]:
    x = d.data(ranks=(5,))
    window, padding, strides, dilations = draw_window(d, x.shape)
    # TFLite 2.14's own kernel gives garbage for a dilated window of one element.
    dilations = dilations if max(window) > 1 else ()
    return _drawn_layer(d, x, _volume(x.shape, window, padding, strides, dilations))


_SMALL_VOLUME = _volume((1, 3, 4, 5, 2), (2, 3, 2))

CONV_3D = Operator(
    "CONV_3D",
    conv_3d,
    "accumulating",
    dtypes=(f32,),
    cases={
        "same": _volume((2, 3, 4, 5, 2), (2, 3, 5)),
        "valid": _volume((1, 5, 6, 7, 2), (4, 3, 2), "VALID"),
        "same_strided": _volume((1, 7, 8, 9, 1), (5, 7, 6), "SAME", (2, 3, 4)),
        "same_strided_reversed": _volume((1, 9, 10, 6, 1), (6, 5, 3), "SAME", (4, 3, 2)),
        "same_dilated": _volume((1, 5, 6, 7, 1), (3, 2, 4), "SAME", (1, 1, 1), (2, 4, 3)),
        "same_strided_dilated": _volume((1, 8, 7, 9, 1), (2, 4, 3), "SAME", (3, 2, 4), (4, 3, 2)),
        "valid_strided": _volume((1, 7, 8, 9, 1), (3, 2, 1), "VALID", (2, 3, 4)),
        "valid_dilated": _volume((1, 6, 7, 8, 1), (2, 3, 2), "VALID", (1, 1, 1), (3, 2, 4)),
        "two_operands": replace(_SMALL_VOLUME, bias="omitted"),
        "float16_weights": Recipe(replace(_SMALL_VOLUME, stored_as=f16), tolerance="accumulating"),
        **operand_cases(_SMALL_VOLUME, (f32,)),
        **activation_cases(_SMALL_VOLUME, (f32,)),
    },
    wrong_reference=IGNORED_TANH,
    draw=_draw_volume,
)


def transpose_conv(
    shape: Array,
    weights: Array,
    x: Array,
    bias: Array | None = None,
    *,
    padding: str,
    stride_h: int,
    stride_w: int,
) -> Array:
    batch, rows, columns, _ = x.shape
    channels, window_h, window_w, _ = weights.shape
    height, width = shape[1:3]
    canvas = np.zeros(
        (batch, rows * stride_h + window_h + height, columns * stride_w + window_w + width, channels)
    )
    for i, j in np.ndindex(window_h, window_w):
        canvas[:, i::stride_h, j::stride_w][:, :rows, :columns] += x @ weights[:, i, j].T
    top = same_padding(height, window_h, stride_h)[0] if padding == "SAME" else 0
    left = same_padding(width, window_w, stride_w)[0] if padding == "SAME" else 0
    return _plus(canvas[:, top : top + height, left : left + width], bias)


def _upsample(
    x: Sizes, window: Sizes, size: Sequence[int], *how: Any, constant_shape: bool = True, **changes: Any
) -> Build:
    layer = replace(conv(x, window, 3, *how), **{"bias": "omitted", **changes})

    def build(t: Builder) -> tuple[Any, ...]:
        data, weights, *rest = layer(t)
        return t.indices([x[0], *size, 3], constant=constant_shape), weights, data, *rest

    return build


def _draw_upsample(d: Draw) -> tuple[Any, ...]:
    x = d.data(IMAGE)
    window, padding, strides, _ = draw_window(d, x.shape, dilated=False)
    layer = conv(x.shape, window, d.size("outputs", last=True), padding, strides)
    d.afford(math.prod(x.shape[:-1]) * math.prod(layer.weights))
    size = []
    for axis, (old, reach, stride) in enumerate(zip(x.shape[1:3], window, strides, strict=True)):
        # Several sizes lead back to the input's under the forward convolution.
        odd = d.number(f"odd size {axis}", 0, stride - 1, usually_low=0.8)
        size.append(old * stride - odd if padding == "SAME" else (old - 1) * stride + reach + odd)
    weights, *bias = draw_operands(d, x, layer, ("omitted", "constant"))
    return d.t.indices([x.shape[0], *size, layer.weights[0]]), weights, x, *bias, layer.options


_DOUBLING = ((1, 3, 4, 2), (3, 4), (6, 8), "SAME", (2, 2))

TRANSPOSE_CONV = Operator(
    "TRANSPOSE_CONV",
    transpose_conv,
    "accumulating",
    dtypes=REAL,
    cases={
        "same_strided": _upsample((2, 3, 4, 2), (5, 4), (6, 12), "SAME", (2, 3)),
        "valid_strided": _upsample((1, 4, 3, 2), (2, 4), (11, 8), "VALID", (3, 2)),
        **only(COMMON, {
            "same": _upsample((1, 4, 5, 3), (3, 6), (4, 5)),
            "valid": _upsample((2, 3, 4, 2), (3, 2), (5, 5), "VALID"),
            "same_odd_output": _upsample((1, 3, 4, 2), (4, 7), (7, 7), "SAME", (3, 2)),
            "same_square": _upsample((1, 2, 2, 2), (3, 4), (4, 4), "SAME", (2, 3)),
            "same_doubling": _upsample(*_DOUBLING),
            "stride_beyond_window": _upsample((1, 3, 4, 2), (2, 2), (9, 8), "SAME", (3, 2)),
            "output_padding": _upsample((1, 3, 4, 2), (3, 3), (8, 10), "VALID", (2, 2)),
            "bias": _upsample(*_DOUBLING, bias="constant"),
            "runtime_weights": _upsample(*_DOUBLING, constant_weights=False),
        }),
        "per_tensor": Recipe(_upsample(*_DOUBLING, per_channel=False), (i8,)),
        "saturating": Recipe(_upsample(*_DOUBLING, saturating=True, spread=1), (i8, u8)),
        "runtime_shape": Recipe(_upsample(*_DOUBLING, constant_shape=False), (f32,)),
        "float16_weights": Recipe(_upsample(*_DOUBLING, stored_as=f16), (f32,), tolerance="accumulating"),
        "hybrid": Recipe(_upsample(*_DOUBLING, stored_as=i8, hybrid="asymmetric"), (f32,)),
        **activations(
            lambda name, spread: _upsample(
                *_DOUBLING, spread=2 * spread, options={**geometry("SAME", (2, 2)), FUSED: name}
            ),
            (f32,),
        ),
    },
    wrong_reference=IGNORED_TANH,
    inert=BIAS_TYPE,
    draw=_draw_upsample,
)  # fmt: skip
