"""Gives one model and its samples their goldens: the whole-model cases, and the cuts."""

from collections.abc import Sequence
from dataclasses import replace

from armnn_generator.cutting.cutter import Cut, Cutter
from armnn_generator.cutting.trace import Sample, Trace, traces
from armnn_generator.networks.crosscheck import crosschecked, is_overruled, is_suspect
from armnn_generator.networks.network import Network
from armnn_golden.case import Case
from armnn_golden.messages import Progress, no_progress
from armnn_golden.storage.on_disk import Spool


def checked_cases(
    network: Network,
    cases: Sequence[Case],
    cutter: Cutter,
    prefix: str,
    *,
    cut: bool,
    traced: Sequence[Case] | None = None,
    progress: Progress = no_progress,
) -> tuple[list[Case], list[Cut]]:
    """Whole-model cases that have the reference's outputs, corrected where oracles overrule it; and with
    `cut`, the model's cuts, fed from the cases `traced` or else from all. Their ids start with `prefix`."""
    if network.is_single:
        return [crosschecked(network, case, cutter.policy, cutter.warn) for case in cases], []

    def traces_of(some: Sequence[Case]) -> list[Trace]:
        return traces(network, [Sample(case.inputs, case.state) for case in some], cutter.reference)

    cuts = []
    for each in cutter.cuts(network, traces_of(traced or cases), prefix) if cut else ():
        cuts.append(each)
        progress("Cutting operators", each.place.index + 1, len(network.model.nodes))
    overruled = [each for each in cuts if any(map(is_overruled, each.cases))]
    if not overruled and not any(is_suspect(network, node) for node in network.model.nodes):
        return list(cases), cuts
    corrected, spool = [], Spool()
    for case in cases:
        # A trace is large, so only one is held at a time.
        (trace,) = traces_of([case])
        by_place = {
            each.place.path: each for each in (*cutter.suspects(network, [trace], prefix), *overruled)
        }
        doubted = [by_place[path] for path in sorted(by_place)]
        better = _corrected(network, case, cutter.corrected(network, trace, doubted), doubted, cutter)
        corrected.append(better if better is case else replace(better, outputs=spool.outputs(better.outputs)))
        progress("Checking the reference", len(corrected), len(cases))
    return corrected, cuts


def _corrected(network: Network, case: Case, trace: Trace, cuts: Sequence[Cut], cutter: Cutter) -> Case:
    wrong = [str(cut.place) for cut in cuts if any(map(is_overruled, cut.cases))]
    outputs = tuple(
        trace.values.get(index, by_reference)
        for index, by_reference in zip(network.model.outputs, case.outputs, strict=True)
    )
    if not wrong or cutter.policy.accepts(replace(case, outputs=outputs), case.outputs):
        return case
    reason = f"The reference is wrong on operator {', '.join(wrong)}, so the oracle stands in for it there."
    return replace(case, outputs=outputs, source="oracle", reason=reason)
