"""Explains a case: tries it whole, then each operator alone, then runs of operators."""

from collections.abc import Callable

import numpy as np

from armnn_generator.cutting.cutter import Cut, Cutter, Place
from armnn_generator.cutting.network import read_network
from armnn_generator.cutting.trace import Sample, Uncuttable, traces
from armnn_generator.explain.explanation import Alone, Explanation, Judged, judged
from armnn_generator.explain.growth import growth, output_gaps
from armnn_generator.explain.shrink import shortest_stretch
from armnn_generator.limits.terms import LimitMaker
from armnn_golden.case import WHOLE_MODEL_CLASSES, Case
from armnn_golden.twin import FLOAT_ABSOLUTE
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.verdicts.judge import STATUSES

_SURELY_RIGHT = 1e-5


class Judge:
    """Runs parts of a model, on the terms that a user's model would get."""

    def __init__(self, run: Callable[[Case], Judged], limits: LimitMaker) -> None:
        self._run, self._limits = run, limits

    def __call__(self, case: Case) -> Judged:
        # Limits take dozens of evaluations, and most parts are right beyond doubt.
        rough = self._run(case)
        if not rough.is_wrong and _is_within_any_limit(rough):
            return rough
        return self._run(self._limits.with_limits(case))

    def alone(self, cut: Cut) -> Alone:
        tried = map(self, cut.cases)
        worst = max(tried, key=lambda each: STATUSES.index(each.result.status), default=None)
        return Alone(cut.place, worst, cut.problem)


def _is_within_any_limit(found: Judged) -> bool:
    """Whether each element is within one step, or a small share of its own size."""
    case, attempt = found.case, found.result.attempt
    outputs = attempt.outputs if attempt else ()
    return all(
        np.allclose(
            output,
            golden,
            rtol=_SURELY_RIGHT if golden.dtype.kind == "f" else 0,
            atol=quantum + FLOAT_ABSOLUTE,
        )
        for output, golden, quantum in zip(outputs, case.outputs, case.quanta, strict=False)
    )


def explain(
    case: Case, opened: OpenTarget, backend: str, *, reference: Reference | None = None
) -> Explanation:
    """Writes nothing and prints nothing. The result's `fault` is None if none was found."""
    if reference is None:
        with Reference() as started:
            return explain(case, opened, backend, reference=started)
    notes: list[str] = []
    limits, network = LimitMaker(reference, notes.append), read_network(case.model)
    if case.tolerance in WHOLE_MODEL_CLASSES and not (case.own_limits or case.twin):
        notes.append("the golden has no limit of its own, so one was computed; 'update-goldens' stores it")
        case = limits.with_limits(case)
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
    judge = Judge(lambda part: judged(part, opened, backend), LimitMaker(reference))
    operators = list(map(judge.alone, cuts))
    stretch = None
    if whole.is_wrong and not any(each.judged and each.judged.is_wrong for each in operators):
        stretch = shortest_stretch(network, trace, whole, judge)
    errors_in_model = growth(network, trace, opened.runner(backend)) | output_gaps(network, whole)
    return Explanation(backend, whole, operators, errors_in_model, stretch, notes)
