"""Holds the reference's answer to a one-operator case against that operator's oracle."""

from dataclasses import replace

from armnn_generator.authoring.oracle import FUSED, NoOracle, evaluate, evaluate_unrounded
from armnn_generator.authoring.ties import tie_limits
from armnn_generator.networks.network import Network
from armnn_generator.networks.oracle import as_tflite_reads, is_described, oracle_outputs, reference_fault
from armnn_generator.operators import OPERATORS
from armnn_generator.tflite.model import Node
from armnn_golden.case import DETECTOR, Array, Case
from armnn_golden.diff import comparable, magnitude, measure
from armnn_golden.messages import Warn
from armnn_golden.policy import Policy

HYBRID = "The reference rounds activations to 8 bits before it multiplies them by quantized weights."
# A long float32 sum drifts from the float64 one by more than the tolerance, and alike in Arm NN.
_BEYOND_ROUNDING = 1e-3


def is_suspect(network: Network, node: Node) -> bool:
    """Whether the reference is known to be unreliable on such a node."""
    recurrent = node.operator.endswith(("LSTM", "RNN"))
    odd_activation = node.options.get(FUSED) == ("NONE" if recurrent else "TANH")
    return bool(node.outputs) and (odd_activation or bool(reference_fault(network.model, node)))


def oracle_answer(network: Network, case: Case) -> tuple[Array, ...] | None:
    """For a case of one operator, which `network` is the model of."""
    # Equal scores may come in any order, so the two need not agree place by place.
    if network.opaque or DETECTOR in case.operators:
        return None
    if not network.is_hybrid(network.model.nodes[network.working[0]]):
        return oracle_outputs(network.model, case.inputs, case.state)
    # Arm NN has no hybrid kernels: where it takes such a node, it dequantizes the weights, as oracles do.
    try:
        return evaluate(network.model, OPERATORS, case.inputs, case.state)
    except NoOracle:
        return None


def with_ties(network: Network, case: Case) -> Case:
    """The case, with the other neighbour as an alternative wherever its one rounding is a tie."""
    model = as_tflite_reads(network.model)
    outputs = [model.tensors[index] for index in model.outputs]
    described = all(is_described(model, node) for node in model.nodes)
    if network.opaque or not described or not any(tensor.quantization for tensor in outputs):
        return case
    try:
        unrounded = evaluate_unrounded(model, OPERATORS, case.inputs, case.state)
    except NoOracle:
        return case
    return replace(case, own_limits=tie_limits(outputs, unrounded, case.outputs))


def _is_rounding(ours: Array, theirs: Array) -> bool:
    return ours.dtype.kind == "f" and measure(ours, theirs).worst <= _BEYOND_ROUNDING * magnitude(theirs)


def crosschecked(network: Network, case: Case, policy: Policy, warn: Warn) -> Case:
    """The case with its ties, and with the oracle's outputs if they show the reference's to be wrong."""
    case = _overruled(network, case, policy, warn)
    return case if case.tolerance == "exact" else with_ties(network, case)


def _overruled(network: Network, case: Case, policy: Policy, warn: Warn) -> Case:
    answer = oracle_answer(network, case)
    if answer is None or policy.accepts(replace(case, outputs=answer), case.outputs):
        return case
    if policy.accepts(with_ties(network, replace(case, outputs=answer)), case.outputs):
        return case
    node = network.model.nodes[network.working[0]]
    reason = HYBRID if network.is_hybrid(node) else reference_fault(network.model, node)
    if not reason and all(map(_is_rounding, case.outputs, answer)):
        return case
    # Where the result is a decision or an integer, float64 can fall on the other side of an edge.
    arithmetic = case.tolerance != "exact" and (any(case.quanta) or answer[0].dtype.kind == "f")
    is_trusted = reason or arithmetic or is_suspect(network, node)
    if not (is_trusted and all(map(comparable, case.outputs, answer))):
        warn(f"the reference disagrees with the oracle of {node.operator}, but stays the golden")
        return case
    worst = max(deviation.worst for deviation in map(measure, case.outputs, answer))
    reason = reason or f"The reference is up to {worst:.3g} off the oracle of {node.operator}."
    return replace(case, outputs=answer, source="oracle", reason=reason)


def is_overruled(case: Case) -> bool:
    """Whether the reference was found wrong, rather than only to round as hybrid kernels do."""
    return case.source == "oracle" and case.reason != HYBRID
