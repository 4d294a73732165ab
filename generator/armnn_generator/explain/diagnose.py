"""Explains a case: tries it whole, then each operator alone, then runs of operators."""

from collections.abc import Iterable
from contextlib import ExitStack

from armnn_generator.cutting.cutter import Cut, Cutter, Place
from armnn_generator.cutting.network import read_network
from armnn_generator.cutting.trace import Sample, Uncuttable, traces
from armnn_generator.explain.explanation import Alone, Explanation, Judged, judged
from armnn_generator.explain.growth import growth
from armnn_generator.explain.shrink import shortest_stretch
from armnn_golden.case import Case
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.verdicts.judge import STATUSES


def _each_alone(cuts: Iterable[Cut], opened: OpenTarget, backend: str) -> list[Alone]:
    def worst(cut: Cut) -> Judged | None:
        tried = (judged(case, opened, backend) for case in cut.cases)
        return max(tried, key=lambda each: STATUSES.index(each.result.status), default=None)

    return [Alone(cut.place, worst(cut), cut.problem) for cut in cuts]


def explain(
    case: Case, opened: OpenTarget, backend: str, *, reference: Reference | None = None
) -> Explanation:
    """Writes nothing and prints nothing. The result's `fault` is None if none was found."""
    whole, network = judged(case, opened, backend), read_network(case.model)
    if network.is_single:
        (index,) = network.working
        return Explanation(backend, whole, [Alone(Place((index,), case.operators[index]), whole)])
    notes: list[str] = []
    with ExitStack() as stack:
        cutter = Cutter(reference or stack.enter_context(Reference()), notes.append)
        try:
            (trace,) = traces(network, [Sample(case.inputs, case.state)], cutter.reference)
            cuts = list(cutter.cuts(network, [trace], f"{case.suite}/"))
            trace = cutter.corrected(network, trace, cuts)
        except (ReferenceFailed, Uncuttable) as error:
            return Explanation(backend, whole, notes=[f"the model cannot be cut: {error}"])
    operators = _each_alone(cuts, opened, backend)
    stretch = None
    if whole.is_wrong and not any(each.judged and each.judged.is_wrong for each in operators):
        stretch = shortest_stretch(network, trace, case, lambda part: judged(part, opened, backend))
    return Explanation(
        backend, whole, operators, growth(network, trace, opened.runner(backend)), stretch, notes
    )
