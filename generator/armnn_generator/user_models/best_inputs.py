"""Runs made-up inputs on the reference, and keeps those that test a model best."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network
from armnn_generator.user_models.random_inputs import input_shapes, invented
from armnn_generator.user_models.weak_tests import is_saturated
from armnn_golden.case import Array, Case
from armnn_golden.diff import identical
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.targets.memory import OutOfMemory

_SAMPLES = 4

Outputs = tuple[Array, ...]
Answered = tuple[Sample, Outputs]


def _answered(network: Network, samples: Iterable[Sample], reference: Reference) -> Iterator[Answered]:
    """Each different sample that the reference can run. Raises if there is none."""
    seen: set[tuple[bytes, ...]] = set()
    failures = []
    for sample in samples:
        key = tuple(values.tobytes() for values in sample.inputs.values())
        if key not in seen:
            seen.add(key)
            try:
                yield sample, reference.outputs(network.content, sample.inputs)
            # A made-up integer may be a size.
            except (ReferenceFailed, OutOfMemory) as error:
                failures.append(error)
    if len(failures) == len(seen):
        raise failures[0]


def _best(network: Network, draws: Iterable[Answered]) -> list[Answered]:
    sound, saturated, infinite = [], [], []
    for sample, outputs in draws:
        if not all(np.isfinite(values).all() for values in outputs):
            infinite.append((sample, outputs))
        elif any(is_saturated(network, port, outputs[port.position]) for port in network.outputs):
            saturated.append((sample, outputs))
        else:
            sound.append((sample, outputs))
        if len(sound) == _SAMPLES:
            break
    return ([*sound, *saturated] or infinite)[:_SAMPLES]


def best_inputs(network: Network, reference: Reference, resets_state: bool) -> list[Answered]:
    """The first few samples with sound outputs; saturated ones only to make up the number."""
    choices, failures = input_shapes(network, resets_state), []
    for shapes in choices:
        try:
            return _best(network, _answered(network, invented(network, shapes), reference))
        except (ReferenceFailed, OutOfMemory) as error:
            failures.append(error)
    if len(choices) == 1:
        raise failures[0]
    tried = ", ".join(" and ".join(str(list(shape[1:])) for shape in each.values()) for each in choices)
    raise GoldenError(
        f"none of the sizes that were tried for its dynamic dimensions fits ({tried}): {failures[0]}"
    )


def other_outputs(network: Network, cases: Sequence[Case], reference: Reference) -> list[Outputs] | None:
    """What is needed besides the cases to tell whether outputs vary; None if that cannot be told."""
    fed = (
        tuple(values[step].tobytes() for values in case.inputs.values())
        for case in cases
        for step in range(case.steps)
    )
    first = next(fed)
    if any(each != first for each in fed):
        return []
    found = []
    if network.fed and cases[0].source == "reference":
        shapes = {position: values.shape for position, values in cases[0].inputs.items()}
        with suppress(ReferenceFailed, OutOfMemory):
            for _, outputs in _answered(network, invented(network, shapes), reference):
                found.append(outputs)
                if not any(map(identical, outputs, cases[0].outputs)):
                    break
    return found or None
