"""Describes each node of a model by the few facts that faults depend on, whoever made the model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from armnn_generator.tflite.flatbuffer import default_options
from armnn_generator.tflite.model import ABSENT, Model, Node, Tensor
from armnn_generator.tflite.shape_operands import STRUCTURE
from armnn_golden.case import DTYPE_NAMES


class Trait(NamedTuple):
    subject: str
    """An operand, the output, an option or a neighbour."""
    fact: str


Traits = frozenset[Trait]
READS, FEEDS = "reads", "feeds"
VECTOR = "vector"
"""The rank that shrinking aims at, so it says nothing of a shrunk graph."""


class Profile(NamedTuple):
    operator: str
    traits: Traits


def is_neighbour(trait: Trait) -> bool:
    return trait.subject in (READS, FEEDS)


def is_type(trait: Trait) -> bool:
    return trait.fact.startswith("of type")


def is_rank(trait: Trait) -> bool:
    return trait.fact.startswith("rank of")


def _of_data(tensor: Tensor) -> Iterator[str]:
    yield f"of type {DTYPE_NAMES[tensor.dtype]}{'' if tensor.quantization else ', plain'}"
    if len(tensor.shape) < 2:
        yield VECTOR if tensor.shape else "scalar"
    if tensor.quantization and len(tensor.quantization.scales) > 1:
        yield "per channel"
    elif tensor.quantization and tensor.quantization.zero_points[0] == 0:
        yield "zero point 0"


def _of_numbers(values: Any) -> Iterator[str]:
    if len(values) != 1:
        yield "several" if len(values) else "empty"
    if any(value < 0 for value in values):
        yield "negative"


def _of_option(value: Any) -> Iterator[str]:
    if isinstance(value, str | bool):
        yield str(value)
    elif isinstance(value, tuple):
        yield from _of_numbers(value)
    elif value < 0:
        yield "negative"
    elif value != 1:
        yield "set"


def _of_operands(model: Model, node: Node, readers: dict[int, list[Node]]) -> Iterator[Trait]:
    structure = STRUCTURE.get(node.operator, ())
    for position, index in enumerate(node.inputs):
        if index == ABSENT:
            yield Trait(f"operand {position}", "absent")
            continue
        tensor = model.tensors[index]
        facts = ["at run time" if tensor.data is None else "constant"]
        facts += ["used elsewhere"] * (len(readers[index]) > 1 or index in model.outputs)
        if position not in structure:
            # "At least", so that a smaller model has fewer traits.
            facts += [f"rank of at least {rank}" for rank in range(2, len(tensor.shape) + 1)]
            facts += _of_data(tensor)
        elif tensor.data is not None:
            facts += [f"in {DTYPE_NAMES[tensor.dtype]}", *_of_numbers(tensor.data.ravel().tolist())]
        yield from (Trait(f"operand {position}", fact) for fact in facts)
    data = [model.tensors[i] for n, i in enumerate(node.inputs) if i != ABSENT and n not in structure]
    relations: dict[str, set[object]] = {
        "differ in rank": {len(tensor.shape) for tensor in data[:2]},
        "differ in shape": {tensor.shape for tensor in data[:2]},
        "differ in their last axis": {tensor.shape[-1:] for tensor in data[:2]},
    }
    yield from (Trait("operands", fact) for fact, values in relations.items() if len(values) > 1)
    if len(set(node.inputs) - {ABSENT}) < len(node.inputs) - node.inputs.count(ABSENT):
        yield Trait("operands", "repeat a tensor")


def _of_outputs(model: Model, node: Node, readers: dict[int, list[Node]]) -> Iterator[Trait]:
    yield from (Trait("output", fact) for fact in _of_data(model.tensors[node.outputs[0]]))
    if len({model.tensors[index].shape for index in node.outputs}) > 1:
        yield Trait("output", "parts differ in shape")
    last_axes = {model.tensors[index].shape[-1:] for index in node.outputs}
    if len(node.outputs) > 1 and last_axes <= {model.tensors[index].shape[-1:] for index in node.inputs}:
        yield Trait("output", "parts keep the last axis")
    used = [index in readers or index in model.outputs for index in node.outputs]
    if used != sorted(used, reverse=True):
        yield Trait("output", "unused before a used one")
    for index in node.outputs:
        uses = len(readers.get(index, ())) + (index in model.outputs)
        if uses != 1:
            yield Trait("output", "shared" if uses else "unused")
        if index in readers:
            yield Trait("output", "read")
        yield from (Trait(FEEDS, reader.operator) for reader in readers.get(index, ()))


def profiles(model: Model) -> list[Profile]:
    """One for each node."""
    producers = {index: node for node in model.nodes for index in node.outputs}
    readers: dict[int, list[Node]] = {}
    for node in model.nodes:
        for index in set(node.inputs):
            readers.setdefault(index, []).append(node)

    def profile(node: Node) -> Profile:
        defaults = default_options(node.table)
        # No value of an enumeration is plainer than another: an LSTM without an activation is the odd one.
        options = {
            name: value
            for name, value in {**defaults, **node.options}.items()
            if isinstance(value, str) or value != defaults.get(name)
        }
        traits = {
            *_of_operands(model, node, readers),
            *_of_outputs(model, node, readers),
            *(Trait(name, fact) for name, value in options.items() for fact in _of_option(value)),
            *(Trait(READS, producers[index].operator) for index in node.inputs if index in producers),
        }
        return Profile(node.operator, frozenset(traits))

    return [profile(node) for node in model.nodes]
