"""What the built-in operators' declarations say about a model that was made elsewhere."""

from collections.abc import Mapping

from armnn_generator.authoring.oracle import NoOracle, evaluate, node_tolerance
from armnn_generator.networks.bias_scale import as_tflite_reads
from armnn_generator.operators import OPERATORS
from armnn_generator.tflite.model import ABSENT, Model, Node
from armnn_golden.case import DETECTOR, DTYPE_NAMES, Array, ToleranceClass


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
