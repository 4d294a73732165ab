"""The traits that only some operators have: of their proportions, and of their operands' values."""

from collections.abc import Iterator, Sequence

import numpy as np

from armnn_golden.case import Array
from armnn_runner.worker.stepwise.graph import Operator, Tensor
from armnn_runner.worker.stepwise.operators import DETECTOR, LAYERS

Operands = Sequence[Tensor | None]

# A converter's own rounding of a bias's scale is far smaller.
_SAME_SCALE = 1e-4
_EXACT_IN_FLOAT32 = 2**24
_VECTOR_LENGTH = 16


def of_form(operator: Operator, operands: Operands, results: Sequence[Tensor]) -> Iterator[str]:
    name = operator.name
    shapes = [each.shape if each else () for each in (*operands, None, None, None)]
    if name == "CONV_2D" and shapes[0][-1:] != shapes[1][-1:]:
        yield "grouped"
    if name == "TRANSPOSE_CONV":
        yield from _of_upsampling(operator, shapes[2], shapes[1], results[0].shape)
    if name in LAYERS and _has_odd_bias(*((*operands, None, None)[position] for position in LAYERS[name])):
        yield "odd bias scale"
    if name == "STRIDED_SLICE" and shapes[1] < (len(shapes[0]),):
        yield "fewer bounds than axes"
    if name in ("PAD", "PADV2") and results[0].shape[-1:] != shapes[0][-1:]:
        yield "pads the channels"
    if name == "SOFTMAX" and shapes[0][-1:] >= (_VECTOR_LENGTH,):
        yield "long rows"
    if name in ("SPLIT", "SPLIT_V", "UNPACK") and results[0].shape[-1:] != shapes[name == "SPLIT"][-1:]:
        yield "splits the last axis"
    if name == DETECTOR and shapes[0][-1:] > (4,):
        yield "keypoints"
    quantized = [each for each in operands if each and each.is_quantized]
    if quantized and results and results[0].is_float and name not in ("DEQUANTIZE", DETECTOR):
        yield "hybrid"
    if quantized and results and not np.array_equal(_form(quantized[0]), _form(results[0])):
        yield "requantizes"


def _form(tensor: Tensor) -> Array:
    return np.concatenate([tensor.scales, tensor.zero_points])


def _of_upsampling(
    operator: Operator, given: Sequence[int], weights: Sequence[int], result: Sequence[int]
) -> Iterator[str]:
    strides = operator.options.number(2), operator.options.number(1)
    for stride, size, window, total in zip(strides, given[1:], weights[1:], result[1:], strict=False):
        if stride > 1:
            yield "strided"
        if stride > window:
            yield "stride beyond window"
        if total > (size - 1) * stride + window:
            yield "output larger than the least"


def _has_odd_bias(x: Tensor | None, weights: Tensor | None, bias: Tensor | None) -> bool:
    """TFLite takes a bias to be in units of input scale times weight scale, whatever the file says."""
    if not (x and weights and bias and x.is_quantized and weights.is_quantized) or bias.is_float:
        return False
    if bias.values is not None and not bias.values.any():
        return False
    product = x.scales[0] * weights.scales
    fits = bias.scales.size in (1, product.size)
    return not (fits and np.allclose(bias.scales, product, rtol=_SAME_SCALE, atol=0))


def of_values(
    operator: Operator, operands: Operands, values: Sequence[Array | None], results: Sequence[Tensor]
) -> Iterator[str]:
    """`values` are the operands', where they are known."""
    name, whole = operator.name, [each for each in values if each is not None and each.dtype == np.int32]
    if any(np.abs(each.astype(np.int64)).max(initial=0) > _EXACT_IN_FLOAT32 for each in whole):
        yield "beyond 2^24"
    if not values or values[0] is None or not operands[0]:
        return
    x, y = values[0], (*values, None)[1]
    if name in ("FLOOR_DIV", "POW") and any((each < 0).any() for each in (x, y) if each is not None):
        yield "negative"
    if x.dtype.kind == "f" and np.isinf(x).any():
        yield "infinite"
    if name == "FLOOR_DIV" and y is not None and _is_rounded_up(x, y):
        yield "nearly whole quotient"
    if name == "CAST" and np.dtype(results[0].dtype).kind in "iub":
        if x.dtype.kind == "f" and (x != np.trunc(x)).any():
            yield "fractions"
        ends = (0, 255) if results[0].dtype == "bool" else _range(results[0].dtype)
        if ((x < ends[0]) | (x >= ends[1] + 1)).any():
            yield "out of range"
    if name == "QUANTIZE" and results[0].scales.size == 1 and x.dtype.kind == "f":
        with np.errstate(all="ignore"):
            if np.isclose(x / results[0].scales[0] % 1, 0.5, rtol=0, atol=1e-4).any():
                yield "ties"


def _is_rounded_up(x: Array, y: Array) -> bool:
    with np.errstate(all="ignore"):
        exact = np.divide(x, y, dtype=np.float64)
        return bool((np.floor(exact.astype(np.float32)) > np.floor(exact)).any())


def _range(dtype: str) -> tuple[float, float]:
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
