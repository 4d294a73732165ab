"""What an operator should give on some operands, and what each element's error is measured against."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.front_ends.session import Session
from armnn_runner.worker.messages import Task
from armnn_runner.worker.options import FP16, is_on
from armnn_runner.worker.stepwise import in_numpy, ties
from armnn_runner.worker.stepwise.alone import AloneRunner, Call, Unchecked
from armnn_runner.worker.stepwise.graph import TANH, Tensor
from armnn_runner.worker.stepwise.operators import CLASSES, CURVES, DETECTOR, LAYERS, PROPORTIONAL, SUMS
from armnn_runner.worker.wire import Array

# TFLite's tuned float kernels are far faster for the first two. For the third, only they are right.
_BY_TUNED_KERNELS = ("CONV_2D", "FULLY_CONNECTED", "LOCAL_RESPONSE_NORMALIZATION")
_CLAMPS = {1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}
# However much of a sum cancels, this share of its terms counts as its size.
_LEAST_SHARE = 0.1
# A Winograd convolution computes a tile at once, so an element has a share in its neighbours' error.
_TILE, _NEIGHBOURS_SHARE = 7, 0.25
_LSTMS = ("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
# Large inputs make large sums in an LSTM's gates. A limit of 1e-5 of this share is one rounding of those.
_GATE_SHARE = 0.01
_HYBRID_STEPS = 127
_BFLOAT16_STEPS = 256


class Expected(NamedTuple):
    values: Array
    """Of a quantized output in steps, which need not be whole."""
    sizes: Array
    """Of a float output: what a relative limit refers to, for each element."""
    slack: Array = np.zeros((), np.float32)
    """The error that does not count."""


def as_they_are(outputs: Sequence[Array]) -> list[Expected]:
    return [Expected(each, largest(each)) for each in outputs]


def largest(values: Array) -> Array:
    sizes = np.abs(values) if values.dtype.kind == "f" else np.zeros(())
    return np.asarray(sizes.max(initial=0, where=np.isfinite(sizes)))


class Reference:
    """Computes in float even what is quantized, and rounds nothing. So it is right where TFLite's quantized
    kernels are not, and it knows a tie."""

    def __init__(self, tflite: TfLite, backend: str, options: Mapping[str, str], front_end: str) -> None:
        self.kernels, self.tuned = AloneRunner(partial(_load, tflite)), AloneRunner(tflite.host)
        self._rounds_hybrid_inputs = front_end in ("xnnpack", "external")
        self._may_halve = is_on(options, FP16)
        self._may_use_bfloat16 = backend == "CpuAcc" and is_on(options, "enable-fast-math")

    def expected(self, call: Call, given: Sequence[Array], delegated: bool) -> list[Expected]:
        """`given` is the answer under test, which decides only between answers that are equally right."""
        name = call.operator.name
        if name.endswith("LSTM") and not call.operator.options.number(0, "b"):
            raise Unchecked("without an activation, the reference reads stale memory")
        if name == "CAST" and delegated:
            return as_they_are([in_numpy.cast(np.asarray(call.operands[0]), call.outputs[0].dtype)])
        if not _has_float_form(call):
            return as_they_are(self.kernels.run(call).outputs)
        found = self._from_floats(call, given)
        if not delegated and any(each and each.is_quantized for each in (*call.inputs, *call.outputs)):
            # What TFLite runs in integers may round as its reference kernel does.
            return list(map(_nearer, given, found, as_they_are(self.kernels.run(call).outputs)))
        if self._may_use_bfloat16 and name in ("CONV_2D", "BATCH_MATMUL") and call.outputs[0].is_float:
            # Where a sum cancels, what rounding both factors does to it is beyond any share of its size.
            rounded = call._replace(operands=[*map(_in_bfloat16, call.operands[:2]), *call.operands[2:]])
            return list(map(_nearer, given, found, self._from_floats(rounded, given)))
        if self._may_halve and delegated and name not in SUMS:
            # Rounding its operands to float16 can turn a comparison, which no limit would cover.
            halved = call._replace(operands=list(map(_halved, call.operands)))
            return list(map(_nearer, given, found, self._from_floats(halved, given)))
        return found

    def _from_floats(self, call: Call, given: Sequence[Array]) -> list[Expected]:
        name = call.operator.name
        real = call._replace(operands=_real_operands(call))
        if name == DETECTOR:
            return as_they_are(ties.detections(real, given, self._in_floats))
        results = self._in_floats(real)
        if name in ("ARG_MAX", "ARG_MIN"):
            return as_they_are([ties.indices(real, given[0], results[0])])
        found = [self._finished(real, result, tensor) for result, tensor in zip(results, call.outputs)]
        if self._rounds_hybrid_inputs and _is_hybrid(call) and name in SUMS:
            return [found[0]._replace(slack=self._input_rounding(real))]
        return found

    def _in_floats(self, call: Call) -> list[Array]:
        name, result = call.operator.name, in_numpy.computed(call)
        # Without a bias, the tuned depthwise kernel crashes.
        is_biased_depthwise = name == "DEPTHWISE_CONV_2D" and any(call.inputs[2:])
        runner = self.tuned if name in _BY_TUNED_KERNELS or is_biased_depthwise else self.kernels
        return runner.run(call, in_floats=True).outputs if result is None else [result]

    def _finished(self, call: Call, result: Array, tensor: Tensor) -> Expected:
        """The fused activation is applied here, since the reference ignores a TANH."""
        activation = call.operator.activation
        values = np.tanh(result) if activation == TANH else result
        if tensor.is_quantized:
            return Expected(
                _in_steps(values, tensor, _CLAMPS.get(activation, (-np.inf, np.inf))), np.zeros(())
            )
        values = np.clip(values, *_CLAMPS[activation]) if activation in _CLAMPS else values
        if not tensor.is_float:
            return Expected(values.astype(tensor.dtype), np.zeros(()))
        sizes = self._sizes(call, values)
        if activation in _CLAMPS:
            # No rounding brings back a result that lies this far beyond its clamp.
            sizes = np.where(np.abs(result - values) > _LEAST_SHARE * sizes, 0, sizes)
        return Expected(values.astype(tensor.dtype), np.fmax(sizes, np.abs(values)))

    def _sizes(self, call: Call, values: Array) -> Array:
        """What a float's error is measured against, where that is more than its own magnitude."""
        name = call.operator.name
        if name in PROPORTIONAL or CLASSES.get(name) == "exact":
            return np.zeros(())
        if name in CURVES:
            return np.asarray(np.minimum(largest(values), 1))
        if name in _LSTMS:
            return np.asarray(np.maximum(largest(values), _GATE_SHARE * _gate_terms(call)))
        if name not in (*SUMS, "RESIZE_BILINEAR"):
            return largest(values)
        terms = self._terms(call, call.operands)
        if name in ("CONV_2D", "RESIZE_BILINEAR"):
            terms = np.maximum(terms, _NEIGHBOURS_SHARE * _largest_nearby(terms))
        return np.asarray(np.clip(largest(values), _LEAST_SHARE * terms, terms))

    def _terms(self, call: Call, operands: Sequence[Array | None]) -> Array:
        """For each element of a sum, the sum of the absolute values of its terms."""
        sizes = [np.abs(x) if x is not None and x.dtype.kind == "f" else x for x in operands]
        adding = call.operator._replace(name="ADD") if call.operator.name == "SUB" else call.operator
        return self._in_floats(call._replace(operator=adding, operands=sizes))[0]

    def _input_rounding(self, call: Call) -> Array:
        """The most that it does to a sum if its input is first rounded to 8 bits."""
        position, weights, *_ = LAYERS.get(call.operator.name, (0, 1))
        operands = [
            x * 0 if x is not None and x.dtype.kind == "f" and n != weights else x
            for n, x in enumerate(call.operands)
        ]
        x = call.operands[position]
        assert x is not None
        operands[position] = np.full_like(x, largest(x) / _HYBRID_STEPS / 2)
        return self._terms(call, operands)


