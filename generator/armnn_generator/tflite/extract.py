"""Copies part of a model into a model of its own, on the schema's objects, so that no field is lost."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite.model import ABSENT
from armnn_golden.case import Array

_OPTIONS = ("builtinOptions", "builtinOptions2")


def _calls(node: Any) -> Iterator[tuple[str, str]]:
    """Where an OperatorT names a subgraph: the table of options, and the field."""
    for table in _OPTIONS:
        if options := getattr(node, table, None):
            yield from ((table, field) for field in vars(options) if "SubgraphIndex" in field)


def called_subgraphs(node: Any) -> list[int]:
    return [getattr(getattr(node, table), field) for table, field in _calls(node)]


def _rooted(source: Any, main: Any, buffers: Sequence[Any]) -> Any:
    """A ModelT of `main` and the subgraphs that it calls, with only the codes and buffers that they use."""
    root = schema.ModelT()
    root.version, root.subgraphs, root.buffers = source.version, [copy(main)], [schema.BufferT()]
    subgraph_numbers: dict[int, int] = {}
    code_numbers: dict[int, int] = {}
    # The list grows as calls are found.
    for graph in root.subgraphs:
        graph.tensors = [copy(tensor) for tensor in graph.tensors or ()]
        graph.operators = [copy(node) for node in graph.operators or ()]
        for tensor in graph.tensors:
            root.buffers.append(buffers[tensor.buffer])
            tensor.buffer = len(root.buffers) - 1
        for node in graph.operators:
            node.opcodeIndex = code_numbers.setdefault(node.opcodeIndex, len(code_numbers))
            for table, field in list(_calls(node)):
                options = copy(getattr(node, table))
                setattr(node, table, options)
                called = getattr(options, field)
                if called not in subgraph_numbers:
                    subgraph_numbers[called] = len(root.subgraphs)
                    root.subgraphs.append(copy(source.subgraphs[called]))
                setattr(options, field, subgraph_numbers[called])
    root.operatorCodes = [source.operatorCodes[index] for index in code_numbers]
    return root


def promoted(source: Any, number: int) -> Any:
    """A ModelT whose main subgraph is this one. It has no metadata, and shares only buffers' data."""
    root = _rooted(source, source.subgraphs[number], source.buffers)
    root.signatureDefs = [copy(each) for each in source.signatureDefs or () if each.subgraphIndex == number]
    for signature in root.signatureDefs:
        signature.subgraphIndex = 0
    return root


def with_outputs(source: Any, outputs: Sequence[int]) -> Any:
    root, graph = copy(source), copy(source.subgraphs[0])
    graph.outputs = list(outputs)
    root.subgraphs = [graph, *source.subgraphs[1:]]
    root.signatureDefs = None
    return root


def extracted(
    source: Any,
    nodes: Sequence[int],
    ends: tuple[Sequence[int], Sequence[int]],
    shapes: Mapping[int, tuple[int, ...]],
    frozen: Mapping[int, Array],
) -> tuple[Any, dict[int, int]]:
    """A ModelT of these operators, between `ends` (its inputs and outputs), and each tensor's new index.

    Tensors take the `shapes` that they really had, and the `frozen` ones become constants.
    """
    inputs, outputs = ends
    whole, graph = source.subgraphs[0], schema.SubGraphT()
    places: dict[int, int] = {}

    def renumbered(indices: Any) -> list[int] | None:
        """Tensors are numbered in the order in which they are first met."""
        if indices is None:
            return None
        return [ABSENT if i == ABSENT else places.setdefault(int(i), len(places)) for i in indices]

    graph.name, graph.inputs = "main", renumbered(inputs)
    graph.operators = [copy(whole.operators[index]) for index in nodes]
    for node in graph.operators:
        node.inputs, node.outputs = renumbered(node.inputs), renumbered(node.outputs)
        node.intermediates = renumbered(node.intermediates)
    graph.outputs = renumbered(outputs)
    graph.tensors, buffers = [copy(whole.tensors[index]) for index in places], list(source.buffers)
    for index, tensor in zip(places, graph.tensors, strict=True):
        if index in shapes:
            tensor.shape = list(shapes[index])
        if index in frozen:
            tensor.buffer, tensor.shapeSignature = len(buffers), None
            buffers.append(buffer_of(frozen[index]))
    return _rooted(source, graph, buffers), places


def buffer_of(values: Array) -> Any:
    buffer = schema.BufferT()
    buffer.data = np.frombuffer(values.tobytes(), np.uint8)
    return buffer
