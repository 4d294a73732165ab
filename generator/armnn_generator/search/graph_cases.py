"""Makes cases of the graphs on which the reference and the oracles agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armnn_generator.networks.crosscheck import with_ties
from armnn_generator.networks.network import read_network
from armnn_generator.search.graph import Graph
from armnn_generator.tflite.flatbuffer import write_model
from armnn_golden.case import WHOLE_MODEL_CLASSES, Array, Case
from armnn_golden.diff import comparable
from armnn_golden.policy import load_policy
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.faults.traits import Profile, profiles

SUITE = "found"
_MARGIN = 8


@dataclass(frozen=True, eq=False)
class GraphCase:
    graph: Graph
    case: Case
    """Held to the limits of a single operator. Most graphs meet those, which spares the stepwise check."""

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles(self.case.model, self.case.inputs)[0]


def oracle_case(graph: Graph) -> Case:
    """With the oracles' outputs, which the reference has yet to confirm."""
    draft = graph.draft
    return Case(
        f"{SUITE}/graph",
        write_model(draft.model),
        draft.inputs,
        draft.outputs,
        draft.model.operators,
        "accumulating" if draft.tolerance in WHOLE_MODEL_CLASSES else draft.tolerance,
        draft.model.quanta,
        draft.state,
    )


def _magnified(answer: Sequence[Array], exact: Sequence[Array]) -> list[Array]:
    """If the reference's rounding takes much of a float's limit, another order of summing may exceed it."""

    def magnified(ours: Array, theirs: Array) -> Array:
        is_float = ours.dtype == np.float32 and comparable(ours, theirs)
        return np.asarray(theirs + _MARGIN * (ours - theirs)) if is_float else ours

    with np.errstate(all="ignore"):
        return list(map(magnified, answer, exact))


class Referee:
    """Holds the oracles against the reference."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._policy = reference, load_policy()

    def agreed(self, graphs: Sequence[Graph]) -> list[GraphCase]:
        """For those of the graphs whose answer is beyond doubt."""
        cases = list(map(oracle_case, graphs))
        answers = self._reference.each([(case.model, case.inputs, case.state) for case in cases])
        return [
            GraphCase(graph, replace(case, outputs=answer, made_by=self._reference.name))
            for graph, case, answer in zip(graphs, cases, answers, strict=True)
            if not isinstance(answer, ReferenceFailed)
            and self._policy.accepts(case, _magnified(answer, case.outputs))
        ]

    def as_a_users_model(self, drawn: GraphCase) -> Case:
        """With the class and the ties that `add` would give it."""
        network = read_network(drawn.case.model)
        case = replace(drawn.case, tolerance=network.tolerance)
        return with_ties(network, case) if network.is_single and case.tolerance != "exact" else case
