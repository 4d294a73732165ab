"""Exact ties: a result half-way between two steps is right when rounded either way."""

from collections.abc import Sequence

import numpy as np

from armnn_generator.tflite.model import Tensor
from armnn_golden.case import Array
from armnn_golden.own_limit import OwnLimit

# Scales are float32, so a tie is exact only to within this much of a step, and this share of its value.
_SLACK, _RELATIVE_SLACK = 1e-3, 2.0**-22
# A smaller share of ties cannot move the mean error, and is not worth an array.
_FEWEST = 0.02


def tie_limits(
    tensors: Sequence[Tensor], unrounded: Sequence[Array], goldens: Sequence[Array]
) -> tuple[OwnLimit | None, ...]:
    """For a case's outputs, given their real values; empty if none of them has ties."""
    limits = tuple(map(_ties, tensors, unrounded, goldens))
    return limits if any(limits) else ()


def ties_around(
    goldens: Sequence[Array], earlier: Sequence[Array], limits: Sequence[OwnLimit | None]
) -> tuple[OwnLimit | None, ...]:
    """The limits that `tie_limits` gave for the `earlier` goldens, for others that may round differently."""

    def moved(own: OwnLimit | None, golden: Array, before: Array) -> OwnLimit | None:
        if own is None or own.alternatives is None:
            return None
        (other,) = own.alternatives
        partner = np.select([golden == before, golden == other], [other, before], golden)
        return OwnLimit(alternatives=partner[None])

    return tuple(map(moved, limits, goldens, earlier))


def _ties(tensor: Tensor, real: Array, golden: Array) -> OwnLimit | None:
    if not tensor.quantization or not golden.size or real.shape != golden.shape:
        return None
    scales, _ = tensor.quantization.against(len(tensor.shape))
    steps = np.nan_to_num(real / scales)
    is_half_way = np.abs(steps - np.floor(steps) - 0.5) <= _SLACK + _RELATIVE_SLACK * np.abs(steps)
    below, above = tensor.encode(np.floor(steps) * scales), tensor.encode(np.ceil(steps) * scales)
    is_tie = is_half_way & (below != above) & ((golden == below) | (golden == above))
    if is_tie.mean() < _FEWEST:
        return None
    other = np.where(golden == below, above, below)
    return OwnLimit(alternatives=np.where(is_tie, other, golden)[None])
