"""Runs one operator as a model of its own, on given operands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from armnn_runner.worker.front_ends.session import Session
from armnn_runner.worker.messages import Task
from armnn_runner.worker.stepwise import variants
from armnn_runner.worker.stepwise.graph import ABSENT, FLOAT32, Graph, Operator, Tensor
from armnn_runner.worker.stepwise.operators import ACTIVATION_FIELDS, LISTING, UNREPEATABLE
from armnn_runner.worker.wire import Array

# Loading an operator costs more than running it, so they are kept until their tensors add up to this.
_KEPT_BYTES = 16 << 20
_SHAPE_BYTES = 64


class Unchecked(Exception):
    """An operator cannot be computed alone."""


class Call(NamedTuple):
    """An operator with the values of its operands. An absent one, or a variable, has None."""

    graph: Graph
    operator: Operator
    operands: Sequence[Array | None]
    state: Mapping[int, Array]
    """The initial values of variables, by tensor."""

    @property
    def inputs(self) -> list[Tensor | None]:
        return [None if index == ABSENT else self.graph.tensors[index] for index in self.operator.inputs]

    @property
    def outputs(self) -> list[Tensor]:
        return [self.graph.tensors[index] for index in self.operator.outputs]


class Answer(NamedTuple):
    outputs: list[Array]
    delegated: bool


class AloneRunner:
    """Runs operators of one model in one way. An operator with variables keeps them until `reset`."""

    def __init__(self, load: Callable[[Task], Session]) -> None:
        self._load, self._room = load, _KEPT_BYTES
        self._stateless: dict[object, tuple[Session, list[Array]]] = {}
        self._stateful: dict[object, tuple[Session, list[Array]]] = {}

    def reset(self) -> None:
        self._stateful.clear()

    def run(self, call: Call, in_floats: bool = False) -> Answer:
        """`in_floats` takes the operator's float32 form, without its fused activation."""
        operands = [_operand(call, position, in_floats) for position in range(len(call.operands))]
        present = [(tensor, values) for tensor, values in zip(operands, call.operands) if tensor]
        fed = [values for tensor, values in present if tensor.data is None and values is not None]
        forms = [(t.shape, None if t.data is None else t.data[:_SHAPE_BYTES].tobytes()) for t, _ in present]
        key = call.operator.table.start, in_floats, *forms
        kept = self._stateful if any(tensor.is_variable for tensor, _ in present) else self._stateless
        session, buffers = kept.get(key) or self._loaded(call, operands, fed, in_floats)
        for buffer, values in zip(buffers, fed):
            buffer[0] = values
        outputs = session.step(0)
        size = 0 if kept is self._stateful else sum(each.nbytes for each in (*fed, *outputs))
        if key not in kept and size <= self._room:
            kept[key], self._room = (session, buffers), self._room - size
        return Answer(outputs, bool(session.delegated))

    def _loaded(
        self, call: Call, operands: Sequence[Tensor | None], fed: Sequence[Array], in_floats: bool
    ) -> tuple[Session, list[Array]]:
        operator = call.operator
        if operator.name in UNREPEATABLE or operator.table.place(12):
            raise Unchecked("it cannot be run alone")
        options: Any = {0: operator.options.vector(0)} if operator.name in LISTING else operator.options
        outputs, intermediates = call.outputs, [call.graph.tensors[i] for i in operator.table.vector(8)]
        if in_floats:
            outputs = [Tensor(FLOAT32, t.shape) if t.is_float or t.is_quantized else t for t in outputs]
            if operator.name in ACTIVATION_FIELDS:
                options = options.without(ACTIVATION_FIELDS[operator.name])
        model = variants.alone(operator, options, operands, outputs, intermediates)
        buffers = [np.empty((1, *values.shape), values.dtype.str) for values in fed]
        state = {n: call.state[index] for n, index in enumerate(operator.inputs) if index in call.state}
        return self._load(Task(model, dict(enumerate(buffers)), state, 0, operator_count=1)), buffers


def _operand(call: Call, position: int, in_floats: bool) -> Tensor | None:
    """As the operator's own model declares it."""
    index, values = call.operator.inputs[position], call.operands[position]
    if index == ABSENT:
        return None
    tensor = call.graph.tensors[index]
    if tensor.is_variable:
        return tensor._replace(data=None)
    if values is None:
        if tensor.data is None:
            raise Unchecked(f"no array holds its operand {position}")
        return tensor
    if in_floats and values.dtype == np.float32:
        return Tensor(FLOAT32, values.shape)
    data = values.reshape(-1).view("u1") if index in call.graph.fixed else None
    return tensor._replace(shape=values.shape, data=data)