def _load(tflite: TfLite, task: Task) -> Session:
    try:
        return tflite.reference(task)
    except ValueError:
        # Older releases have no reference kernel for some operators, such as ELU.
        return tflite.host(task)


def _in_steps(real: Array, tensor: Tensor, clamp: tuple[float, float]) -> Array:
    scales, zero_points = tensor.quantization(real.ndim)
    ends, steps = np.iinfo(tensor.dtype), np.asarray(real / scales)
    steps += zero_points
    low, high = (np.float32(each) / scales + zero_points for each in clamp)
    return np.asarray(steps.clip(np.maximum(low, ends.min), np.minimum(high, ends.max), out=steps))


def _gate_terms(call: Call) -> float:
    """The largest sum of the sizes of the terms that an LSTM's input gives to a gate."""
    x, *weights = (np.abs(each) for each in call.operands[:5] if each is not None)
    return max(float(largest(x @ each.T)) for each in weights)


def _halved(values: Array | None) -> Array | None:
    """A value that float16 cannot hold stays, so that losing it is an error."""
    if values is None or values.dtype != np.float32:
        return values
    halved = values.astype(np.float16)
    return np.where(np.isfinite(halved), halved, values).astype(np.float32)


def _in_bfloat16(values: Array | None) -> Array | None:
    if values is None or values.dtype != np.float32:
        return values
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * _BFLOAT16_STEPS) / _BFLOAT16_STEPS, exponents))


