"""Equal rewrites that keep an operator's work on Arm NN. faults.toml says which fault each is for.

Each takes an operator of the main subgraph, and raises `NotRewritten` if it does not apply.
"""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.networks.oracle import odd_bias
from armnn_generator.tflite.model import ABSENT, Node
from armnn_generator.tflite.references import integers
from armnn_generator.workaround.editing import Editor
from armnn_generator.workaround.original import NotRewritten, Original
from armnn_generator.workaround.unroll import unroll_lstm

_CHANNELS = 3


def rescale_bias(editor: Editor, original: Original, index: int, node: Any) -> None:
    """States the scale in which TFLite reads the bias. Other operators may share its values."""
    found = odd_bias(original.network.model, original.network.model.nodes[index])
    if not found:
        raise NotRewritten
    position, quantization = found
    node.inputs = integers(node.inputs)
    bias = copy(editor.main.tensors[node.inputs[position]])
    bias.quantization = schema.QuantizationParametersT(
        scale=list(quantization.scales), zeroPoint=[0] * len(quantization.scales)
    )
    if node.inputs[position] not in original.network.stored:
        editor.main.tensors[node.inputs[position]] = bias
        return
    node.inputs[position] = len(editor.main.tensors)
    editor.main.tensors.append(bias)


def split_groups(editor: Editor, original: Original, index: int, node: Any) -> None:
    """A SPLIT of the channels, a convolution for each group, and a CONCATENATION."""
    network, (x, *parameters), (y,) = original.network, integers(node.inputs), integers(node.outputs)
    tensors = network.model.tensors
    groups = tensors[x].shape[_CHANNELS] // tensors[parameters[0]].shape[_CHANNELS]
    if groups < 2 or any(each != ABSENT and (tensors[each].data is None) for each in parameters):
        raise NotRewritten

    def part_of(image: int) -> int:
        *others, channels = original.network.dimensions(image)
        return editor.tensor(editor.main.tensors[image], (*others, channels // groups))

    def share_of(parameter: int, group: int) -> int:
        if parameter == ABSENT:
            return ABSENT
        like = copy(editor.main.tensors[parameter])
        values = np.split(np.asarray(tensors[parameter].data), groups)[group]
        if (whole := tensors[parameter].quantization) and len(whole.scales) > 1:
            scales = np.split(np.array(whole.scales), groups)[group].tolist()
            like.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[0] * len(scales))
        return editor.tensor(like, values.shape, values)

    parts, results = (tuple(part_of(image) for _ in range(groups)) for image in (x, y))
    convolutions = [copy(node) for _ in range(groups)]
    for group, each in enumerate(convolutions):
        each.inputs = [parts[group], *(share_of(parameter, group) for parameter in parameters)]
        each.outputs = [results[group]]
    axis = editor.constant(np.array(_CHANNELS, np.int32))
    split = Node("SPLIT", (axis, x), parts, "Split", {"num_splits": groups})
    join = Node("CONCATENATION", results, (y,), "Concatenation", {"axis": _CHANNELS})
    editor.replace(node, [editor.node(split), *convolutions, editor.node(join)])


def fold(editor: Editor, original: Original, index: int, node: Any) -> None:
    """Makes constants of its results, or else of its operands, if they follow from constants and shapes."""
    network, known = original.network, original.constant_results
    outputs, changed = integers(node.outputs), False
    if known.keys() >= set(outputs):
        producers = []
        for result in outputs:
            constant = editor.tensor(editor.main.tensors[result], known[result].shape, known[result])
            for reader in editor.main.operators:
                reader.inputs = [constant if each == result else each for each in integers(reader.inputs)]
            if result in network.model.outputs:
                producers.append(editor.reshape(constant, result, known[result].shape))
        editor.replace(node, producers)
        return
    node.inputs = integers(node.inputs)
    for position, operand in enumerate(node.inputs):
        is_shape = network.model.nodes[index].operator == "RESHAPE" and position == 1
        values = original.shape_with_one_free_size(operand) if is_shape else known.get(operand)
        if values is not None:
            node.inputs[position] = editor.tensor(editor.main.tensors[operand], values.shape, values)
            changed = True
    if not changed:
        raise NotRewritten


REWRITES: Mapping[str, Callable[[Editor, Original, int, Any], None]] = {
    "fold": fold,
    "rescale-bias": rescale_bias,
    "split-groups": split_groups,
    "unroll-lstm": unroll_lstm,
}
