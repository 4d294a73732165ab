"""Gives the further samples of a large set their terms, from what the measured ones have shown.

What takes the time is running the body of a model with noise, so a further sample is taken to have the
largest spread there that was measured. What the tail makes of that is still computed for each sample.
"""

import math
from dataclasses import replace

import numpy as np

from armnn_generator.limits.evaluation import Evaluator, Values
from armnn_generator.limits.graph import RANKING, RoundingGraph, is_discrete
from armnn_generator.limits.noise import Draw
from armnn_generator.limits.spread import Sampler
from armnn_golden.case import DETECTOR, Case
from armnn_golden.diff import magnitude
from armnn_golden.own_limit import OwnLimit
from armnn_golden.twin import Twin

MEASURED = 16
"""How many samples of a model get a spread of their own."""

# The largest of the hundreds of measured draws is at least about this many standard deviations.
_DEVIATIONS = 3

CLASS_ALONE = OwnLimit(np.asarray(math.inf, np.float32), only_tightens=True)
"""Says that an output is held to the limit of its class on purpose, and not for want of a better one."""


def _size(case: Case) -> int:
    return sum(values.size for values in case.inputs.values())


def _real_magnitude(sampler: Sampler, tensor: int) -> float:
    return magnitude(sampler.evaluator.tensor(tensor).decode(sampler.plain[tensor]))


class Measured:
    """The most that rounding did to any of one model's measured samples."""

    def __init__(self) -> None:
        self._count = self._size = 0
        self.spreads: dict[int, float] = {}
        self.magnitudes: dict[int, float] = {}
        self.twin: Twin | None = None
        self.has_limits = False

    def note_spreads(self, sampler: Sampler) -> None:
        self.has_limits = True
        for tensor, spread in sampler.spreads.items():
            self.spreads[tensor] = max(self.spreads.get(tensor, 0.0), spread)
            self.magnitudes[tensor] = max(self.magnitudes.get(tensor, 0.0), _real_magnitude(sampler, tensor))

    def note(self, case: Case) -> None:
        self._count += 1
        self._size = max(self._size, _size(case))
        self.twin = _widest(self.twin, case.twin) if self.twin and case.twin else self.twin or case.twin

    def covers(self, case: Case) -> bool:
        """Errors grow with the length of a sequence, so a longer one than any before is measured too."""
        return self._count >= MEASURED and _size(case) <= self._size


def _widest(one: Twin, other: Twin) -> Twin:
    tensors = (
        a._replace(gain=None if a.gain is None or b.gain is None else max(a.gain, b.gain))
        for a, b in zip(one.tensors, other.tensors, strict=True)
    )
    return replace(one, tensors=tuple(tensors))


def is_class_enough(graph: RoundingGraph) -> bool:
    """Whether the limit of a float model can stand alone: nothing rounds to steps, and nothing is a
    decision that a rounding error could turn."""
    nodes = [graph.model.nodes[index] for index in graph.network.working]
    results = [graph.model.tensors[tensor] for node in nodes for tensor in node.outputs]
    decides = any(node.operator in (*RANKING, DETECTOR) for node in nodes)
    return not (graph.rounding or decides or any(tensor.dtype.kind == "b" for tensor in results))


class BorrowingSampler(Sampler):
    """Moves what the body hands on by the measured samples' spread, instead of running the body."""

    def __init__(self, graph: RoundingGraph, evaluator: Evaluator, plain: Values, measured: Measured) -> None:
        super().__init__(graph, evaluator, plain)
        self._borrowed = {}
        for tensor in graph.border:
            own, largest = _real_magnitude(self, tensor), measured.magnitudes[tensor]
            growth = own / largest if 0 < largest < own else 1.0
            self._borrowed[tensor] = measured.spreads[tensor] * growth
        self.spreads.update(self._borrowed)

    def honest_draw(self, number: int) -> Values:
        draw, values = Draw(self.graph, self.evaluator, number), dict(self.evaluator.given)
        for index, spread in self._borrowed.items():
            tensor, plain = self.evaluator.tensor(index), self.plain[index]
            # Smaller noise would be lost when it is rounded to steps.
            least = 0.0 if plain.dtype.kind == "f" else min(spread, 0.5)
            noise = draw.random.normal(0, max(spread / _DEVIATIONS, least), plain.shape)
            moved = plain + np.clip(noise, -spread, spread)
            values[index] = tensor.encode(np.rint(moved) if is_discrete(tensor) else tensor.decode(moved))
        return draw.run(self.graph.tail, values)
