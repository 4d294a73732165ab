"""What a model's graph says about rounding: where it happens, and which tensors it can reach."""

from functools import cached_property

import numpy as np

from armnn_generator.cutting.model_oracle import operator_tolerance
from armnn_generator.cutting.network import Network, operands
from armnn_generator.tflite.model import Node, Tensor
from armnn_golden.case import Entry
from armnn_golden.policy import load_policy

# The position of the output that holds indices.
RANKING = {"ARG_MAX": 0, "ARG_MIN": 0, "TOPK_V2": 1}
# At a model's end these turn scores into probabilities, whose spread is wide where that of the scores is not.
_SQUASHING = ("SOFTMAX", "LOGISTIC", "QUANTIZE")


def step_of(tensor: Tensor) -> float:
    """The real size of one quantization step; 0 if the tensor has none."""
    return max(tensor.quantization.scales) if tensor.quantization else 0.0


def is_discrete(tensor: Tensor) -> bool:
    return tensor.dtype.kind != "f" and not tensor.quantization


class RoundingGraph:
    """The body of a model is its quantized arithmetic. The tail is what follows that, or lies beside it."""

    def __init__(self, network: Network) -> None:
        self.network, self.model = network, network.model
        self.rounding = frozenset(filter(network.rounds, network.working))
        self.inexact = frozenset(
            index
            for index in network.working
            if self.model.nodes[index].outputs
            and operator_tolerance(self.model, self.model.nodes[index]) != "exact"
        )

    @cached_property
    def depth(self) -> dict[int, int]:
        """For each computed tensor, the most roundings on a way to it from the inputs."""
        depth: dict[int, int] = {}
        for index, node in enumerate(self.model.nodes):
            before = max((depth.get(tensor, 0) for tensor in operands(node)), default=0)
            for tensor in node.outputs:
                depth[tensor] = 0 if tensor in self.network.sizes else before + (index in self.rounding)
        return depth

    @cached_property
    def body(self) -> frozenset[int]:
        """The operators that round, but for those that only squash a result, and all between them."""
        needed: set[int] = set()
        body = set()
        for index in reversed(self.network.working):
            node = self.model.nodes[index]
            is_arithmetic = index in self.rounding and node.operator not in _SQUASHING
            if is_arithmetic or not needed.isdisjoint(node.outputs):
                needed.update(operands(node))
                if any(self.depth[tensor] for tensor in node.outputs):
                    body.add(index)
        return frozenset(body)

    @cached_property
    def tail(self) -> list[int]:
        return [index for index in self.network.working if index not in self.body]

    @cached_property
    def border(self) -> list[int]:
        """What the body hands on, to the tail or as an output."""
        used = {tensor for index in self.tail for tensor in operands(self.model.nodes[index])}
        used.update(self.model.outputs)
        return sorted(tensor for tensor in used if self.network.producers.get(tensor) in self.body)

    @cached_property
    def labels(self) -> frozenset[int]:
        """The tensors that hold indices, for which a near value is no better than a far one."""
        labels: set[int] = set()
        for index in self.tail:
            node = self.model.nodes[index]
            varying = set(operands(node)) - self.network.constants - self.network.sizes
            if node.operator in RANKING:
                labels.update(node.outputs[RANKING[node.operator] :])
            elif index not in self.inexact and varying and varying <= labels:
                labels.update(node.outputs)
        return frozenset(labels)

    def probability_step(self, tensor: int) -> float | None:
        """If the tensor is a softmax's output, at most reshaped or converted: the coarsest real step on the
        way, or 0 if it is float throughout."""
        step = 0.0
        while (index := self.network.producers.get(tensor)) is not None:
            node, step = self.model.nodes[index], max(step, step_of(self.model.tensors[tensor]))
            if node.operator not in ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "QUANTIZE", "DEQUANTIZE"):
                return step if node.operator == "SOFTMAX" else None
            tensor = node.inputs[0]
        return None

    @cached_property
    def kernel_steps(self) -> dict[int, float]:
        """For each operator that rounds, how many steps off the default policy lets it be alone."""
        policy = load_policy()

        def steps(node: Node) -> float:
            alone = Entry(
                "limits/alone", (node.operator,), operator_tolerance(self.model, node), "oracle", ""
            )
            output = np.empty(0, self.model.tensors[node.outputs[0]].dtype)
            return max(policy.tolerance(alone, output).steps, 1)

        return {index: steps(self.model.nodes[index]) for index in self.rounding & self.inexact}
