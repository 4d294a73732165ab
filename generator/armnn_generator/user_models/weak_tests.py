"""Finds samples that could hide a fault: outputs that are saturated or never vary, and wrong labels."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from armnn_generator.authoring.oracle import CLAMPS, FUSED
from armnn_generator.networks.network import Network, Port
from armnn_generator.networks.oracle import operator_tolerance
from armnn_generator.tflite.model import Node
from armnn_golden.case import DETECTOR, Array, Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn

_SATURATED_SHARE = 0.9
# A trained model is sure of most real samples, which does no harm while there are this many others.
_ENOUGH_SOUND = 16
_MARGIN = 1e-4
_RANGES: dict[str, tuple[float, float | None]] = {
    "SOFTMAX": (0, 1),
    "LOGISTIC": (0, 1),
    "TANH": (-1, 1),
    **CLAMPS,
}
_SCORING = ("SOFTMAX", "LOGISTIC")
_BOUNDLESS = (-math.inf, math.inf)


def _ends(network: Network, index: int) -> tuple[float, float]:
    """The lowest and highest real value that a tensor can take, as far as its producers tell."""
    tensor = network.model.tensors[index]
    low, high = _BOUNDLESS
    if tensor.quantization and len(tensor.quantization.scales) == 1:
        limits = np.iinfo(tensor.dtype)
        low, high = tensor.decode(np.array([limits.min, limits.max])).tolist()
    if index not in network.producers or not (tensor.quantization or tensor.dtype.kind == "f"):
        return low, high
    node = network.model.nodes[network.producers[index]]
    below, above = _RANGES.get(node.operator) or _RANGES.get(node.options.get(FUSED, ""), _BOUNDLESS)
    if _passes_on(network, node, index):
        below, above = _ends(network, node.inputs[0])
    return max(low, below), min(high, math.inf if above is None else above)


def _is_scores(network: Network, index: int) -> bool:
    """Whether the tensor holds the scores of classes, of which most are rightly 0 if there are many."""
    if index not in network.producers:
        return False
    node = network.model.nodes[network.producers[index]]
    if node.operator in _SCORING:
        return True
    return _passes_on(network, node, index) and _is_scores(network, node.inputs[0])


def _passes_on(network: Network, node: Node, output: int) -> bool:
    """Whether the node's output has the values of its first operand, which an earlier node computed."""
    keeps_values = node.operator.endswith("QUANTIZE") or operator_tolerance(network.model, node) == "exact"
    return keeps_values and network.producers.get(node.inputs[0], math.inf) < network.producers[output]


def is_saturated(network: Network, port: Port, values: Array) -> bool:
    low, high = _ends(network, port.index)
    margin = _MARGIN * (high - low) if math.isfinite(high - low) else 0
    real = port.tensor.decode(values)
    is_free = (real > low + margin) & (real < high - margin)
    if _is_scores(network, port.index) and is_free.any():
        is_free = is_free[~(real <= low + margin)]
    return bool(values.size and 1 - is_free.mean() > _SATURATED_SHARE)


def weaknesses(
    network: Network, outputs: Sequence[Sequence[Array]], others: Sequence[Sequence[Array]] | None
) -> Iterator[str]:
    """`outputs` are each sample's. `others` are for further inputs, or None if there were no two inputs."""
    counts = {node.outputs[-1] for node in network.model.nodes if node.operator == DETECTOR}
    for port in (port for port in network.outputs if port.index not in counts | network.constants):
        count = sum(is_saturated(network, port, each[port.position]) for each in outputs)
        if count and len(outputs) - count < _ENOUGH_SOUND:
            yield (
                f"{port} is saturated or not finite in {count} of {len(outputs)} samples, "
                "which hides errors; give other --inputs"
            )
        # Adding 0 makes -0.0 the same as 0.0.
        steps = ((step + 0).tobytes() for each in (*outputs, *(others or ())) for step in each[port.position])
        first = next(steps)
        should_vary = others is not None and first and port.index not in network.sizes
        if should_vary and all(step == first for step in steps):
            yield f"{port} does not vary with the input, so it tests little; give other --inputs"


_ENOUGH_SAMPLES = 10
_LOW_ACCURACY = 0.3


def _scores(case: Case) -> Array | None:
    """The last step of the first output that can hold a score for each class."""
    for values, quantum in zip(case.outputs, case.quanta, strict=True):
        is_vector = values.ndim > 1 and 1 < values.shape[-1] == values[0].size
        if is_vector and (quantum or values.dtype.kind == "f"):
            return np.ravel(values[-1])
    return None


def check_labels(cases: Sequence[Case], warn: Warn) -> None:
    """Wrong labels or scaling would leave an accuracy so low that no fault could lower it."""
    offsets = []
    for case in cases:
        if case.label is not None and (scores := _scores(case)) is not None:
            if case.label >= len(scores):
                raise GoldenError(
                    f"{case.sample or case.name} has the label {case.label}, "
                    f"but the model's classes are 0 to {len(scores) - 1}"
                )
            offsets.append(int(scores.argmax()) - case.label)
    if len(offsets) < _ENOUGH_SAMPLES or offsets.count(0) >= _LOW_ACCURACY * len(offsets):
        return
    advice = "check the labels, and how the inputs are scaled (--normalize)"
    for shift, words in ((1, "1 more"), (-1, "1 less")):
        if offsets.count(shift) > len(offsets) / 2:
            advice = f"{offsets.count(shift)} would be if each label were {words}"
    warn(f"on the reference, only {offsets.count(0)} of {len(offsets)} samples are right; {advice}")
