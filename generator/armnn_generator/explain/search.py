"""Explains a case: tries it whole, then each operator alone, then runs of operators."""

from collections.abc import Iterable
from contextlib import ExitStack

from armnn_generator.explain.findings import Alone, Explanation, Judged, judged
from armnn_generator.explain.growth import growth
from armnn_generator.explain.stretch import shortest_stretch
from armnn_generator.models.cutting import Cut, Cutter, Place
from armnn_generator.models.network import read_network
from armnn_generator.models.samples import Sample
from armnn_generator.models.trace import Uncuttable, traces
from armnn_golden.case import Case
from armnn_runner.judge import STATUSES
from armnn_runner.reference import Reference, ReferenceFailed
from armnn_runner.rig import Rig


def _each_alone(cuts: Iterable[Cut], rig: Rig, backend: str) -> list[Alone]:
    def worst(cut: Cut) -> Judged | None:
        tried = (judged(case, rig, backend) for case in cut.cases)
        return max(tried, key=lambda each: STATUSES.index(each.result.status), default=None)

    return [Alone(cut.place, worst(cut), cut.problem) for cut in cuts]


def explain(case: Case, rig: Rig, backend: str, *, reference: Reference | None = None) -> Explanation:
    """Writes nothing and prints nothing. The result's `fault` is None if none was found."""
    whole, network = judged(case, rig, backend), read_network(case.model)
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
    operators = _each_alone(cuts, rig, backend)
    stretch = None
    if whole.is_wrong and not any(each.judged and each.judged.is_wrong for each in operators):
        stretch = shortest_stretch(network, trace, case, lambda part: judged(part, rig, backend))
    return Explanation(backend, whole, operators, growth(network, trace, rig.bench(backend)), stretch, notes)
