"""Follows one sample through a model, and measures each operator on the inputs that the target gave it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_runner.worker.front_ends.session import Session, with_plain_bools
from armnn_runner.worker.messages import OperatorError, Stepwise, Task
from armnn_runner.worker.stepwise import variants
from armnn_runner.worker.stepwise.alone import AloneRunner, Call, Unchecked
from armnn_runner.worker.stepwise.errors import Errors
from armnn_runner.worker.stepwise.expected import Expected, Reference, as_they_are
from armnn_runner.worker.stepwise.graph import ABSENT, Graph, read_graphs
from armnn_runner.worker.wire import Array

if TYPE_CHECKING:
    Path = tuple[int, ...]

_LOOPS = ("WHILE", "STABLEHLO_WHILE")
_CALLING = (*_LOOPS, "IF", "STABLEHLO_COMPOSITE")
_ON_VARIABLES = ("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE")


class Checker:
    """For the samples of one model, on one backend."""

    def __init__(self, model: bytes, load: Callable[[Task], Session], reference: Reference) -> None:
        self._graphs, self._reference = read_graphs(model), reference
        self._load, self._target = load, AloneRunner(load)

    def check(self, task: Task, renew_deadline: Callable[[], None]) -> tuple[list[list[Array]], Stepwise]:
        """The outputs that the operators gave at each step, and the errors of the operators."""
        assert task.check
        self._task, self._check, self._renew_deadline = task, task.check, renew_deadline
        self._errors: dict[tuple[Path, int], Errors] = {}
        self._variables: dict[object, Array] = {}
        self._skipped: set[int] = set()
        self._delegated = self._check.delegated
        self._target.reset()
        self._reference.kernels.reset()
        self._reference.tuned.reset()
        self._states = {self._graphs[0]: task.state}
        main, twin = self._graphs[0], None
        exposed = [*main.outputs, *main.inner]
        if main.inner and not self._check.apart:
            twin = self._load(task._replace(model=variants.with_outputs(main, exposed)))
            self._delegated = twin.delegated
        steps = []
        for self._step in range(task.steps):
            renew_deadline()
            outputs = twin.step(self._step) if twin else [each[self._step, ...] for each in task.goldens]
            shown = dict(zip(exposed, map(with_plain_bools, outputs)))
            fed = {main.inputs[position]: each[self._step, ...] for position, each in task.inputs.items()}
            values = {**shown, **self._follow(main, fed, None if self._check.apart else shown, ())}
            steps.append([values[index] for index in (*main.outputs, *self._check.wanted)])
        errors = tuple(each.figures() for each in self._errors.values())
        return steps, Stepwise(errors, len(main.operators) - len(self._skipped))

    def _follow(
        self, graph: Graph, values: dict[int, Any], shown: dict[int, Array] | None, around: Path
    ) -> dict[int, Any]:
        """Adds the operators' outputs to the values: as the twin has `shown` them, or else as the target
        gives them for each operator alone. `around` is the path of the subgraph."""
        last_readers = {index: n for n, each in enumerate(graph.operators) for index in each.inputs}
        for number, operator in enumerate(graph.operators):
            if not around:
                self._renew_deadline()
            operands = [_value(graph, values, index) for index in operator.inputs]
            call = Call(graph, operator, operands, self._states.get(graph, {}))
            given = None if shown is None else [shown.get(index) for index in operator.outputs]
            try:
                outputs = self._outputs(call, given, (*around, number))
            except (Unchecked, RuntimeError, ValueError) as error:
                if given is None or around or number in self._delegated or operator.name in _CALLING:
                    raise Unchecked(f"operator {number} {operator.name}: {error}") from error
                # TFLite ran it, so nothing of the backend's goes unchecked.
                self._skipped.add(number)
                outputs = given
            values.update(zip(operator.outputs, outputs))
            for index in set(operator.inputs).difference(graph.outputs, self._check.wanted):
                if last_readers[index] == number:
                    values.pop(index, None)
        return values

    def _outputs(self, call: Call, given: Sequence[Any] | None, path: Path) -> Sequence[Any]:
        """Measures the operator's outputs, and returns them."""
        operator, delegated = call.operator, given is not None and path[0] in self._delegated
        if operator.outputs and call.graph.fixed.issuperset(operator.outputs):
            # An error of the target's here shows in the operator that reads the result.
            return self._reference.kernels.run(call).outputs
        kept_off = self._kept_off(call, given, path) if operator.name == "IF" else None
        if kept_off is not None:
            return kept_off
        if operator.name in _CALLING and given is not None and not self._check.nested:
            self._variables.clear()
            self._skipped.add(path[0])
            return given
        if operator.name in (*_CALLING, *_ON_VARIABLES):
            results = self._called(call, path) if operator.name in _CALLING else self._accessed(call, path)
            for position, (ours, theirs) in enumerate(zip(given or (), results)):
                if ours is not None and theirs is not None:
                    self._note(call, path, position, ours, as_they_are([theirs])[0], delegated=True)
            return [ours if ours is not None else theirs for ours, theirs in zip(given or results, results)]
        if call.graph.is_kept_off and (given is None or any(each is None for each in given)):
            given, delegated = self._reference.tuned.run(call).outputs, False
        elif given is None:
            outputs, delegated = self._target.run(call)
            given = list(map(with_plain_bools, outputs))
        if any(each is None or each.dtype.kind == "c" for each in given):
            return given
        expected = self._reference.expected(call, given, delegated)
        for position, (ours, wanted) in enumerate(zip(given, expected)):
            self._note(call, path, position, ours, wanted, delegated)
        # Arm NN's parser gives some tensors another rank.
        return [x.reshape(y.values.shape) if x.size == y.values.size else x for x, y in zip(given, expected)]

    def _note(
        self, call: Call, path: Path, position: int, given: Array, wanted: Expected, delegated: bool
    ) -> None:
        if (path, position) not in self._errors:
            tensor, tolerance = call.outputs[position], call.graph.tolerance(call.operator)
            what = call.operator.name, tolerance, tensor.dtype, tensor.is_quantized
            self._errors[path, position] = Errors(OperatorError(path, *what, delegated))
        self._errors[path, position].add(given, wanted, self._step)

    def _kept_off(self, call: Call, given: Sequence[Any] | None, path: Path) -> Sequence[Any] | None:
        """For an IF that only keeps operators off the delegate: those are measured by what it gave."""
        number, other = (call.operator.options.number(field) for field in range(2))
        graph = self._graphs[number]
        if number != other or not graph.is_kept_off:
            return None
        state = zip(graph.inputs, call.operator.inputs[1:])
        self._states[graph] = {inner: call.state[outer] for inner, outer in state if outer in call.state}
        shown = None if given is None else dict(zip(graph.outputs, given))
        values = self._follow(graph, dict(zip(graph.inputs, call.operands[1:])), shown, (*path, number))
        return [values[index] for index in graph.outputs]

    def _called(self, call: Call, path: Path) -> Sequence[Any]:
        """A subgraph has no twin, since its caller fixes its outputs. So its operators run one by one."""
        name, operands = call.operator.name, list(call.operands)
        first, second = (call.operator.options.number(field) for field in range(2))
        if name == "IF":
            return self._subgraph(first if np.asarray(operands[0]).all() else second, operands[1:], path)
        if name not in _LOOPS:
            return self._subgraph(second, operands, path)
        while self._subgraph(first, operands, path)[0].all():
            operands = self._subgraph(second, operands, path)
        return operands

    def _subgraph(self, number: int, operands: Sequence[Any], path: Path) -> list[Any]:
        graph = self._graphs[number]
        values = self._follow(graph, dict(zip(graph.inputs, operands)), None, (*path, number))
        return [_value(graph, values, index) for index in graph.outputs]

    def _accessed(self, call: Call, path: Path) -> Sequence[Any]:
        """A resource variable has to give back what it was last given."""
        name, options = call.operator.name, call.operator.options
        if name == "VAR_HANDLE":
            return [tuple(options.vector(field, "u1").tobytes() for field in range(2))]
        if name == "READ_VARIABLE":
            return [self._variables.get(call.operands[0])]
        if name == "ASSIGN_VARIABLE":
            self._variables[call.operands[0]] = np.asarray(call.operands[1])
        elif self._step == 0:
            self._subgraph(options.number(0), [], path)
        return []


def _value(graph: Graph, values: dict[int, Any], index: int) -> Any:
    if index == ABSENT or graph.tensors[index].is_variable:
        return None
    return values[index] if index in values else graph.tensors[index].values
