"""The reference's value of every tensor of a model, and the cases that parts of the model make with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from armnn_generator.networks.network import Network, operands, read_network
from armnn_generator.tflite.extract import extracted
from armnn_generator.tflite.flatbuffer import pack
from armnn_generator.tflite.shape_operands import STRUCTURE
from armnn_golden.case import Array, Case, ToleranceClass
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference
from armnn_runner.worker.stepwise.graph import read_graphs
from armnn_runner.worker.stepwise.variants import with_outputs


class Uncuttable(GoldenError):
    """Some operators cannot be made a model of their own."""


@dataclass(frozen=True)
class Sample:
    """What one whole-model case feeds its model, keyed and shaped as in a `Case`."""

    inputs: Mapping[int, Array]
    state: Mapping[int, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Trace:
    """One sample's way through a model, by tensor index."""

    values: Mapping[int, Array]
    """With a leading axis of steps."""
    state: Mapping[int, Array]

    def with_values(self, tensors: Sequence[int], values: Sequence[Array]) -> "Trace":
        return Trace({**self.values, **dict(zip(tensors, values, strict=True))}, self.state)


def whole_case(
    network: Network, case_id: str, sample: Sample, outputs: Sequence[Array], made_by: str = ""
) -> Case:
    return Case(
        case_id,
        network.content,
        sample.inputs,
        tuple(outputs),
        network.model.operators,
        network.tolerance,
        network.model.quanta,
        sample.state,
        made_by=made_by,
    )


def computed(network: Network, nodes: Iterable[int]) -> list[int]:
    """What these operators produce that an array can hold."""
    return [i for node in nodes for i in network.model.nodes[node].outputs if i not in network.opaque]


def exposing(network: Network, tensors: Sequence[int]) -> bytes:
    """The model with these tensors as outputs. Read in any other way, they may have been overwritten."""
    return with_outputs(read_graphs(network.content)[0], tensors)


def traces(network: Network, samples: Sequence[Sample], reference: Reference) -> list[Trace]:
    tensors = computed(network, network.working)
    model, found = exposing(network, tensors), []
    for sample in samples:
        values = dict(zip(tensors, reference.outputs(model, sample.inputs, sample.state), strict=True))
        values.update({network.model.inputs[position]: each for position, each in sample.inputs.items()})
        found.append(Trace(values, sample.state))
    return found


def _with_constant_producers(network: Network, own: Sequence[int]) -> list[int]:
    nodes = list(own)
    for index in nodes:
        needed = (i for i in operands(network.model.nodes[index]) if i in network.prepared)
        nodes += sorted({network.producers[i] for i in needed} - set(nodes))
    return nodes


def _sizes_among(network: Network, own: Sequence[int], inputs: Sequence[int]) -> list[int]:
    sizes = [i for i in inputs if i in network.sizes and network.model.tensors[i].dtype.kind == "i"]
    if len(sizes) < len(inputs):
        return sizes
    # Arithmetic on sizes would have nothing left to compute, so only those that give a shape count.
    nodes = [network.model.nodes[index] for index in own]
    shaping = {
        i for node in nodes for n, i in enumerate(node.inputs) if n in STRUCTURE.get(node.operator, ())
    }
    return [i for i in sizes if i in shaping]


def _used_outside(network: Network, own: Sequence[int]) -> list[int]:
    """Arm NN treats an output that nothing uses differently, so it stays unused while there is another."""
    results, readers = computed(network, own), network.consumers
    used = [i for i in results if i in network.model.outputs or not set(readers.get(i, ())) <= set(own)]
    return used or [i for i in results if i not in readers]


@dataclass(frozen=True)
class Part:
    """Some operators of a model, with the constant producers that they need."""

    network: Network
    nodes: tuple[int, ...]
    inputs: tuple[int, ...]
    frozen: tuple[int, ...]
    """Sizes computed outside. TFLite knows them when it loads the whole model, so they become constants."""
    outputs: tuple[int, ...]

    @classmethod
    def of(cls, network: Network, chosen: Iterable[int], *, every_output: bool = False) -> "Part":
        """Its outputs are what the rest of the model uses, so that Arm NN can fuse inside it as before."""
        own = sorted(chosen)
        nodes = _with_constant_producers(network, own)
        inside = {i for index in nodes for i in network.model.nodes[index].outputs}
        taken = dict.fromkeys(i for index in own for i in operands(network.model.nodes[index]))
        inputs = [i for i in taken if i not in inside and network.is_fed(i)]
        frozen = _sizes_among(network, own, inputs)
        outputs = computed(network, own) if every_output else _used_outside(network, own)
        if not outputs or not network.opaque.isdisjoint(inputs):
            raise Uncuttable("it takes or gives no array of numbers")
        fed = tuple(i for i in inputs if i not in frozen)
        return cls(network, tuple(sorted(nodes)), fed, tuple(frozen), tuple(outputs))

    def _shapes(self, trace: Trace) -> dict[int, tuple[int, ...]]:
        tensors = (*self.inputs, *self.frozen, *computed(self.network, self.nodes))
        return {i: trace.values[i].shape[1:] for i in tensors if i in trace.values}

    def form(self, trace: Trace) -> object:
        """Equal for two traces if one model serves both."""
        return *self._shapes(trace).values(), *(trace.values[i][0].tobytes() for i in self.frozen)

    def case(
        self, case_id: str, alike: Sequence[Trace], tolerance: ToleranceClass | None = None
    ) -> tuple[Network, Case]:
        """The part as a model, and a case whose steps are those of traces of one form."""
        if not alike[0].values.keys() >= {*self.inputs, *self.frozen, *self.outputs}:
            raise Uncuttable("nothing computes one of its operands")
        first, ends = alike[0], (self.inputs, self.outputs)
        frozen = {i: first.values[i][0, ...] for i in self.frozen}
        root, places = extracted(self.network.root, self.nodes, ends, self._shapes(first), frozen)
        network = read_network(pack(root))
        state = {places[tensor]: value for tensor, value in first.state.items() if tensor in places}

        def joined(tensor: int) -> Array:
            steps = np.concatenate([each.values[tensor] for each in alike])
            return steps if self.inputs else steps[:1]

        fed = Sample(dict(enumerate(map(joined, self.inputs))), state)
        case = whole_case(network, case_id, fed, list(map(joined, self.outputs)))
        return network, replace(case, tolerance=tolerance or case.tolerance)
