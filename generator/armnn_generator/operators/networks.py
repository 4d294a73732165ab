"""Single layers of real networks, which reach the Compute Library's hand-tuned kernels.

The library chooses a kernel by a layer's shape, type and zero points. Each layer here keeps its network's
window, stride and activation, with pixels and channels cut as far as that choice allows. After changing one,
`scripts/kernels` shows whether a kernel was lost.
"""

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Graphs, Operator, only
from armnn_generator.authoring.dtypes import COMMON, f32, i8, u8
from armnn_generator.operators.convolution import CONV_2D, DEPTHWISE_CONV_2D, conv, depthwise
from armnn_generator.operators.layer import Layer
from armnn_generator.operators.matrix import BATCH_MATMUL, FULLY_CONNECTED, dense
from armnn_generator.operators.pooling import AVERAGE_POOL_2D, MAX_POOL_2D, pool_options
from armnn_generator.tflite.model import Quantization

_RECTIFIED = (0, 6)


def _rectified(t: Builder) -> Quantization | None:
    """As a converter quantizes the result of RELU6: the zero point is the type's lowest value."""
    return Quantization((6 / 255,), (int(np.iinfo(t.dtype.name).min),)) if t.dtype.quantized else None


def _weighted(operator: Operator, layer: Layer, activation: str) -> Build:
    """A layer with an activation also reads the result of one."""

    def build(t: Builder) -> Operand:
        if activation == "NONE":
            x = t.input(*layer.x)
            return t.apply(operator, x, *layer.operands(t, x), **layer.options)
        x = t.input(*layer.x, span=_RECTIFIED, like=_rectified(t))
        options = {**layer.options, "fused_activation_function": activation}
        return t.apply(operator, x, *layer.operands(t, x), like=_rectified(t), **options)

    return build


def _conv(
    size: int,
    inputs: int,
    outputs: int,
    window: tuple[int, int] = (1, 1),
    stride: int = 1,
    then: str = "NONE",
) -> Build:
    layer = conv((1, size, size, inputs), window, outputs, "SAME", (stride, stride))
    return _weighted(CONV_2D, layer, then)


def _depthwise(
    size: int, channels: int, window: int, stride: int = 1, multiplier: int = 1, then: str = "NONE"
) -> Build:
    layer = depthwise((1, size, size, channels), (window, window), multiplier, "SAME", (stride, stride))
    return _weighted(DEPTHWISE_CONV_2D, layer, then)


def _pool(operator: Operator, size: int, window: int, stride: int, padding: str = "SAME") -> Build:
    options = pool_options((window, window), padding, (stride, stride))
    # The 8-bit kernels take 64 channels at a time, then 16, then what is left.
    return lambda t: t.apply(operator, t.input(1, size, size, 88), **options)


def _dense(tokens: int, inputs: int, outputs: int) -> Build:
    return _weighted(FULLY_CONNECTED, dense((tokens, inputs), outputs), "NONE")


def _heads(x: tuple[int, int], y: tuple[int, int], **options: bool) -> Build:
    return lambda t: t.apply(BATCH_MATMUL, t.input(1, 2, *x), t.input(1, 2, *y), **options)


# 24 channels are one full vector of 8-bit values and a part of the next.
_MOBILENET: Cases = {
    "stem": _conv(9, 3, 8, (3, 3), 2, then="RELU6"),
    "depthwise": _depthwise(7, 24, 3, then="RELU6"),
    "depthwise_strided": _depthwise(8, 24, 3, 2, then="RELU6"),
    # In float32 the size chooses tiles of 2, 3 or 4 pixels, and inner tiles have a kernel of their own.
    **only((f32,), {f"depthwise_size={size}": _depthwise(size, 10, 3, then="RELU6") for size in (9, 12, 14)}),
    "pointwise_depth=8": _conv(5, 8, 16, then="RELU6"),
    "pointwise_depth=16": _conv(5, 16, 32, then="RELU6"),
    "pointwise_depth=64": _conv(8, 64, 36, then="RELU6"),
    "pointwise_depth=128": _conv(3, 128, 32, then="RELU6"),
    "projection": _conv(5, 96, 24),
    "logits": _conv(1, 1024, 21),
}
_RESNET: Cases = {
    "stem": _conv(11, 3, 16, (7, 7), 2),
    "max_pool": _pool(MAX_POOL_2D, 5, 3, 2),
    "conv": _conv(7, 16, 16, (3, 3), then="RELU"),
    "conv_last_stage": _conv(3, 32, 32, (3, 3), then="RELU"),
    "conv_strided": _conv(8, 16, 32, (3, 3), 2, then="RELU"),
    "shortcut": _conv(7, 32, 64, stride=2),
    # The interleaved kernels want deep sums, and eight rows of pixels for each thread.
    "bottleneck": _conv(8, 1024, 24, then="RELU"),
    "global_pool": _pool(AVERAGE_POOL_2D, 7, 7, 1, "VALID"),
    "logits": _dense(1, 512, 10),
}
# Its swish is an operator of its own, and goes below 0. The Lite variant has RELU6 instead.
_EFFICIENTNET: Cases = {
    "expansion": _conv(3, 24, 144),
    "depthwise": _depthwise(5, 24, 3),
    "depthwise_strided": _depthwise(7, 24, 3, 2),
    "depthwise_5x5": _depthwise(7, 24, 5),
    "depthwise_5x5_strided": _depthwise(7, 24, 5, 2),
    "lite_depthwise_5x5": _depthwise(7, 24, 5, then="RELU6"),
    "squeeze": _conv(1, 240, 10),
    "excite": _conv(1, 10, 240),
}
_YOLO: Cases = {
    "stem": _conv(10, 3, 16, (6, 6), 2),
    "max_pool": _pool(MAX_POOL_2D, 4, 2, 2),
    "max_pool_unstrided": _pool(MAX_POOL_2D, 5, 2, 1),
    "pyramid_pool": _pool(MAX_POOL_2D, 5, 5, 1),
    "head": _conv(3, 64, 75),
}
_TRANSFORMER: Cases = {
    "query": _dense(17, 48, 48),
    "contraction": _dense(16, 192, 48),
    # TFLite has no BATCH_MATMUL in uint8.
    **only(COMMON, {"scores": _heads((17, 32), (17, 32), adj_y=True), "context": _heads((17, 17), (17, 32))}),
}
# Windows and depth multipliers that those five lack. Only float32 has kernels of its own for them.
_INCEPTION: Cases = only((f32,), {
    **{
        f"conv_{rows}x{columns}": _conv(7, 16, 12, (rows, columns), then="RELU")
        for rows, columns in ((1, 3), (3, 1), (1, 5), (1, 7), (7, 1), (5, 5))
    },
    "average_pool": _pool(AVERAGE_POOL_2D, 5, 3, 1),
    "separable_stem_3x3": _depthwise(9, 3, 3, 2, multiplier=8),
    "separable_stem_5x5": _depthwise(7, 3, 5, multiplier=8),
    "separable_stem_7x7": _depthwise(9, 3, 7, 2, multiplier=8),
})  # fmt: skip

_NETWORKS = {
    "mobilenet": _MOBILENET,
    "resnet": _RESNET,
    "efficientnet": _EFFICIENTNET,
    "yolo": _YOLO,
    "transformer": _TRANSFORMER,
    "inception": _INCEPTION,
}

NETWORKS = Graphs(
    "networks",
    dtypes=(f32, u8, i8),
    cases={f"{network}_{name}": case for network, cases in _NETWORKS.items() for name, case in cases.items()},
)
