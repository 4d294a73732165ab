"""What the built-in operators' declarations say about a model that was made elsewhere."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armnn_generator.authoring.oracle import NoOracle, evaluate, node_tolerance
from armnn_generator.operators import OPERATORS
from armnn_generator.tflite.model import ABSENT, Model, Node, Quantization
from armnn_golden.case import DETECTOR, DTYPE_NAMES, Array, ToleranceClass
from armnn_runner.worker.stepwise.operators import LAYERS

# A converter's own rounding of the product is far smaller.
_SAME = 1e-4


def odd_bias(model: Model, node: Node) -> tuple[int, Quantization] | None:
    """TFLite takes a bias to be in units of input scale times weight scale, whatever the file says. This is
    the bias's position and that quantization, if the file states another."""
    positions = LAYERS.get(node.operator)
    if not positions or max(positions) >= len(node.inputs) or ABSENT in (node.inputs[p] for p in positions):
        return None
    x, weights, bias = (model.tensors[node.inputs[position]] for position in positions)
    if not (x.quantization and weights.quantization) or bias.dtype.kind != "i":
        return None
    product = np.float32(x.quantization.scales[0]) * np.array(weights.quantization.scales, np.float32)
    stated = bias.quantization
    fits = stated and len(stated.scales) in (1, len(product)) and not any(stated.zero_points)
    if stated and fits and np.allclose(stated.scales, product, rtol=_SAME, atol=0):
        return None
    return positions[-1], Quantization(tuple(product.tolist()))


def as_tflite_reads(model: Model) -> Model:
    """The model for the oracles. Operators can share a bias, so a constant one gets a tensor of its own."""
    tensors, nodes = list(model.tensors), list(model.nodes)
    for index, node in enumerate(model.nodes):
        if found := odd_bias(model, node):
            position, quantization = found
            inputs = list(node.inputs)
            bias = replace(tensors[inputs[position]], quantization=quantization)
            if bias.data is None:
                tensors[inputs[position]] = bias
            else:
                inputs[position] = len(tensors)
                tensors.append(bias)
            nodes[index] = replace(node, inputs=tuple(inputs))
    return replace(model, tensors=tuple(tensors), nodes=tuple(nodes))


def operator_tolerance(model: Model, node: Node) -> ToleranceClass:
    """The class of one node. An operator without a declaration is taken for arithmetic."""
    operator = OPERATORS.get(node.operator)
    return node_tolerance(operator, node, model.tensors) if operator else "accumulating"


def reference_fault(model: Model, node: Node) -> str:
    """What the reference is known to get wrong on every node of this operator and type, or ""."""
    operator = OPERATORS.get(node.operator)
    dtype = DTYPE_NAMES[model.tensors[node.outputs[0]].dtype]
    return operator.reference_fault(f"-{dtype}") if operator else ""


def is_described(model: Model, node: Node) -> bool:
    """Oracles compute with real numbers, while these kernels round on the way or use the stored values."""
    operands = [model.tensors[index] for index in node.inputs if index != ABSENT]
    if node.operator == DETECTOR or not any(tensor.quantization for tensor in operands):
        return True
    hybrid = any(tensor.dtype.kind == "f" for tensor in operands)
    stateful = any(tensor.variable for tensor in operands)
    return not (hybrid or stateful or node.operator in ("CAST", "SCATTER_ND"))


def oracle_outputs(
    model: Model, inputs: Mapping[int, Array], state: Mapping[int, Array] = {}
) -> tuple[Array, ...] | None:
    """The oracles' outputs for inputs and state as in a `Case`, or None if no oracle applies."""
    if not all(is_described(model, node) for node in model.nodes):
        return None
    try:
        return evaluate(as_tflite_reads(model), OPERATORS, inputs, state)
    except NoOracle:
        return None
