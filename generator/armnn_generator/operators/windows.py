"""The sliding windows that convolutions and pools have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armnn_golden.case import Array


def same_padding(size: int, reach: int, stride: int) -> tuple[int, int]:
    """What SAME adds before and after an axis; an odd element goes after."""
    total = max((-(-size // stride) - 1) * stride + reach - size, 0)
    return total // 2, total - total // 2


def windows(
    x: Array,
    sizes: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: str,
    fill: float,
) -> Array:
    """From (batch, *space, channel) to (batch, *output space, channel, *window)."""
    reaches = [(size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True)]
    if padding == "SAME":
        pads = map(same_padding, x.shape[1:-1], reaches, strides)
        x = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    view = sliding_window_view(x, reaches, tuple(range(1, x.ndim - 1)))
    return np.asarray(view[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations))])
