"""Measures how far honest rounding can move each element of a sample's outputs.

The body of a quantized model is run several times with noise, which gives one limit for each tensor that
it hands on. The tail is then run with those tensors anywhere within their limits, which gives a limit for
each element, and the labels that it may have. A float model is all tail.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from armnn_generator.limits.decisions import Decisions
from armnn_generator.limits.detections import Detector
from armnn_generator.limits.evaluation import Evaluator, Unmeasurable, Values
from armnn_generator.limits.graph import RoundingGraph, is_discrete, step_of
from armnn_generator.limits.noise import Draw, WideDraw
from armnn_golden.case import Array, Case
from armnn_golden.diff import comparable, errors, magnitude
from armnn_golden.own_limit import OwnLimit
from armnn_golden.twin import FLOAT_ABSOLUTE, float_unit

_DRAWS, _WIDE_DRAWS, _FLOAT_DRAWS = 16, 32, 8
# No draw has all operands of an element at their worst at once, which matters where they saturate.
_UNSEEN = 1.25
# An element that can have this many labels is not judged.
_MOST_LABELS = 16
# float32 holds a limit, and two dequantized values a whole number of steps apart, only this closely.
_ROUNDED_UP = 1 + 2.0**-10


def own_limits(sampler: "Sampler", case: Case) -> tuple[OwnLimit | None, ...]:
    graph = sampler.graph
    outputs = [_Output(graph, sampler.plain, case, position) for position in range(len(case.outputs))]
    if graph.rounding:
        for values in sampler.honest_draws():
            for output in outputs:
                output.note_honest(values)
    for values in sampler.wide_draws():
        for output in outputs:
            output.note_wide(values)
    limits = [output.limit() for output in outputs]
    for detector in sampler.detectors:
        detector.amend(case, limits)
    return tuple(limits)


def _allowed(spread: float, step: float) -> float:
    """The limit for a tensor that the draws moved this far."""
    return 2 * spread + 2 * step


def _distance(values: Array, centre: Array) -> Array:
    return np.abs(errors(values, centre)).reshape(centre.shape)


class Sampler:
    """Yields every tensor of a model, once for each draw. `plain` has them without noise."""

    def __init__(self, graph: RoundingGraph, evaluator: Evaluator, plain: Values) -> None:
        self.graph, self.evaluator, self.plain = graph, evaluator, plain
        self.spreads = dict.fromkeys(graph.border, 0.0)
        """In stored units."""
        self.detectors = Detector.all_of(graph, evaluator)

    def _usable(self, count: int, run: Callable[[int], Values]) -> Iterator[Values]:
        """Leaves out the draws that changed a shape, or that an operator refused."""
        watched = [
            tensor for tensor in (*self.graph.border, *self.graph.model.outputs) if tensor in self.plain
        ]
        usable = 0
        for number in range(count):
            values = None
            with suppress(Unmeasurable):
                values = run(number)
            if values and all(comparable(values[tensor], self.plain[tensor]) for tensor in watched):
                usable += 1
                yield values
        if usable < count / 2:
            raise Unmeasurable("rounding changes the shapes of its tensors")

    def honest_draw(self, number: int) -> Values:
        draw = Draw(self.graph, self.evaluator, number)
        return draw.run(self.graph.network.working, dict(self.evaluator.given))

    def honest_draws(self) -> Iterator[Values]:
        for values in self._usable(_DRAWS, self.honest_draw):
            for tensor, spread in self.spreads.items():
                moved = _distance(values[tensor], self.plain[tensor]).max(initial=0)
                self.spreads[tensor] = max(spread, moved)
            yield values

    def wide_draws(self) -> Iterator[Values]:
        decisions = Decisions(self.graph, self.evaluator, self.plain)
        decides = decisions.nodes or self.detectors
        count = _WIDE_DRAWS if self.graph.rounding or decides else _FLOAT_DRAWS

        def revise(draw: Draw, index: int, values: Values) -> None:
            decisions.revise(draw, index, values)
            for detector in self.detectors:
                if detector.index == index:
                    detector.revise(draw, values)

        def run(number: int, *, revised: bool) -> Values:
            draw = WideDraw(self.graph, self.evaluator, number)
            values = dict(self.evaluator.given)
            for index in self.graph.border:
                tensor = self.evaluator.tensor(index)
                real = draw.shifted(tensor, tensor.decode(self.plain[index]), self._border_limit(index))
                values[index] = tensor.encode(real)
            return draw.run(self.graph.tail, values, partial(revise, draw) if revised else None)

        if decisions.nodes:
            decisions.note(self._usable(count, partial(run, revised=False)))
        return self._usable(count, partial(run, revised=True))

    def _border_limit(self, index: int) -> float:
        """In the tensor's real units."""
        graph, tensor, spread = self.graph, self.evaluator.tensor(index), self.spreads[index]
        producer = graph.network.producers[index]
        if tensor.quantization and graph.depth[index] == 1 and producer in graph.rounding:
            return graph.kernel_steps[producer] * step_of(tensor)
        if tensor.quantization:
            return _allowed(spread, 1) * step_of(tensor)
        return _allowed(spread, 0 if is_discrete(tensor) else float_unit(magnitude(self.plain[index])))


