"""The model that is to be put right, with its goldens and what rewrites have to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armnn_generator.cutting.trace import exposing
from armnn_generator.networks.network import Network
from armnn_golden.case import Array, Case
from armnn_golden.diff import identical
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.faults.traits import Profile, profiles


class NotRewritten(Exception):
    """A rewrite does not apply to an operator."""


@dataclass(frozen=True, eq=False)
class Original:
    network: Network
    cases: Mapping[int, Sequence[Case]]
    """By the subgraph of their entry point."""
    resets_state: bool
    reference: Reference

    @cached_property
    def profiles(self) -> list[list[Profile]]:
        return profiles(self.network.content)

    @cached_property
    def _at_each_size(self) -> list[dict[int, Array]]:
        """What follows from constants and shapes: for the first sample, and with each free size doubled."""
        network = self.network
        tensors = sorted((network.prepared | network.sizes) - network.opaque)
        if not tensors or 0 not in self.cases:
            return [{}]
        first = {position: values[:1] for position, values in self.cases[0][0].inputs.items()}
        sizes = ((port.position, *each) for port in network.fed for each in enumerate(port.dimensions, 1))
        free = [(position, axis) for position, axis, size in sizes if size < 0]
        inputs = [first, *({**first, position: first[position].repeat(2, axis)} for position, axis in free)]
        # Inputs tend to share their batch, and then fit only if they grow together.
        inputs.append({n: values.repeat(2, 1) if (n, 1) in free else values for n, values in first.items()})
        answers = self.reference.each([(exposing(network, tensors), each, {}) for each in inputs])
        has_failed = [isinstance(answer, ReferenceFailed) for answer in answers]
        is_excused = [False, *(axis == 1 for _, axis in free), False]
        found = [
            {tensor: values[0, ...] for tensor, values in zip(tensors, answer, strict=True)}
            for answer in answers
            if not isinstance(answer, ReferenceFailed)
        ]
        if any(failed and not excused for failed, excused in zip(has_failed, is_excused, strict=True)):
            prepared = network.prepared - network.opaque if found else ()
            return [{tensor: found[0][tensor] for tensor in prepared}]
        return found

    @cached_property
    def constant_results(self) -> dict[int, Array]:
        """The computed tensors that are the same for every input, of whatever size."""
        first, *others = self._at_each_size
        return {
            i: values for i, values in first.items() if all(identical(values, each[i]) for each in others)
        }

    def shape_with_one_free_size(self, tensor: int) -> Array | None:
        """A computed shape as a constant. RESHAPE works out a size of -1 for itself."""
        if tensor not in self._at_each_size[0]:
            return None
        shapes = np.array([each[tensor] for each in self._at_each_size])
        shape = np.where((shapes == shapes[0]).all(axis=0), shapes[0], -1).astype(shapes.dtype)
        return shape if np.count_nonzero(shape == -1) <= 1 else None
