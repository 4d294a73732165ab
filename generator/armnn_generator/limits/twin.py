"""Describes a model's exposed twin, with how strongly each operator passes on an error in its operands."""

import math

import numpy as np

from armnn_generator.cutting.network import operands
from armnn_generator.cutting.trace import computed
from armnn_generator.limits.evaluation import Evaluator, Unmeasurable, Values
from armnn_generator.limits.graph import RoundingGraph, is_discrete, step_of
from armnn_generator.tflite.flatbuffer import outputs_field
from armnn_golden.case import DETECTOR
from armnn_golden.diff import magnitude
from armnn_golden.twin import Twin, TwinTensor, float_unit

# After one of these, an error within tolerance can become a large one.
EDGES = ("CAST", "CEIL", "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "ROUND", "SIGN", DETECTOR)


def make_twin(graph: RoundingGraph, evaluator: Evaluator, plain: Values | None) -> Twin | None:
    """Without the `plain` values no gain is known. None if there is nothing to expose."""
    network = graph.network
    exposed = set(computed(network, network.working)) - network.sizes
    tensors = []
    for index in network.working:
        node = network.model.nodes[index]
        sources = sorted(exposed.intersection(operands(node)))
        gains = _gains(evaluator, index, sources, plain) if plain and node.operator not in EDGES else {}
        for output in (tensor for tensor in node.outputs if tensor in exposed):
            tensor = evaluator.tensor(output)
            rounding = 0.0
            if tensor.quantization and index in graph.rounding:
                # Two kernels can each be that far from the true result, on opposite sides.
                rounding = 2 * graph.kernel_steps[index]
            elif tensor.dtype.kind == "f" and index in graph.inexact:
                rounding = 1.0
            gain = None if is_discrete(tensor) else gains.get(output)
            tensors.append(TwinTensor(output, index, sources, bool(tensor.quantization), rounding, gain))
    twin = Twin(outputs_field(network.content), network.model.outputs, tuple(tensors))
    return twin if twin.inner else None


def _gains(evaluator: Evaluator, index: int, sources: list[int], plain: Values) -> dict[int, float]:
    """How many units each output moves if all sources move by one: in the same way, or each in its own."""
    if not sources:
        return {}

    def unit(tensor: int) -> float:
        return step_of(evaluator.tensor(tensor)) or float_unit(magnitude(plain[tensor]))

    def moved(random: np.random.Generator | None) -> Values:
        values = dict(plain)
        for source in sources:
            tensor = evaluator.tensor(source)
            if not is_discrete(tensor):
                signs = random.integers(0, 2, plain[source].shape, np.int8) * 2 - 1 if random else 1
                values[source] = tensor.encode(tensor.decode(plain[source]) + signs * unit(source))
        return values

    try:
        trials = [evaluator.results(index, moved(random)) for random in (None, np.random.default_rng(0))]
    except Unmeasurable:
        return {}
    gains = {}
    for output in trials[0]:
        tensor = evaluator.tensor(output)
        if is_discrete(tensor) or any(trial[output].shape != plain[output].shape for trial in trials):
            continue
        with np.errstate(invalid="ignore"):
            results = np.stack([tensor.decode(tensor.encode(trial[output])) for trial in trials])
            gain = float(np.abs(results - tensor.decode(plain[output])).max(initial=0)) / unit(output)
        if math.isfinite(gain):
            # A power of two, so that most samples of a model share one twin.
            gains[output] = 2.0 ** math.ceil(math.log2(max(gain, 1)) - 1e-3)
    return gains
