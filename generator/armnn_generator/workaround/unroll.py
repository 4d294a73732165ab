"""Writes a float sequence LSTM out step by step. The result has no state, so each call starts from zero."""

from typing import Any

import numpy as np

from armnn_generator.tflite.flatbuffer import options_table
from armnn_generator.tflite.model import ABSENT, Node
from armnn_generator.workaround.editing import Editor
from armnn_generator.workaround.original import NotRewritten, Original

# The positions of the operands. Those of the input gate, the forget gate, the cell and the output gate follow
# one another. The cell has no peephole.
_INPUT_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES = 1, 5, 12
_PEEPHOLES = {0: 9, 1: 10, 3: 11}
_PROJECTION, _PROJECTION_BIAS, _NORMALIZATIONS, _OPERANDS = 16, 17, 20, 24
_MOST_STEPS = 256


def unroll_lstm(editor: Editor, original: Original, index: int, node: Any) -> None:
    model = original.network.model
    lstm = model.nodes[index]
    operands = (*lstm.inputs, *[ABSENT] * _OPERANDS)[:_OPERANDS]
    if lstm.operator != "UNIDIRECTIONAL_SEQUENCE_LSTM" or not original.resets_state:
        raise NotRewritten
    time_axis = 0 if lstm.options["time_major"] else 1
    sizes = original.network.dimensions(operands[0])
    has_normalization = set(operands[_NORMALIZATIONS:]) != {ABSENT}
    is_plain = lstm.options["fused_activation_function"] == "TANH" and not has_normalization
    is_float = all(model.tensors[each].dtype == np.float32 for each in operands if each != ABSENT)
    if not (is_plain and is_float and len(sizes) == 3 and 0 < sizes[time_axis] <= _MOST_STEPS):
        raise NotRewritten

    batch, width = sizes[1 - time_axis], model.tensors[lstm.outputs[0]].shape[-1]
    steps = _Steps(editor, lstm, operands, batch)
    xs = tuple(steps.vector(sizes[-1]) for _ in range(sizes[time_axis]))
    steps.add("UNPACK", operands[:1], xs, num=len(xs), axis=time_axis)
    shape = (1, batch, width) if time_axis == 0 else (batch, 1, width)
    slices = []
    for x in xs:
        slices.append(editor.tensor(steps.like, shape))
        steps.nodes.append(editor.reshape(steps.step(x), slices[-1], shape))
    steps.add("CONCATENATION", tuple(slices), lstm.outputs, axis=time_axis)
    editor.replace(node, steps.nodes)


class _Steps:
    """Uses the LSTM's own weights. The first step leaves out all that multiplies a state of zero."""

    def __init__(self, editor: Editor, lstm: Node, operands: tuple[int, ...], batch: int) -> None:
        self._editor, self._options, self._operands, self._batch = editor, lstm.options, operands, batch
        self.like = editor.main.tensors[operands[0]]
        self.nodes: list[Any] = []
        self._output = self._cell = ABSENT

    def vector(self, size: int) -> int:
        return self._editor.tensor(self.like, (self._batch, size))

    def add(self, operator: str, inputs: tuple[int, ...], outputs: tuple[int, ...], **options: int) -> None:
        self.nodes.append(
            self._editor.node(Node(operator, inputs, outputs, options_table(operator), options))
        )

    def _size(self, tensor: int, axis: int = -1) -> int:
        return int(self._editor.main.tensors[tensor].shape[axis])

    def _apply(self, operator: str, x: int, *others: int) -> int:
        result = self.vector(self._size(others[0], 0) if operator == "FULLY_CONNECTED" else self._size(x))
        self.add(operator, (x, *(each for each in others if each != ABSENT)), (result,))
        return result

    def _number(self, value: float) -> int:
        return self._editor.constant(np.full((1, 1), value, np.float32))

    def _clipped(self, x: int, limit: float) -> int:
        if not limit:
            return x
        return self._apply("MAXIMUM", self._apply("MINIMUM", x, self._number(limit)), self._number(-limit))

    def _sum_of_gate(self, gate: int, x: int) -> int:
        operands = self._operands
        total = self._apply("FULLY_CONNECTED", x, operands[_INPUT_WEIGHTS + gate], operands[_BIASES + gate])
        if self._output != ABSENT:
            recurrent = self._apply("FULLY_CONNECTED", self._output, operands[_RECURRENT_WEIGHTS + gate])
            total = self._apply("ADD", total, recurrent)
        peephole = operands[_PEEPHOLES[gate]] if gate in _PEEPHOLES else ABSENT
        if ABSENT not in (peephole, self._cell):
            total = self._apply("ADD", total, self._apply("MUL", self._cell, peephole))
        return total

    def _gate(self, gate: int, x: int) -> int:
        return self._apply("LOGISTIC", self._sum_of_gate(gate, x))

    def step(self, x: int) -> int:
        """Returns its output."""
        operands = self._operands
        if operands[_INPUT_WEIGHTS] == ABSENT:
            # The input gate is 1 less the forget gate.
            entering = self._apply("LOGISTIC", self._apply("MUL", self._sum_of_gate(1, x), self._number(-1)))
        else:
            entering = self._gate(0, x)
        cell = self._apply("MUL", entering, self._apply("TANH", self._sum_of_gate(2, x)))
        if self._cell != ABSENT:
            cell = self._apply("ADD", cell, self._apply("MUL", self._gate(1, x), self._cell))
        self._cell = self._clipped(cell, self._options["cell_clip"])
        output = self._apply("MUL", self._gate(3, x), self._apply("TANH", self._cell))
        if operands[_PROJECTION] != ABSENT:
            projected = self._apply(
                "FULLY_CONNECTED", output, operands[_PROJECTION], operands[_PROJECTION_BIAS]
            )
            output = self._clipped(projected, self._options["proj_clip"])
        self._output = output
        return output
