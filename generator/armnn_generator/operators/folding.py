"""Padding before a convolution or a pool, which Arm NN's optimizer folds into that layer."""

from typing import Any

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe
from armnn_generator.authoring.dtypes import f32, i8, u8
from armnn_generator.operators.links import BORDER, IMAGE, Link, conv_of, depthwise_of, pooling
from armnn_generator.operators.padding import MIRROR_PAD, PAD, PADV2
from armnn_generator.operators.pooling import AVERAGE_POOL_2D, L2_POOL_2D, MAX_POOL_2D
from armnn_generator.tflite.model import Quantization

_AFTER_PADDING: dict[str, Link] = {
    "conv": lambda t, x: conv_of(t, x, padding="VALID"),
    "conv_same": conv_of,
    "depthwise": lambda t, x: depthwise_of(t, x, padding="VALID"),
    "average_pool": pooling(AVERAGE_POOL_2D),
    "average_pool_same": pooling(AVERAGE_POOL_2D, "SAME"),
    "max_pool": pooling(MAX_POOL_2D),
}


def _padded(then: Link, operator: Operator = PAD, border: list[list[int]] = BORDER, **options: Any) -> Build:
    def build(t: Builder) -> Operand:
        # Mostly negative, so that a maximum shows whether the padding took part.
        x = t.input(*IMAGE, span=(-5, 1))
        value = [t.tensor(-1.5, like=x, constant=True)] if operator is PADV2 else []
        return then(t, t.apply(operator, x, t.indices(border), *value, **options))

    return build


def _mirrored(then: Link) -> Build:
    """MIRROR_PAD has no padding value, and the 0 that stands in for one looks neutral at zero point 0."""

    def build(t: Builder) -> Operand:
        x = t.input(*IMAGE, span=(-5, 1), like=Quantization((0.04,), (0,)))
        return then(t, t.apply(MIRROR_PAD, x, t.indices(BORDER), mode="SYMMETRIC"))

    return build


FOLDED_PADDING: Cases = {
    **{f"pad+{name}": _padded(then) for name, then in _AFTER_PADDING.items()},
    **{
        f"padv2+{name}": _padded(_AFTER_PADDING[name], PADV2) for name in ("conv", "average_pool", "max_pool")
    },
    "pad+l2_pool": Recipe(_padded(pooling(L2_POOL_2D)), (f32,)),
    "mirror_pad+conv": _padded(_AFTER_PADDING["conv"], MIRROR_PAD, mode="REFLECT"),
    **{
        f"mirror_pad+{name}": _padded(_AFTER_PADDING[name], MIRROR_PAD, mode="REFLECT")
        for name in ("depthwise", "average_pool", "max_pool")
    },
    **{
        f"mirror_pad_zero_point=0+{name}": Recipe(_mirrored(_AFTER_PADDING[name]), (i8,))
        for name in ("conv", "depthwise", "average_pool", "max_pool")
    },
    # In uint8 that 0 is the lowest value, which is neutral for a maximum.
    "mirror_pad_unsigned+max_pool": Recipe(_padded(pooling(MAX_POOL_2D), MIRROR_PAD, mode="REFLECT"), (u8,)),
    "pad+pointwise_conv": _padded(lambda t, x: conv_of(t, x, (1, 1))),
    "pad_channels+conv": _padded(_AFTER_PADDING["conv"], border=[[0, 0], [1, 0], [0, 1], [1, 2]]),
    "pad_batch+depthwise": _padded(_AFTER_PADDING["depthwise"], border=[[1, 0], [1, 0], [0, 1], [0, 0]]),
}
