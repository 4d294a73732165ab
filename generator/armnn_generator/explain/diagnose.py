"""Explains a case: tries it whole, then each operator alone, and then finds the fewest that fail together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from armnn_generator.cutting.cutter import Cut, Cutter, Place
from armnn_generator.cutting.trace import Part, Sample, Trace, Uncuttable, traces
from armnn_generator.explain.explanation import (
    Alone,
    Explanation,
    FailingOperators,
    Gap,
    Judged,
    by_operator,
    gaps,
    judged,
    output_gaps,
)
from armnn_generator.networks.network import Network, read_network
from armnn_golden.case import Case
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.execution.bisection import fewest, shortest_start
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.verdicts.judge import STATUSES
from armnn_runner.verdicts.symptom import symptom_of


def _alone(cut: Cut, opened: OpenTarget, backend: str) -> Alone:
    tried = (judged(case, opened, backend) for case in cut.cases)
    worst = max(tried, key=lambda each: STATUSES.index(each.result.status), default=None)
    return Alone(cut.place, worst, cut.problem)


def _reached_first(whole: Judged, wrong: Sequence[Alone]) -> Place | None:
    """Where the model starts to throw or to crash, if none of the operators does that alone in its way."""
    if any(each.judged and symptom_of(each.judged.result) == symptom_of(whole.result) for each in wrong):
        return None
    index = whole.result.attempt.fails_from if whole.result.attempt else None
    if index is None or any(each.place.index == index for each in wrong):
        return None
    return Place((index,), whole.case.operators[index])


def explain(case: Case, opened: OpenTarget, backend: str, reference: Reference) -> Explanation:
    """Writes nothing and prints nothing. The result's `fault` is None if none was found."""
    notes: list[str] = []
    network = read_network(case.model)
    whole = judged(case, opened, backend)
    if network.is_single:
        (index,) = network.working
        return Explanation(backend, whole, [Alone(Place((index,), case.operators[index]), whole)])
    cutter = Cutter(reference, notes.append)
    try:
        (trace,) = traces(network, [Sample(case.inputs, case.state)], reference)
        cuts = list(cutter.cuts(network, [trace], f"{case.suite}/"))
        trace = cutter.corrected(network, trace, cuts)
    except (ReferenceFailed, Uncuttable) as error:
        return Explanation(backend, whole, notes=[f"the model cannot be cut: {error}"])
    operators = [_alone(cut, opened, backend) for cut in cuts]
    stretch = None
    wrong = [each for each in operators if each.judged and each.judged.is_wrong]
    if wrong and (first := _reached_first(whole, wrong)):
        whole = replace(whole, fails_from=first)
    elif whole.is_wrong and not wrong:
        stretch = _shortest_stretch(network, trace, whole, partial(judged, opened=opened, backend=backend))
    errors_in_model = _growth(network, trace, opened.runner(backend)) | output_gaps(network, whole)
    return Explanation(backend, whole, operators, errors_in_model, stretch, notes)


def _shortest_stretch(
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


def _growth(network: Network, trace: Trace, runner: BackendRunner) -> dict[int, Gap]:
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
