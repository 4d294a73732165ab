"""Computes one operator of a model on any operands: by its oracle, or by the reference where it has none."""

from collections.abc import Mapping

import numpy as np

from armnn_generator.authoring.oracle import NoOracle, run_node
from armnn_generator.cutting.bias_scale import as_tflite_reads
from armnn_generator.cutting.model_oracle import is_described
from armnn_generator.cutting.network import Network, operands
from armnn_generator.cutting.trace import Part, Sample, Trace, Uncuttable
from armnn_generator.operators import OPERATORS
from armnn_generator.tflite.model import Tensor
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference, ReferenceFailed

Values = dict[int, Array]
"""Stored values by tensor, with a leading axis of steps."""


class Unmeasurable(GoldenError):
    """What rounding does to the model cannot be found by computing its operators one by one."""


class Evaluator:
    """For one sample of one model."""

    def __init__(self, network: Network, sample: Sample, reference: Reference) -> None:
        self.network, self._sample, self._reference = network, sample, reference
        self._model = as_tflite_reads(network.model)
        self.steps = max(map(len, sample.inputs.values()), default=1)
        self._parts: dict[tuple[int, object], tuple[bytes, Values]] = {}
        self.by_reference: set[int] = set()
        """The operators that no oracle could compute. Their results are rounded already."""
        self.given: Values = {network.model.inputs[n]: values for n, values in sample.inputs.items()}
        """What no working operator computes."""
        self._prepare_constants()

    def _prepare_constants(self) -> None:
        working = set(self.network.working)
        for index, node in enumerate(self._model.nodes):
            results = None if index in working else self._by_oracle(index, self.given, steps=1)
            for tensor, real in zip(node.outputs, results or (), strict=False):
                stored = self.tensor(tensor).encode(real)
                self.given[tensor] = np.broadcast_to(stored, (self.steps, *stored.shape[1:]))

    def tensor(self, index: int) -> Tensor:
        return self.network.model.tensors[index]

    def plainly(self) -> Values:
        """Every tensor, with each operator rounding to the nearest value."""
        values = dict(self.given)
        for index in self.network.working:
            for tensor, real in self.results(index, values).items():
                values[tensor] = self.tensor(tensor).encode(real)
        return values

    def results(self, index: int, values: Mapping[int, Array]) -> dict[int, Array]:
        """The real values of the operator's outputs."""
        if index not in self.by_reference:
            if results := self._by_oracle(index, values, self.steps):
                return dict(zip(self._model.nodes[index].outputs, results, strict=False))
            self.by_reference.add(index)
        try:
            return self._by_reference(index, values)
        except (Uncuttable, ReferenceFailed) as error:
            name = self._model.nodes[index].operator
            raise Unmeasurable(f"operator {index} {name} cannot be computed alone: {error}") from None

    def _by_oracle(self, index: int, values: Mapping[int, Array], steps: int) -> list[Array] | None:
        node, tensors = self._model.nodes[index], self._model.tensors
        known = all(i in values or tensors[i].data is not None or tensors[i].variable for i in operands(node))
        if not (known and node.operator in OPERATORS and is_described(self._model, node)):
            return None
        try:
            results = run_node(
                OPERATORS[node.operator], node, tensors, {**self._sample.state, **values}, steps
            )
        except NoOracle:
            return None
        return results if len(results) == len(node.outputs) else None

    def _by_reference(self, index: int, values: Mapping[int, Array]) -> dict[int, Array]:
        part = Part.of(self.network, [index], every_output=True)
        if not values.keys() >= {*part.inputs, *part.frozen}:
            raise Uncuttable("nothing computes one of its operands")
        trace = Trace({tensor: values[tensor] for tensor in (*part.inputs, *part.frozen)}, self._sample.state)
        key = index, part.form(trace)
        if key not in self._parts:
            self._parts[key] = part.model(trace)
        model, state = self._parts[key]
        inputs = {position: values[tensor] for position, tensor in enumerate(part.inputs)}
        outputs = self._reference.outputs(model, inputs, state)
        return {
            tensor: np.broadcast_to(self.tensor(tensor).decode(stored), (self.steps, *stored.shape[1:]))
            for tensor, stored in zip(part.outputs, outputs, strict=True)
        }
