"""Edits a copy of a model on the schema's own objects, so that it keeps all that is not edited."""

import io
import zipfile
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite.extract import buffer_of
from armnn_generator.tflite.flatbuffer import operator_name, pack, write_code, write_node
from armnn_generator.tflite.model import ABSENT, Node
from armnn_generator.tflite.references import integers
from armnn_golden.case import Array


class Site(NamedTuple):
    """Where an operator is in the original model. Each OperatorT of an edited one has that as `site`."""

    subgraph: int
    operator: int


class Editor:
    def __init__(self, original: Any) -> None:
        self.root = root = copy(original)
        root.buffers, root.operatorCodes = list(root.buffers), list(root.operatorCodes)
        root.subgraphs = list(map(copy, root.subgraphs))
        for number, graph in enumerate(root.subgraphs):
            graph.tensors, graph.operators = list(graph.tensors or ()), list(map(copy, graph.operators or ()))
            for index, node in enumerate(graph.operators):
                node.site = Site(number, index)
        self.main = root.subgraphs[0]
        self._read_before = _read(self.main)

    def name_of(self, node: Any) -> str:
        return operator_name(self.root.operatorCodes[node.opcodeIndex])

    def nodes_at(self, site: Site) -> list[Any]:
        return [node for node in self.root.subgraphs[site.subgraph].operators if node.site == site]

    def replace(self, old: Any, new: Sequence[Any]) -> None:
        """In the main subgraph."""
        for node in new:
            node.site = old.site
        position = self.main.operators.index(old)
        self.main.operators[position : position + 1] = new

    def node(self, node: Node) -> Any:
        code = write_code(node.operator, node.version)
        codes = [(operator_name(each), each.version) for each in self.root.operatorCodes]
        if (node.operator, node.version) not in codes:
            codes.append((node.operator, node.version))
            self.root.operatorCodes.append(code)
        return write_node(node, codes.index((node.operator, node.version)))

    def tensor(self, like: Any, shape: Sequence[int], values: Array | None = None, graph: Any = None) -> int:
        """A new one of the type and the quantization of another. -1 is for a size that is free."""
        graph, tensor = graph or self.main, copy(like)
        tensor.shape = [abs(size) for size in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        tensor.name, tensor.isVariable = f"workaround_{len(graph.tensors)}".encode(), False
        self.fill(tensor, values)
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    def fill(self, tensor: Any, values: Array | None) -> None:
        # Arm NN's parser needs a buffer for each tensor.
        tensor.buffer = len(self.root.buffers)
        self.root.buffers.append(schema.BufferT() if values is None else buffer_of(values))

    def constant(self, values: Array, graph: Any = None) -> int:
        kind = getattr(schema.TensorType, values.dtype.name.upper())
        return self.tensor(schema.TensorT(type=kind), values.shape, values, graph)

    def reshape(self, source: int, target: int, shape: Sequence[int]) -> Any:
        operands = source, self.constant(np.array(shape, np.int32))
        return self.node(Node("RESHAPE", operands, (target,), "Reshape", {"new_shape": list(shape)}))

    def drop_unread(self) -> None:
        """Takes out the operators and the data that rewrites have left without a reader."""
        while dead := [node for node in self.main.operators if self._is_dead(node)]:
            self.main.operators = [node for node in self.main.operators if node not in dead]
        unread = self._read_before - _read(self.main) - set(integers(self.main.inputs))
        buffers = {self.main.tensors[index].buffer for index in unread}
        for index in unread:
            self.main.tensors[index] = tensor = copy(self.main.tensors[index])
            tensor.isVariable = False
            self.fill(tensor, None)
        for number in buffers - {tensor.buffer for graph in self.root.subgraphs for tensor in graph.tensors}:
            self.root.buffers[number] = schema.BufferT()

    def _is_dead(self, node: Any) -> bool:
        outputs = set(integers(node.outputs))
        return not self._read_before.isdisjoint(outputs) and outputs.isdisjoint(_read(self.main))


def _read(graph: Any) -> set[int]:
    lists = (graph.outputs, *(node.inputs for node in graph.operators))
    return {index for each in lists for index in integers(each)} - {ABSENT}


def with_attachments(root: Any, original: bytes) -> bytes:
    """The model as a file, followed by the zip archive of files that the original has attached."""
    file = io.BytesIO(pack(root))
    if zipfile.is_zipfile(io.BytesIO(original)):
        with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(file, "a") as new:
            for member in old.infolist():
                new.writestr(copy(member), old.read(member))
    return file.getvalue()
