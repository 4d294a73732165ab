"""Measures how Arm NN's error grows along a graph."""

import bisect
from functools import cache

from armnn_generator.cutting.network import Network
from armnn_generator.cutting.trace import Part, Trace, Uncuttable
from armnn_generator.explain.explanation import Gap
from armnn_golden.case import Case
from armnn_golden.diff import magnitude
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.runs.record import Attempt


def gaps(case: Case, attempt: Attempt | None) -> list[Gap]:
    """One for each output, or none if the attempt gave no outputs."""
    measured = zip(case.outputs, case.quanta, attempt.to_golden if attempt else (), strict=False)
    return [Gap(off.worst / (step or magnitude(golden) or 1), bool(step)) for golden, step, off in measured]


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
        return {network.producers[tensor]: gap for tensor, gap in sorted(found, key=lambda each: each[1])}

    total = len(network.working)
    if measured(total):
        return measured(total)
    return measured(bisect.bisect_left(range(1, total), True, key=lambda count: not measured(count)))
