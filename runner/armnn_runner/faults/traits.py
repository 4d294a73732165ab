"""Describes each operator of a model by its traits: the named facts that faults depend on.

A trait reads "subject: fact", as in "operand 1: constant", or is a fact of the whole operator, as "grouped".
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from armnn_golden.case import Array
from armnn_runner.faults import special_traits
from armnn_runner.worker.stepwise.graph import ABSENT, Graph, Operator, Tensor, read_graphs
from armnn_runner.worker.stepwise.operators import ACTIVATION_FIELDS

READS, FEEDS, VALUES = "reads: ", "feeds: ", "values: "
UNKNOWN_VALUES = f"{VALUES}unknown"
"""An operand is computed or fed, so that it may have any trait of values."""
SEVERAL_STEPS = "several steps"
"""Of how a model is used, so that no profile has it by itself."""

_ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH")
_ACTIVATION_FIELDS = {**ACTIVATION_FIELDS, "LSTM": 0, "UNIDIRECTIONAL_SEQUENCE_LSTM": 0}
# By field number. Other options go by that number.
_OPTION_NAMES = {
    "BATCH_MATMUL": {0: "first transposed", 1: "second transposed"},
    "CONV_2D": {0: "valid"},
    "FULLY_CONNECTED": {2: "keeps dimensions"},
    "LSTM": {2: "projection clip"},
    "PACK": {1: "axis"},
    "RESIZE_BILINEAR": {2: "aligned corners", 3: "half-pixel centres"},
    "RESIZE_NEAREST_NEIGHBOR": {0: "aligned corners", 1: "half-pixel centres"},
    "STRIDED_SLICE": {2: "ellipsis", 3: "new axis", 5: "offset"},
    "TRANSPOSE_CONV": {0: "valid"},
    "UNIDIRECTIONAL_SEQUENCE_LSTM": {2: "projection clip", 3: "time-major"},
}
_FLOAT_OPTIONS = ("projection clip",)
# Axes, shapes and paddings have no more.
_MOST_PARAMETERS = 16


class Profile(NamedTuple):
    operator: str
    traits: frozenset[str]


def _is_parameter(tensor: Tensor) -> bool:
    values = tensor.values
    is_plain = tensor.dtype in ("int32", "int64") and not tensor.scales.any()
    return is_plain and values is not None and values.size <= _MOST_PARAMETERS


def _of_tensor(tensor: Tensor) -> Iterator[str]:
    yield tensor.dtype or "opaque"
    if len(tensor.shape) < 2:
        yield "vector" if tensor.shape else "scalar"
    # "At least", so that a smaller model has fewer traits.
    yield from (f"rank {rank}+" for rank in range(2, len(tensor.shape) + 1))
    if tensor.is_quantized:
        yield "quantized"
        if tensor.scales.size > 1:
            yield "per channel"
        elif not tensor.zero_points.any():
            yield "zero point 0"
    elif tensor.dtype in ("int8", "uint8", "int16"):
        yield "unquantized"


def _of_numbers(values: Array) -> Iterator[str]:
    if values.size != 1:
        yield "several" if values.size else "empty"
    if (values < 0).any():
        yield "negative"


def _of_options(operator: Operator) -> Iterator[str]:
    options, activation = operator.options, _ACTIVATION_FIELDS.get(operator.name)
    if operator.name == "SQUEEZE":
        yield from (f"axes: {fact}" for fact in _of_numbers(options.vector(0)))
        return
    if activation is not None:
        yield f"activation: {dict(enumerate(_ACTIVATIONS)).get(options.number(activation, 'b'))}"
    # Its one option repeats the output's shape.
    fields = () if operator.name == "RESHAPE" else range(len(options.offsets))
    for field in (field for field in fields if field != activation):
        name = _OPTION_NAMES.get(operator.name, {}).get(field, f"number {field}")
        # Without the schema a field's width is not known, but its first byte tells small numbers apart.
        value = options.number(field, "i" if name in _FLOAT_OPTIONS else "b")
        if value:
            yield f"option: {name}"
        if value not in (0, 1) and name not in _FLOAT_OPTIONS:
            yield f"option: {name} {'negative' if value < 0 else 'above 1'}"


def _transposes_in_place(operator: Operator) -> bool:
    is_lstm = operator.name == "UNIDIRECTIONAL_SEQUENCE_LSTM"
    return is_lstm and "option: time-major" not in _of_options(operator)


class _Profiler:
    def __init__(self, graph: Graph, inputs: Mapping[int, Array]) -> None:
        self._graph = graph
        self._fed = {graph.inputs[position]: steps for position, steps in inputs.items()}
        self._producers = {index: each for each in graph.operators for index in each.outputs}
        self._readers: dict[int, list[Operator]] = defaultdict(list)
        for each in graph.operators:
            for index in set(each.inputs):
                self._readers[index].append(each)

    def profile(self, operator: Operator) -> Profile:
        graph = self._graph
        operands = [None if index == ABSENT else graph.tensors[index] for index in operator.inputs]
        values = [
            self._fed.get(index, tensor.values) if tensor else None
            for index, tensor in zip(operator.inputs, operands, strict=True)
        ]
        results = [graph.tensors[index] for index in operator.outputs]
        traits = {
            *self._of_operands(operator),
            *self._of_outputs(operator),
            *_of_options(operator),
            *special_traits.of_form(operator, operands, results),
            *(VALUES + fact for fact in special_traits.of_values(operator, operands, values, results)),
        }
        if any(t and not t.is_variable and each is None for t, each in zip(operands, values, strict=True)):
            traits.add(UNKNOWN_VALUES)
        return Profile(operator.name, frozenset(traits))

    def _uses(self, index: int) -> int:
        return len(self._readers.get(index, ())) + (index in self._graph.outputs)

    def _of_operands(self, operator: Operator) -> Iterator[str]:
        tensors = self._graph.tensors
        for position, index in enumerate(operator.inputs):
            facts = ["absent"] if index == ABSENT else self._of_operand(index)
            yield from (f"operand {position}: {fact}" for fact in facts)
        present = [index for index in operator.inputs if index != ABSENT]
        yield from (READS + self._producers[index].name for index in present if index in self._producers)
        others = (each for index in present for each in self._readers[index] if each is not operator)
        if any(_transposes_in_place(each) and each.inputs[0] in present for each in others):
            yield f"{READS}the input of a batch-major sequence LSTM"
        shapes = [tensors[index].shape for index in present[:2]]
        if len(set(map(len, shapes))) > 1:
            yield "operands: differ in rank"
        if len(set(shapes)) > 1:
            yield "operands: differ in shape"
        if len(set(present)) < len(present):
            yield "operands: repeat a tensor"

    def _of_operand(self, index: int) -> Iterator[str]:
        tensor = self._graph.tensors[index]
        yield "variable" if tensor.is_variable else "constant" if tensor.values is not None else "at run time"
        yield from _of_tensor(tensor)
        if self._uses(index) > 1:
            yield "used elsewhere"
        if index in self._graph.inputs and all(each.name == "SHAPE" for each in self._readers[index]):
            yield "an input that only gives a shape"
        if _is_parameter(tensor) and tensor.values is not None:
            yield from _of_numbers(tensor.values)

    def _of_outputs(self, operator: Operator) -> Iterator[str]:
        results = [self._graph.tensors[index] for index in operator.outputs]
        yield from (f"output: {fact}" for tensor in results[:1] for fact in _of_tensor(tensor))
        if len({tensor.shape for tensor in results}) > 1:
            yield "output: parts differ in shape"
        uses = list(map(self._uses, operator.outputs))
        if any(not one and later for one, later in pairwise(uses)):
            yield "output: unused before a used one"
        yield from (f"output: {'shared' if count else 'unused'}" for count in uses if count != 1)
        for index in operator.outputs:
            for reader in self._readers.get(index, ()):
                yield from ("output: read", FEEDS + reader.name)


def profiles(model: bytes, inputs: Mapping[int, Array] = {}) -> list[list[Profile]]:
    """For each subgraph, one for each operator. `inputs` are as in a `Case`, where all of them are known."""
    return [
        list(map(_Profiler(graph, {} if number else inputs).profile, graph.operators))
        for number, graph in enumerate(read_graphs(model))
    ]
