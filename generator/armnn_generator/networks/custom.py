"""Leaves out of a model the custom operators that the reference lacks, and all that depends on them."""

from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from armnn_generator.tflite import custom_options
from armnn_generator.tflite.extract import promoted
from armnn_generator.tflite.flatbuffer import has_data, is_custom, operator_name, pack, unpack, write_model
from armnn_generator.tflite.model import Model, Node
from armnn_generator.tflite.references import called_subgraphs, integers
from armnn_golden.case import DETECTOR
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference


class Remainder(NamedTuple):
    content: bytes
    left_out: list[str]
    """Each operator that is gone, by its index in the original and its name."""


def _custom_name(root: Any, node: Any) -> str:
    """Empty if the reference can run the operator."""
    code = root.operatorCodes[node.opcodeIndex]
    name = operator_name(code)
    if name == DETECTOR:
        classes = custom_options.read_options(name, node.customOptions)["max_classes_per_detection"]
        return "" if classes == 1 else f"{DETECTOR} with several classes for a box"
    return "" if not is_custom(code) or name in custom_options.DEFAULTS or _reference_has(name) else name


@cache
def _reference_has(name: str) -> bool:
    """Asks it to load that operator with no operands. Only an unknown one is refused for its name."""
    root = unpack(write_model(Model((), (Node("ABS", (), ()),), (), ())))
    (code,) = root.operatorCodes
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = name
    root.subgraphs[0].operators[0].customOptions = list(flexbuffers.Dumps({}))
    with Reference() as reference:
        (answer,) = reference.each([(pack(root), {}, {})])
    # Text is all that the interpreter's errors carry.
    return not any(words in str(answer) for words in ("unresolved custom op", "Flex delegate"))


def custom_operators(root: Any) -> list[str]:
    """In any subgraph of a ModelT."""
    names = (_custom_name(root, node) for graph in root.subgraphs for node in graph.operators or ())
    return list(dict.fromkeys(filter(None, names)))


def named(custom: Sequence[str]) -> str:
    """Such as "Flex operator 'FlexErf'"."""
    kinds = dict.fromkeys("Flex" if name.startswith("Flex") else "custom" for name in custom)
    return f"{' and '.join(kinds)} operator{'s' if len(custom) > 1 else ''} {', '.join(map(repr, custom))}"


def _needs_custom(root: Any, node: Any) -> bool:
    inner = (each for number in called_subgraphs(node) for each in root.subgraphs[number].operators or ())
    return bool(_custom_name(root, node)) or any(_needs_custom(root, each) for each in inner)


def _without_idle_weights(root: Any, nodes: Sequence[Any], outputs: Sequence[int]) -> list[Any]:
    """Drops what only unpacks weights that nothing reads any more. As outputs, those would break XNNPACK."""
    tensors = enumerate(root.subgraphs[0].tensors)
    weights = {index for index, tensor in tensors if has_data(root, tensor)}
    for node in nodes:
        name = operator_name(root.operatorCodes[node.opcodeIndex])
        if name in ("DEQUANTIZE", "DENSIFY") and weights.issuperset(integers(node.inputs)):
            weights.update(integers(node.outputs))
    read, kept = set(outputs), []
    for node in reversed(nodes):
        results = set(integers(node.outputs))
        if not (results and results <= weights - read):
            kept.append(node)
            read.update(integers(node.inputs))
    return kept[::-1]


def without_custom(root: Any) -> Remainder:
    """The main subgraph's other operators. What they hand to one that is gone becomes an output."""
    graph = root.subgraphs[0]
    kept, left_out = [], []
    lost: set[int] = set()
    handed_on: list[int] = []
    for index, node in enumerate(graph.operators or ()):
        if _needs_custom(root, node) or not lost.isdisjoint(integers(node.inputs)):
            name = _custom_name(root, node) or operator_name(root.operatorCodes[node.opcodeIndex])
            left_out.append(f"{index} {name}")
            lost.update(integers(node.outputs))
            handed_on += integers(node.inputs)
        else:
            kept.append(node)
    own = [tensor for tensor in integers(graph.outputs) if tensor not in lost]
    kept = _without_idle_weights(root, kept, own)
    computed = {tensor for node in kept for tensor in integers(node.outputs)}
    outputs = list(dict.fromkeys([*own, *(tensor for tensor in handed_on if tensor in computed)]))
    if computed.isdisjoint(outputs):
        raise GoldenError(
            f"nothing in the model can be computed without the {named(custom_operators(root))}, "
            "which the reference lacks; convert it with builtin operators alone"
        )
    smaller, main = copy(root), copy(graph)
    main.operators, main.outputs = kept, outputs
    smaller.subgraphs = [main, *root.subgraphs[1:]]
    smaller = promoted(smaller, 0)
    for signature in smaller.signatureDefs:
        signature.outputs = [each for each in signature.outputs or () if each.tensorIndex in outputs]
    others = [each for each in root.signatureDefs or () if each.subgraphIndex]
    left_out += [f"signature {(each.signatureKey or b'').decode(errors='replace')}" for each in others]
    return Remainder(pack(smaller), left_out)
