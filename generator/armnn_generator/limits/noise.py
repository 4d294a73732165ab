"""Runs a model's operators with the errors that an honest kernel may make."""

from collections.abc import Callable, Iterable

import numpy as np

from armnn_generator.cutting.network import operands
from armnn_generator.limits.evaluation import Evaluator, Values
from armnn_generator.limits.graph import RoundingGraph, step_of
from armnn_generator.operators.windows import windows
from armnn_generator.tflite.model import Tensor
from armnn_golden.case import Array
from armnn_golden.twin import FLOAT_ABSOLUTE, FLOAT_RELATIVE

# A Winograd convolution computes tiles at once, so an element has a share in its neighbours' error.
_TILE, _NEIGHBOURS_SHARE = 7, 0.25
# A hybrid kernel rounds its float input to this many steps on each side of 0.
_HYBRID_STEPS = 127

Revise = Callable[[int, Values], None]
"""May change the outputs of an operator in the values, right after it has run."""


class Draw:
    """One way for every operator to err.

    Floats err by the limit of a float model, which is about a hundred times their real rounding. So what a
    few draws do to an element is a safe limit for it, and one that no other element's size enters.
    """

    def __init__(self, graph: RoundingGraph, evaluator: Evaluator, number: int) -> None:
        self._graph, self._evaluator, self.number = graph, evaluator, number
        self.random = np.random.default_rng(number)

    def run(self, nodes: Iterable[int], values: Values, revise: Revise | None = None) -> Values:
        """Adds the outputs of these operators to the values."""
        for index in nodes:
            self._run_node(index, values)
            if revise:
                revise(index, values)
        return values

    def _run_node(self, index: int, values: Values) -> None:
        evaluator, is_inexact = self._evaluator, index in self._graph.inexact
        given = {**values, **self._disturbed_operands(index, values)} if is_inexact else values
        with np.errstate(all="ignore"):
            for tensor, real in evaluator.results(index, given).items():
                output = evaluator.tensor(tensor)
                if is_inexact and output.dtype.kind == "f":
                    real = self._with_float_error(real, output)
                elif index in self._graph.rounding and output.quantization:
                    real = self.with_rounding_error(index, tensor, real)
                values[tensor] = output.encode(real)

    def uniform(self, shape: tuple[int, ...]) -> Array:
        """From -1 to 1."""
        return np.asarray(self.random.random(shape, np.float32) * 2 - 1)

    def with_rounding_error(self, index: int, tensor: int, real: Array) -> Array:
        """Noise of half a step before the rounding, which then errs by up to one. An exact zero stays."""
        steps = self._graph.kernel_steps[index] - (0 if index in self._evaluator.by_reference else 0.5)
        step = step_of(self._evaluator.tensor(tensor))
        return np.asarray(real + self.uniform(real.shape) * (real != 0) * (steps * step))

    def _with_float_error(self, real: Array, tensor: Tensor) -> Array:
        room = _relative(tensor) * np.abs(real) + FLOAT_ABSOLUTE * (real != 0)
        return np.where(np.isfinite(real), real + self.uniform(real.shape) * room, real)

    def _disturbed_operands(self, index: int, values: Values) -> Values:
        """A sum errs by a share of its terms, not of its result, as it does if they are disturbed."""
        network = self._graph.network
        node = network.model.nodes[index]
        disturbed = {}
        for tensor in operands(node):
            operand = self._evaluator.tensor(tensor)
            if operand.dtype.kind != "f" or not network.is_fed(tensor) or tensor not in values:
                continue
            x = values[tensor]
            size = np.abs(np.where(np.isfinite(x), x, 0))
            if network.is_hybrid(node):
                room = size.max(initial=0) / _HYBRID_STEPS / 2 * (x != 0)
            elif node.operator == "CONV_2D" and tensor == node.inputs[0] and x.size:
                room = _relative(operand) * (size + _NEIGHBOURS_SHARE * _largest_nearby(size))
            else:
                room = _relative(operand) * size
            with np.errstate(over="ignore"):
                disturbed[tensor] = np.asarray(x + self.uniform(x.shape) * room).astype(x.dtype)
        return disturbed


class WideDraw(Draw):
    """A draw for the tail, in which a quantized tensor is off by up to all that its limit allows.

    The first two draws move every element to the two ends of its limit.
    """

    def shifted(self, tensor: Tensor, real: Array, limit: float) -> Array:
        """`limit` is in the tensor's real units."""
        extremes = {0: 1.0, 1: -1.0}
        shares = extremes[self.number] if self.number in extremes else self.uniform(real.shape)
        step = step_of(tensor) or (0 if tensor.dtype.kind == "f" else 1)
        if not step:
            return np.asarray(real + shares * limit)
        return np.asarray(real + np.round(np.multiply(shares, limit / step)) * step)

    def with_rounding_error(self, index: int, tensor: int, real: Array) -> Array:
        output = self._evaluator.tensor(tensor)
        # Its own error and an inherited one are seldom both at their ends in a draw, so there is a margin.
        steps = self._graph.kernel_steps[index] * (2 if self._graph.depth[tensor] > 1 else 1)
        return self.shifted(output, output.decode(output.encode(real)), steps * step_of(output))


def _relative(tensor: Tensor) -> float:
    return max(FLOAT_RELATIVE, 2 * float(np.finfo(tensor.dtype).eps))


def _largest_nearby(size: Array) -> Array:
    """Of a tensor of steps, batch, height, width and channel."""
    images = size.reshape(-1, *size.shape[-3:])
    for window in ((_TILE, 1), (1, _TILE)):
        nearby = windows(images, window, (1, 1), (1, 1), "SAME", 0)
        images = np.maximum.reduce([nearby[..., y, x] for y in range(window[0]) for x in range(window[1])])
    return images.reshape(size.shape)
