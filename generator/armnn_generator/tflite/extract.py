"""Copies part of a model into a model of its own, on the schema's objects, so that no field is lost."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite.model import ABSENT
from armnn_generator.tflite.references import (
    with_scales_renumbered,
    with_subgraphs_renumbered,
    with_tensors_renumbered,
)
from armnn_golden.case import Array


class Numbering(dict[int, int]):
    """Gives new numbers in the order in which old ones are first met."""

    def __call__(self, old: int) -> int:
        return self.setdefault(old, len(self))

    def each_met(self) -> Iterator[int]:
        """The old numbers, with those that are met while this runs."""
        done = 0
        while done < len(self):
            yield from (met := list(self)[done:])
            done += len(met)


def tensors_of(graph: Any, numbering: Numbering) -> list[Any]:
    """Copies of those that have been numbered, and of the tensors that hold their scales."""
    return [with_scales_renumbered(graph.tensors[index], numbering) for index in numbering.each_met()]


def _rooted(source: Any, main: Any, buffers: Sequence[Any]) -> Any:
    """A ModelT of `main` and the subgraphs that it calls, with only the codes and buffers that they use.

    It has no description or metadata, which are of the whole model.
    """
    root = copy(source)
    root.description = root.metadata = root.metadataBuffer = root.signatureDefs = None
    root.subgraphs, root.buffers = [], [schema.BufferT()]
    subgraph_numbers, code_numbers = Numbering({ABSENT: 0}), Numbering()
    for number in subgraph_numbers.each_met():
        graph = copy(main if number == ABSENT else source.subgraphs[number])
        graph.tensors = [copy(tensor) for tensor in graph.tensors or ()]
        graph.operators = [
            with_subgraphs_renumbered(node, subgraph_numbers) for node in graph.operators or ()
        ]
        for tensor in graph.tensors:
            root.buffers.append(buffers[tensor.buffer])
            tensor.buffer = len(root.buffers) - 1
        for node in graph.operators:
            node.opcodeIndex = code_numbers(node.opcodeIndex)
        root.subgraphs.append(graph)
    root.operatorCodes = [source.operatorCodes[index] for index in code_numbers]
    return root


def promoted(source: Any, number: int) -> Any:
    """A ModelT whose main subgraph is this one. It has no metadata, and shares only buffers' data."""
    root = _rooted(source, source.subgraphs[number], source.buffers)
    root.signatureDefs = [copy(each) for each in source.signatureDefs or () if each.subgraphIndex == number]
    for signature in root.signatureDefs:
        signature.subgraphIndex = 0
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
    places = Numbering()
    graph.name, graph.inputs = "main", list(map(places, inputs))
    graph.operators = [with_tensors_renumbered(whole.operators[index], places) for index in nodes]
    graph.outputs = list(map(places, outputs))
    graph.tensors, buffers = tensors_of(whole, places), list(source.buffers)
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
