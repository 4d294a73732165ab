"""Finds the operators at which a model as it is shipped starts to differ from its exposed twin.

The twin has the same rounding, so a difference comes from what Arm NN does across operators: fusing them,
dropping an unused output, or reusing a buffer.
"""

from collections.abc import Iterator, Mapping, Sequence

from armnn_golden.case import DTYPE_NAMES, Array
from armnn_golden.diff import identical, magnitude, measure
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase, WrongStretch
from armnn_runner.execution.bisection import fewest
from armnn_runner.runs.record import Attempt, Stretch, TwinCheck, float_unit
from armnn_runner.targets.memory import OutOfMemory
from armnn_runner.verdicts.judge import stretch_limit
from armnn_runner.worker.stepwise.graph import read_graphs
from armnn_runner.worker.stepwise.variants import with_outputs

Tensors = Mapping[int, Array]


class _NoAnswer(Exception):
    """A variant of the model did not run to its end."""


def why_not(attempt: Attempt) -> str:
    cause = attempt.message.partition("\n")[0]
    return f"{attempt.outcome} ({cause})" if cause else attempt.outcome


def beside_twin(
    runner: BackendRunner, case: PreparedCase, plain: Sequence[Array], checked: Sequence[Array]
) -> TwinCheck:
    """`checked` are the outputs that the operators gave in the stepwise check, then any tensor asked for."""
    if all(map(identical, plain, checked)):
        return TwinCheck()
    search, lessons = _Search(runner, case), runner.lessons_of(case)
    at_the_end = tuple(map(search.at_output, search.main.outputs, plain, checked))
    try:
        if lessons.stretch and len(checked) > len(plain):
            hidden, tensor, earlier = lessons.stretch
            again = _measured(earlier, search.run(hidden)[tensor], checked[-1])
            if search.is_wrong(again):
                return TwinCheck((again,))
        if not search.repeats(plain, checked):
            return TwinCheck(at_the_end)
        return TwinCheck(tuple(search.stretches()))
    except (_NoAnswer, OutOfMemory) as error:
        problem = f"it does not give what its operators give one by one, and its twin ends in {error}"
        return TwinCheck(problem=problem) if any(map(search.is_wrong, at_the_end)) else TwinCheck(at_the_end)


def _measured(blank: Stretch, plain: Array, exposed: Array) -> Stretch:
    return blank._replace(error=measure(plain, exposed).worst, scale=magnitude(exposed))


class _Search:
    """Hides some of the twin's outputs again, to find the fewest whose hiding changes a value."""

    def __init__(self, runner: BackendRunner, case: PreparedCase) -> None:
        self._runner, self._case, self.main = runner, case, read_graphs(case.task.model)[0]
        self._differs: dict[frozenset[int], bool] = {frozenset(): False}

    def is_wrong(self, stretch: Stretch) -> bool:
        runner = self._runner
        return stretch.error > stretch_limit(stretch, self._case.blank, runner.policy, runner.options)

    def at_output(self, tensor: int, plain: Array, checked: Array) -> Stretch:
        """For a difference that cannot be traced to any operators."""
        quantized = self.main.tensors[tensor].is_quantized
        units = float(quantized or plain.dtype.kind == "f")
        return _measured(Stretch((), 0, units, DTYPE_NAMES[plain.dtype], quantized, 0), plain, checked)

    def repeats(self, plain: Sequence[Array], checked: Sequence[Array]) -> bool:
        """Whether the model and its twin give again what they gave."""
        self._exposed, shipped = self.run(hidden=()), self.run(self.main.inner)
        return all(
            identical(shipped[tensor], one) and identical(self._exposed[tensor], other)
            for tensor, one, other in zip(self.main.outputs, plain, checked, strict=False)
        )

    def stretches(self) -> Iterator[Stretch]:
        """One for each place at which a difference starts, from the front of the model to its end."""
        rest = self.main.inner
        while self.differs(rest):
            hidden = fewest(rest, self.differs)
            yield from self._where_it_starts(hidden)
            rest = rest[rest.index(hidden[0]) + 1 :]

    def run(self, hidden: Sequence[int]) -> Tensors:
        tensors = [*self.main.outputs, *(tensor for tensor in self.main.inner if tensor not in hidden)]
        attempt = self._runner.variant(self._case, with_outputs(self.main, tensors))
        if len(attempt.outputs) != len(tensors):
            raise _NoAnswer(why_not(attempt))
        # Without a golden to go by, Arm NN's parser makes a scalar a vector.
        return {
            tensor: values if self.main.tensors[tensor].shape or values.shape[1:] != (1,) else values[:, 0]
            for tensor, values in zip(tensors, attempt.outputs, strict=True)
        }

    def differs(self, hidden: Sequence[int]) -> bool:
        key = frozenset(hidden)
        if key not in self._differs:
            values = self.run(hidden)
            self._differs[key] = not all(identical(values[each], self._exposed[each]) for each in values)
        return self._differs[key]

    def _where_it_starts(self, hidden: Sequence[int]) -> Iterator[Stretch]:
        """The tensors that differ from the twin's, although nothing that they come from is seen to."""
        values, units, moved = self.run(hidden), self._honest_units(hidden), set[int]()
        involved = {n for n, each in enumerate(self.main.operators) if set(each.outputs) & set(hidden)}
        for number, operator in enumerate(self.main.operators):
            inherits = not moved.isdisjoint(operator.inputs)
            for tensor in operator.outputs:
                differs = tensor in values and not identical(values[tensor], self._exposed[tensor])
                if differs or (inherits and tensor not in values):
                    moved.add(tensor)
                if differs and not inherits:
                    stretch = self.at_output(tensor, values[tensor], self._exposed[tensor])
                    together = tuple(sorted({*involved, number}))
                    stretch = stretch._replace(operators=together, units=units[tensor])
                    if self.is_wrong(stretch):
                        lessons = self._runner.lessons_of(self._case)
                        lessons.stretch = lessons.stretch or WrongStretch(hidden, tensor, stretch)
                    yield stretch

    def _honest_units(self, hidden: Sequence[int]) -> dict[int, float]:
        """How far each tensor may be from the twin's: its operator's own rounding, and any that fusion has
        saved in a hidden operand. Two kernels can each be a step from the true result, on opposite sides."""
        units: dict[int, float] = {}
        for operator in self.main.operators:
            saved = max((units[i] * self._unit(i) for i in operator.inputs if i in hidden), default=0.0)
            rounds = self.main.tolerance(operator) != "exact" if operator.outputs else False
            for tensor in filter(self._exposed.__contains__, operator.outputs):
                own = rounds * (2 if self.main.tensors[tensor].is_quantized else 1)
                units[tensor] = own + saved / self._unit(tensor) if self._unit(tensor) else 0.0
        return units

    def _unit(self, index: int) -> float:
        """In real terms; 0 for a tensor that has to be exact."""
        tensor = self.main.tensors[index]
        if tensor.is_quantized:
            return float(tensor.scales.max())
        return float_unit(magnitude(self._exposed[index])) if tensor.is_float else 0.0