def _nearer(given: Array, one: Expected, other: Expected) -> Expected:
    if not given.size == one.values.size == other.values.size:
        return one
    gaps = [np.abs(given.reshape(x.values.shape).astype("d") - x.values) for x in (one, other)]
    return one._replace(values=np.where(gaps[1] < gaps[0], other.values, one.values))


def _is_hybrid(call: Call) -> bool:
    return call.outputs[0].is_float and any(each and each.is_quantized for each in call.inputs)


def _has_float_form(call: Call) -> bool:
    """Not if it keeps its state in steps, has an operand of 4 bits, or takes stored values as they are."""
    pairs = ((tensor, values) for tensor, values in zip(call.inputs, call.operands) if tensor)
    is_opaque = any(tensor.is_quantized if tensor.is_variable else values is None for tensor, values in pairs)
    return not (is_opaque or call.operator.name == "CAST")


def _real_operands(call: Call) -> list[Array | None]:
    tensors = call.inputs
    real = [x if t is None or x is None else _real(t, x) for t, x in zip(tensors, call.operands)]
    if call.operator.name in LAYERS:
        x, weights, bias = ((*tensors, None)[position] for position in LAYERS[call.operator.name])
        position = LAYERS[call.operator.name][-1]
        if x and weights and bias and not bias.is_float:
            # TFLite takes a bias to be in these units, whatever scale the file gives it.
            real[position] = np.asarray(call.operands[position], np.float32) * (x.scales[0] * weights.scales)
    return real


def _real(tensor: Tensor, values: Array) -> Array:
    if tensor.is_quantized:
        scales, zero_points = tensor.quantization(values.ndim)
        real = values.astype(np.float32)
        real -= zero_points
        real *= scales
        return real
    return values.astype(np.float32, copy=False) if tensor.is_float else values


def _largest_nearby(images: Array) -> Array:
    """Along height and width."""
    for axis in (1, 2):
        images = np.moveaxis(images, axis, 0).copy()
        for _ in range(_TILE // 2):
            np.maximum(images[1:], images[:-1], out=images[1:])
            np.maximum(images[:-1], images[1:], out=images[:-1])
        images = np.moveaxis(images, 0, axis)
    return images
