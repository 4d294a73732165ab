"""A user's .tflite file, checked, with what its graph says about each tensor and operator."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.networks.custom import custom_operators, without_custom
from armnn_generator.networks.oracle import operator_tolerance
from armnn_generator.tflite.extract import promoted
from armnn_generator.tflite.flatbuffer import has_data, pack, read_model, unpack
from armnn_generator.tflite.model import ABSENT, Model, Node, Quantization, Tensor
from armnn_generator.tflite.references import called_subgraphs, integers
from armnn_golden.case import DETECTOR, DTYPE_NAMES, DTYPES, ToleranceClass
from armnn_golden.errors import GoldenError
from armnn_runner.worker.stepwise.graph import KEPT_OFF

RANDOM = ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM_INT", "MULTINOMIAL")
_TYPE_NAMES = {value: name.lower() for name, value in vars(schema.TensorType).items() if name.isupper()}
_DAMAGED = "the model is truncated or damaged: copy or convert it again"


def text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def type_name(tensor: Any) -> str:
    """Of a TensorT: NumPy's name where NumPy has the type."""
    return str(_TYPE_NAMES.get(tensor.type, "unknown"))


@dataclass(frozen=True)
class Port:
    """One of the graph's inputs, outputs or variables."""

    position: int
    index: int
    tensor: Tensor
    key: str
    """input_<position>, output_<position> or state_<index>."""
    alias: str
    """Its name in the signature, if there is one."""
    dimensions: tuple[int, ...]
    """Its shape, with -1 where any size will do."""

    def __str__(self) -> str:
        names = [repr(name) for name in dict.fromkeys((self.alias, self.tensor.name)) if name]
        shape = ", ".join("?" if size < 0 else str(size) for size in self.dimensions)
        called = f" ({' or '.join(names)})" if names else ""
        return f"{self.key}{called} {DTYPE_NAMES[self.tensor.dtype]}[{shape}]"


