"""Finds the shortest run of operators that fails, in a model whose operators are each right alone."""

from collections.abc import Callable, Sequence
from functools import cache

from armnn_generator.cutting.cutter import Place
from armnn_generator.cutting.trace import Part, Trace, Uncuttable
from armnn_generator.explain.explanation import FailingOperators, Judged
from armnn_generator.networks.network import Network
from armnn_golden.case import Case
from armnn_runner.execution.bisection import fewest


def shortest_stretch(
    network: Network, trace: Trace, whole: Judged, judge: Callable[[Case], Judged]
) -> FailingOperators | None:
    """None if only the model as it stands fails, as when the fault is in how it lists its outputs."""

    @cache
    def failure(nodes: tuple[int, ...]) -> Judged | None:
        try:
            # Under the whole case's id, so that a user's rule for it applies.
            _, case = Part.of(network, nodes).case(whole.case.id, [trace])
        except Uncuttable:
            return None
        found = judge(case)
        return found if found.is_wrong else None

    def fails(nodes: Sequence[int]) -> bool:
        return failure(tuple(nodes)) is not None

    def places(nodes: tuple[int, ...]) -> list[Place]:
        return [Place((index,), network.model.nodes[index].operator) for index in nodes]

    suspects = whole.suspects
    start = next(filter(fails, [*suspects, network.working]), ())
    nodes = tuple(fewest(start, fails)) if start else ()
    if nodes and (found := failure(nodes)):
        return FailingOperators(places(nodes), found)
    # The stepwise check has seen them go wrong, though they do so only inside the whole model.
    return FailingOperators(places(suspects[0]), whole) if suspects else None