class _Output:
    """Gathers what the draws do to one output."""

    def __init__(self, graph: RoundingGraph, plain: Values, case: Case, position: int) -> None:
        self._tensor = tensor = graph.model.outputs[position]
        self._golden, self._quantum = case.outputs[position], case.quanta[position]
        self._is_computed = tensor in graph.depth and tensor in plain
        self._centre = plain[tensor] if self._is_computed else self._golden
        if not comparable(self._centre, self._golden):
            raise Unmeasurable(
                f"the oracles give output {position} another shape or type than its golden has"
            )
        self._is_rounded = bool(graph.depth.get(tensor))
        self._is_label = tensor in graph.labels
        self._probability_step = graph.probability_step(tensor)
        self._real_unit = step_of(graph.model.tensors[tensor]) or 1.0
        self._is_above_zero = graph.model.tensors[tensor].decode(self._golden) > 0
        self._has_class_limit = case.tolerance != "quantized-model"
        self._spread = self._spread_from_golden = self._bias = 0.0
        self._room = np.zeros(self._golden.shape)
        self._labels = [self._centre]

    def note_honest(self, values: Values) -> None:
        if self._is_computed and self._golden.size:
            drawn = values[self._tensor]
            error = errors(drawn, self._golden)
            self._spread = max(self._spread, _distance(drawn, self._centre).max())
            self._spread_from_golden = max(self._spread_from_golden, np.abs(error).max())
            self._bias = max(self._bias, abs(error.mean()))

    def note_wide(self, values: Values) -> None:
        if self._is_label:
            self._labels.append(values[self._tensor])
        elif self._is_computed:
            np.maximum(self._room, _distance(values[self._tensor], self._centre), out=self._room)

    def limit(self) -> OwnLimit:
        if self._is_label:
            return _label_limit(self._golden, self._labels)
        offset = _distance(self._centre, self._golden)
        if self._golden.dtype.kind == "f" and not self._is_rounded:
            room = self._room + 2 * offset + FLOAT_ABSOLUTE
            if self._has_class_limit:
                return OwnLimit(_stored(room), only_tightens=True)
            return OwnLimit(_stored(np.minimum(room, float_unit(magnitude(self._golden)))))
        # The golden is one more honest answer. If it is further off, that must not widen the limit.
        room = self._room * _UNSEEN + np.minimum(offset, self._room)
        if self._golden.dtype.kind != "f":
            room = np.floor(room)
        if self._quantum and self._is_rounded:
            spread = min(self._spread_from_golden, 2 * self._spread + self._quantum)
            room = np.minimum(room, _allowed(spread, self._quantum))
        if self._golden.dtype.kind == "f":
            room = room * _ROUNDED_UP + FLOAT_ABSOLUTE
        return OwnLimit(_stored(room), bias=self._bias_limit())

    def _bias_limit(self) -> float:
        """Probabilities keep their sum however undecided they are, but for the rounding of each."""
        if self._probability_step is None or not (self._is_rounded and self._golden.size):
            return math.inf
        steps_each = min((np.count_nonzero(self._is_above_zero) / 2 + 4) / self._golden.size, 1)
        rounding = self._probability_step / self._real_unit * steps_each
        return float(2 * self._bias + rounding + float_unit(magnitude(self._golden)))


def _stored(room: Array) -> Array:
    """One number where that loses little."""
    with np.errstate(over="ignore"):
        room = np.asarray(room, np.float32)
    largest = room.max(initial=0)
    return np.asarray(largest) if room.min(initial=math.inf) >= 0.75 * largest else room


def _label_limit(golden: Array, drawn: Sequence[Array]) -> OwnLimit:
    labels = np.sort(np.stack(drawn), axis=0)
    is_first = np.ones(labels.shape, bool)
    is_first[1:] = labels[1:] != labels[:-1]
    # Where no draw gives the golden, the draws say nothing about what else is right.
    is_alternative = is_first & (labels != golden) & (labels == golden).any(axis=0)
    is_free = is_alternative.sum(axis=0) >= _MOST_LABELS - 1
    is_alternative &= ~is_free
    error = _stored(np.where(is_free, math.inf, 0.0))
    rows = int(is_alternative.sum(axis=0).max(initial=0))
    if not rows:
        return OwnLimit(error)
    order = np.argsort(~is_alternative, axis=0, kind="stable")[:rows]
    alternatives = np.take_along_axis(np.where(is_alternative, labels, golden), order, axis=0)
    return OwnLimit(error, alternatives=alternatives)