@dataclass(frozen=True, eq=False)
class Network:
    content: bytes
    root: Any
    """The schema's ModelT, from which cuts are made so that they lose nothing."""
    model: Model
    """The main subgraph. An opaque tensor appears without its data, and as uint8 if NumPy lacks its type."""
    opaque: frozenset[int]
    """Sparse tensors, and those of a type that no array has: 4-bit, complex, strings and resources."""
    custom: tuple[str, ...] = ()
    """The file's custom operators that the reference lacks. The network is what is left without them."""
    left_out: tuple[str, ...] = ()
    """The operators and signatures that went with them."""

    @property
    def graph(self) -> Any:
        return self.root.subgraphs[0]

    @cached_property
    def producers(self) -> dict[int, int]:
        return {tensor: index for index, node in enumerate(self.model.nodes) for tensor in node.outputs}

    @cached_property
    def consumers(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for index, node in enumerate(self.model.nodes):
            for tensor in operands(node):
                found.setdefault(tensor, []).append(index)
        return found

    @cached_property
    def stored(self) -> frozenset[int]:
        """The tensors whose values are in the file."""
        tensors = enumerate(zip(self.graph.tensors or (), self.model.tensors, strict=True))
        return frozenset(i for i, (raw, read) in tensors if has_data(self.root, raw) or read.data is not None)

    @cached_property
    def constants(self) -> frozenset[int]:
        """Those, and what operators such as DEQUANTIZE and DENSIFY compute from them alone."""
        return self._closure(self.stored)

    @cached_property
    def prepared(self) -> frozenset[int]:
        return self.constants - self.stored

    @cached_property
    def sizes(self) -> frozenset[int]:
        """The tensors that follow from the shapes of others, whatever their values."""
        measured = [i for n in self.model.nodes if n.operator in ("SHAPE", "RANK") for i in n.outputs]
        return self._closure({*self.constants, *measured}) - self.constants

    def _closure(self, start: Iterable[int]) -> frozenset[int]:
        known = set(start)
        for index, node in enumerate(self.model.nodes):
            pure = node.operator not in RANDOM and not self.subgraphs(index) and not self._may_err(node)
            if pure and operands(node) and known.issuperset(operands(node)):
                known.update(node.outputs)
        return frozenset(known)

    def _may_err(self, node: Node) -> bool:
        """Quantized arithmetic can honestly be a step off even on constants, and its readers with it."""
        is_quantized = any(self.model.tensors[index].quantization for index in node.outputs)
        computes = is_quantized and operator_tolerance(self.model, node) != "exact"
        return computes and node.operator != "QUANTIZE"

    @cached_property
    def working(self) -> tuple[int, ...]:
        """The operators, but for those that only prepare a constant for another."""

        prepared = self.constants.intersection(self.consumers).difference(self.model.outputs)
        nodes = enumerate(self.model.nodes)
        return tuple(
            index for index, node in nodes if not (node.outputs and prepared.issuperset(node.outputs))
        )

    def is_fed(self, tensor: int) -> bool:
        """Whether a tensor needs a new value at each step."""
        return tensor != ABSENT and tensor not in self.constants and not self.model.tensors[tensor].variable

    def dimensions(self, tensor: int) -> tuple[int, ...]:
        """With -1 where any size will do."""
        return tuple(integers(self.graph.tensors[tensor].shapeSignature)) or self.model.tensors[tensor].shape

    def subgraphs(self, index: int) -> list[int]:
        return called_subgraphs(self.graph.operators[index])

    def keeps_off(self, index: int) -> bool:
        """Whether the operator only calls others that no delegate is to run."""
        names = [self.root.subgraphs[number].name or b"" for number in self.subgraphs(index)]
        return bool(names) and all(name.startswith(KEPT_OFF) for name in names)

    def subgraph(self, number: int) -> "Network":
        """Another subgraph, as a model of its own."""
        return read_network(pack(promoted(self.root, number)))

    def is_hybrid(self, node: Node) -> bool:
        """Whether TFLite rounds the node's float input to 8 bits, to multiply it by quantized weights."""
        tensors = [(i, self.model.tensors[i]) for i in operands(node)]
        return (
            node.operator != DETECTOR
            and any(t.dtype.kind == "f" for _, t in tensors)
            and any(t.quantization and i in self.constants for i, t in tensors)
        )

    @cached_property
    def _inner(self) -> list["Network"]:
        numbers = {number for index in self.working for number in self.subgraphs(index)}
        return [self.subgraph(number) for number in sorted(numbers)]

    def rounds(self, index: int) -> bool:
        """Whether the operator rounds activations to steps, so that it can honestly be one step off."""
        node = self.model.nodes[index]
        if self.subgraphs(index):
            return any(self.subgraph(number).any_rounds for number in self.subgraphs(index))
        if not node.outputs or operator_tolerance(self.model, node) == "exact":
            return False
        output = self.model.tensors[node.outputs[0]].quantization
        if node.operator == "QUANTIZE" and output:
            # Between uint8 and int8 only the zero point moves.
            source = self.model.tensors[node.inputs[0]].quantization
            return source is None or source.scales != output.scales
        return bool(output) or self.is_hybrid(node) or node.operator == "FAKE_QUANT"

    @cached_property
    def any_rounds(self) -> bool:
        return any(map(self.rounds, self.working))

    @cached_property
    def is_quantized(self) -> bool:
        """Whether any activation is quantized, even if only an input."""
        nodes = [self.model.nodes[index] for index in self.working]
        active = {i for node in nodes for i in (*operands(node), *node.outputs)} - self.constants
        return (
            any(self.model.tensors[i].quantization for i in active)
            or any(self.is_hybrid(node) or node.operator == "FAKE_QUANT" for node in nodes)
            or any(inner.is_quantized for inner in self._inner)
        )

    @cached_property
    def is_stateful(self) -> bool:
        used = (self.model.tensors[i] for i in self.consumers)
        return (
            any(tensor.variable for tensor in used)
            or "ASSIGN_VARIABLE" in self.model.operators
            or any(inner.is_stateful for inner in self._inner)
        )

    @property
    def is_single(self) -> bool:
        return len(self.working) == 1 and not self._inner

    @property
    def tolerance(self) -> ToleranceClass:
        if self.is_single:
            return operator_tolerance(self.model, self.model.nodes[self.working[0]])
        return "quantized-model" if self.any_rounds else "model"

    @cached_property
    def inputs(self) -> list[Port]:
        """Every listed input, even constants and variables."""
        return self._ports("input", self.model.inputs)

    @cached_property
    def fed(self) -> list[Port]:
        return [port for port in self.inputs if self.is_fed(port.index)]

    @cached_property
    def outputs(self) -> list[Port]:
        return self._ports("output", self.model.outputs)

    @cached_property
    def variables(self) -> list[Port]:
        """Whether or not they are listed as inputs. A reproducer gives their state under these keys."""
        tensors = enumerate(self.model.tensors)
        return [Port(ABSENT, i, each, f"state_{i}", "", each.shape) for i, each in tensors if each.variable]

    def _ports(self, role: str, indices: Iterable[int]) -> list[Port]:
        signatures = (each for each in self.root.signatureDefs or () if each.subgraphIndex == 0)
        aliases = {m.tensorIndex: text(m.name) for s in signatures for m in getattr(s, f"{role}s") or ()}
        ports = []
        for position, index in enumerate(indices):
            if index != ABSENT:
                names = f"{role}_{position}", aliases.get(index, "")
                ports.append(Port(position, index, self.model.tensors[index], *names, self.dimensions(index)))
        return ports

    def entry_points(self) -> dict[str, "Network"]:
        """The main subgraph under "", and each other signature under its name, as a model of its own."""
        others = {s.subgraphIndex: text(s.signatureKey) for s in self.root.signatureDefs or ()}
        others.pop(0, None)
        return {"": self, **{name or f"subgraph-{n}": self.subgraph(n) for n, name in others.items()}}


def operands(node: Node) -> list[int]:
    return [index for index in node.inputs if index != ABSENT]


def _check_references(root: Any) -> None:
    def inside(indices: Any, size: int, lowest: int = 0) -> bool:
        return indices is None or all(lowest <= index < size for index in indices)

    graphs = root.subgraphs or ()
    sound = bool(graphs) and inside([s.subgraphIndex for s in root.signatureDefs or ()], len(graphs))
    for graph in graphs:
        tensors, nodes = graph.tensors or (), graph.operators or ()
        sound &= inside([tensor.buffer for tensor in tensors], len(root.buffers or ()))
        sound &= inside([node.opcodeIndex for node in nodes], len(root.operatorCodes or ()))
        sound &= all(inside(called_subgraphs(node), len(graphs), 1) for node in nodes)
        sound &= all(inside(node.intermediates, len(tensors)) for node in nodes)
        for each in (graph, *nodes):
            sound &= inside(each.inputs, len(tensors), ABSENT) and inside(each.outputs, len(tensors))
    if not sound or _calls_itself(graphs):
        raise GoldenError(_DAMAGED)


def _calls_itself(graphs: Any) -> bool:
    calls = ([n for node in graph.operators or () for n in called_subgraphs(node)] for graph in graphs)
    try:
        TopologicalSorter(dict(enumerate(calls))).prepare()
    except CycleError:
        return True
    return False


def _without_opaque(root: Any, opaque: Iterable[int]) -> bytes:
    root, graph = copy(root), copy(root.subgraphs[0])
    root.subgraphs, root.buffers = [graph], [*root.buffers, schema.BufferT()]
    graph.tensors = list(graph.tensors)
    for index in opaque:
        tensor = graph.tensors[index] = copy(graph.tensors[index])
        tensor.buffer, tensor.sparsity = len(root.buffers) - 1, None
        if type_name(tensor) not in DTYPES:
            tensor.type = schema.TensorType.UINT8
    return pack(root)


def _plain(tensor: Tensor) -> Tensor:
    """Some tools give every tensor a scale of 1, which must not earn an int32 a step of tolerance."""
    idle = tensor.dtype.itemsize > 2 and tensor.quantization == Quantization((1.0,))
    return replace(tensor, quantization=None) if idle else tensor


def _with_empty_constants(model: Model) -> Model:
    """A constant without elements has no bytes in the file. It is told by being read and never written."""
    written = {*model.inputs, *(index for node in model.nodes for index in node.outputs)}
    read = {index for node in model.nodes for index in operands(node)}
    tensors = list(model.tensors)
    for index in read - written:
        if 0 in (tensor := tensors[index]).shape and not tensor.variable:
            tensors[index] = replace(tensor, data=np.zeros(tensor.shape, tensor.dtype))
    return replace(model, tensors=tuple(tensors))


def read_network(content: bytes) -> Network:
    root = unpack(content)
    _check_references(root)
    left_out: list[str] = []
    if custom := custom_operators(root):
        content, left_out = without_custom(root)
        root = unpack(content)
    tensors = root.subgraphs[0].tensors or ()
    opaque = frozenset(i for i, t in enumerate(tensors) if t.sparsity or type_name(t) not in DTYPES)
    model = read_model(_without_opaque(root, opaque) if opaque else content)
    model = _with_empty_constants(replace(model, tensors=tuple(map(_plain, model.tensors))))
    return Network(content, root, model, opaque, tuple(custom), tuple(left_out))
