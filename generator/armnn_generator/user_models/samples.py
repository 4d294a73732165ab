"""Makes a sample of the arrays that a user gives."""

from collections.abc import Mapping, Sequence

import numpy as np

from armnn_generator.cutting.network import Network, Port
from armnn_generator.cutting.trace import Sample
from armnn_generator.user_models.arrays import Arrays, converted, listed, readings
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError


def _fits(shape: Sequence[int], port: Port) -> bool:
    wanted = port.dimensions
    return len(shape) == len(wanted) and all(w in (-1, s) for s, w in zip(shape, wanted, strict=True))


def _shaped(values: Array, port: Port, steps: bool) -> Array:
    """With a leading axis of steps."""
    fits_with_steps = values.ndim > 0 and len(values) > 0 and _fits(values.shape[1:], port)
    if steps and fits_with_steps:
        return values
    if not steps and _fits(values.shape, port):
        return values[None]
    advice = "; --steps reads a leading axis as successive invocations" if fits_with_steps else ""
    after = ", after a leading axis of steps" if steps else ""
    raise GoldenError(
        f"an array has the shape {list(values.shape)}, but the model wants {port}{after}{advice}"
    )


def _bind(network: Network, pairs: Sequence[tuple[Port, Array]], steps: bool) -> Sample:
    inputs, state = {}, {}
    if len({port.position for port, _ in pairs}) < len(pairs):
        raise GoldenError(f"gives one input under two names; the model wants {listed(network.fed)}")
    for port, given in pairs:
        values = converted(given, port)
        if port.tensor.variable:
            state[port.index] = _shaped(values, port, steps=False)[0, ...]
        elif network.is_fed(port.index):
            inputs[port.position] = _shaped(values, port, steps)
        elif port.tensor.data is None or not np.array_equal(values, port.tensor.data):
            raise GoldenError(f"{port} is a constant of the model, with other values; leave it out")
    if absent := [port for port in network.fed if port.position not in inputs]:
        raise GoldenError(f"the model also wants {listed(absent)}")
    if len(counts := {len(values) for values in inputs.values()}) > 1:
        raise GoldenError(f"the inputs have different numbers of steps: {sorted(counts)}")
    return Sample(dict(sorted(inputs.items())), state)


def bind(networks: Mapping[str, Network], arrays: Arrays, steps: bool) -> tuple[str, Sample]:
    """The first entry point that the arrays fit, and the sample that they make for it."""
    problems: dict[str, GoldenError] = {}
    for entry, network in networks.items():
        try:
            for pairs in readings(arrays, network.inputs, network.fed):
                try:
                    return entry, _bind(network, pairs, steps)
                except GoldenError as error:
                    problems.setdefault(entry, error)
        except GoldenError as error:
            problems[entry] = error
    causes = (
        f"for signature {entry!r}, {error}" if entry else str(error) for entry, error in problems.items()
    )
    raise GoldenError(f"{arrays.where}: {'; '.join(causes)}")
