"""Measures how Arm NN's error grows along a graph."""

from collections.abc import Iterable
from functools import cache

from armnn_generator.cutting.trace import Part, Trace, Uncuttable
from armnn_generator.explain.explanation import Gap, Judged
from armnn_generator.networks.network import Network
from armnn_golden.case import Case
from armnn_golden.diff import magnitude
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.execution.bisection import shortest_start
from armnn_runner.runs.record import Attempt


def gaps(case: Case, attempt: Attempt | None) -> list[Gap]:
    """One for each output, or none if the attempt gave no outputs."""
    measured = zip(case.outputs, case.quanta, attempt.to_golden if attempt else (), strict=False)
    return [Gap(off.worst / (step or magnitude(golden) or 1), bool(step)) for golden, step, off in measured]


def output_gaps(network: Network, whole: Judged) -> dict[int, Gap]:
    """By the operator that computes it, the error of each of the model's real outputs."""
    found = zip(network.model.outputs, gaps(whole.case, whole.result.attempt), strict=False)
    return by_operator(network, found)


def by_operator(network: Network, by_tensor: Iterable[tuple[int, Gap]]) -> dict[int, Gap]:
    largest: dict[int, Gap] = {}
    for tensor, gap in by_tensor:
        if (operator := network.producers.get(tensor)) is not None:
            largest[operator] = max(gap, largest.get(operator, gap))
    return largest


def growth(network: Network, trace: Trace, runner: BackendRunner) -> dict[int, Gap]:
    """Runs the model with every tensor as an output, or else the longest start of it that gives outputs."""

    @cache
    def measured(count: int) -> dict[int, Gap]:
        try:
            part = Part.of(network, network.working[:count], every_output=True)
            _, case = part.case("explain/growth", [trace], "model")
        except Uncuttable:
            return {}
        attempts = runner.run([runner.prepare(case.entry(), case)], ["target"]).records[0].attempts
        found = zip(part.outputs, gaps(case, attempts[0] if attempts else None), strict=False)
        return by_operator(network, found)

    if whole := measured(len(network.working)):
        return whole
    return measured(len(shortest_start(network.working, lambda start: not measured(len(start)))) - 1)
