"""TFLite takes a bias to be in units of input scale times weight scale, whatever scale the file gives it."""

from dataclasses import replace

import numpy as np

from armnn_generator.tflite.model import ABSENT, Model, Node, Quantization
from armnn_runner.worker.stepwise.operators import LAYERS

# A converter's own rounding of the product is far smaller.
_SAME = 1e-4


def odd_bias(model: Model, node: Node) -> tuple[int, Quantization] | None:
    """The bias's position and the quantization that TFLite uses for it, if the file states another."""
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
