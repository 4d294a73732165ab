"""Makes a sample of the arrays that a user gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, Port
from armnn_generator.samples.arrays import Arrays, converted, listed, readings
from armnn_generator.samples.scaling import Scaling
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError

Pairs = Sequence[tuple[Port, Array]]
Bound = TypeVar("Bound")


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
    batched = np.expand_dims(values, 1) if steps and values.ndim and len(values) else values[None, None]
    if _fits(batched.shape[1:], port) and (values.ndim or not steps):
        return batched
    advice = "; --steps reads a leading axis as successive invocations" if fits_with_steps else ""
    after = ", after a leading axis of steps" if steps else ""
    raise GoldenError(
        f"an array has the shape {list(values.shape)}, but the model wants {port}{after}{advice}"
    )


def _bind(network: Network, pairs: Pairs, steps: bool, scaling: Scaling | None) -> Sample:
    if scaling and len(network.fed) != 1:
        raise GoldenError(f"--normalize is for one input, but the model wants {listed(network.fed)}")
    inputs, state = {}, {}
    if len({port.index if port.tensor.variable else port.key for port, _ in pairs}) < len(pairs):
        raise GoldenError(f"gives one input under two names; the model wants {listed(network.fed)}")
    for port, given in pairs:
        values = scaling.stored(given, port) if scaling and port in network.fed else converted(given, port)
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


def bind(
    networks: Mapping[str, Network], arrays: Arrays, steps: bool, scaling: Scaling | None = None
) -> tuple[str, Sample]:
    """The first entry point that the arrays fit, and the sample that they make for it."""
    return _first_fit(networks, arrays, lambda network, pairs: _bind(network, pairs, steps, scaling))


def check_shapes(networks: Mapping[str, Network], arrays: Arrays, steps: bool) -> None:
    """Refuses what `bind` would for its names or shapes, without a look at the values."""

    def check(network: Network, pairs: Pairs) -> None:
        for port, values in pairs:
            _shaped(values, port, steps and network.is_fed(port.index))

    _first_fit(networks, arrays, check)


def _first_fit(
    networks: Mapping[str, Network], arrays: Arrays, attempt: Callable[[Network, Pairs], Bound]
) -> tuple[str, Bound]:
    problems: dict[str, GoldenError] = {}
    for entry, network in networks.items():
        try:
            for pairs in readings(arrays, [*network.variables, *network.inputs], network.fed):
                try:
                    return entry, attempt(network, pairs)
                except GoldenError as error:
                    problems.setdefault(entry, error)
        except GoldenError as error:
            problems[entry] = error
    causes = (
        f"for signature {entry!r}, {error}" if entry else str(error) for entry, error in problems.items()
    )
    raise GoldenError(f"{arrays.where}: {'; '.join(causes)}")
