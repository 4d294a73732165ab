"""Explains a case from a run file, with no Arm NN at hand: each operator is judged on the tensors it got."""

from dataclasses import replace
from functools import partial

from armnn_generator.cutting.crosscheck import crosschecked
from armnn_generator.cutting.cutter import Place
from armnn_generator.cutting.network import Network, read_network
from armnn_generator.cutting.trace import Part, Sample, Trace, Uncuttable, traces
from armnn_generator.explain.diagnose import Judge
from armnn_generator.explain.explanation import Alone, Explanation, Gap, Judged, Stretch
from armnn_generator.explain.growth import by_operator, output_gaps
from armnn_generator.limits.terms import LimitMaker
from armnn_golden.case import Array, Case
from armnn_golden.diff import magnitude, measure
from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy
from armnn_golden.spelling import suggest
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.runs.record import Attempt, Record, deviations, goldens_of
from armnn_runner.runs.run import Run
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.judge import Result, judge


class RecordedRun:
    """A run, and the goldens that hold its models and inputs."""

    def __init__(self, run: Run, store: Store, manifest: Manifest, policy: Policy) -> None:
        self.run, self.policy = run, policy
        self._store, self._manifest = store, manifest

    def options(self, backend: str) -> dict[str, str]:
        return options_for(self.run.environment.options, backend)

    def judge(self, record: Record) -> Result:
        return judge(record, self.policy, self.options(record.backend))

    def backends(self, case_id: str) -> list[str]:
        """Those on which the case ran."""
        found = [
            backend for backend in self.run.environment.backends if (case_id, backend) in self.run.records
        ]
        if not found:
            ran = (case for case, _ in self.run.records)
            raise GoldenError(f"the run has no result for {case_id!r}; {suggest(case_id, ran)}")
        return found

    def judged(self, case_id: str, backend: str) -> Judged:
        record, case = self.run.records[case_id, backend], self._store.case(self._manifest, case_id)
        if case.content_hash() != record.case.content_hash:
            raise GoldenError(
                f"{case_id} in {self._store}, {self._manifest}, is not the case that was run; "
                "name the run's goldens with --store and --goldens"
            )
        return Judged(case, self.judge(record))


def explain_recorded(recorded: RecordedRun, case_id: str, backend: str, reference: Reference) -> Explanation:
    whole = recorded.judged(case_id, backend)
    case, attempt, network = whole.case, whole.result.attempt, read_network(whole.case.model)
    places = [Place((index,), network.model.nodes[index].operator) for index in network.working]
    if network.is_single:
        return Explanation(backend, whole, [Alone(places[0], whole)])
    if not whole.is_wrong:
        return Explanation(backend, whole)
    if attempt and (first := next((place for place in places if place.index == attempt.fails_from), None)):
        return Explanation(backend, replace(whole, fails_from=first))
    notes: list[str] = []
    if attempt and attempt.exposed:
        fed = {network.model.inputs[position]: values for position, values in case.inputs.items()}
        trace = Trace({**fed, **dict(attempt.exposed)}, case.state)
        operators = [_in_place(recorded, whole, network, trace, place, reference) for place in places]
        growth = _growth(network, case, trace, reference) | output_gaps(network, whole)
        notes.append("each operator was judged on the tensors that it got and gave in the recorded run")
    else:
        operators, growth = _own_cases(recorded, whole, places), output_gaps(network, whole)
        notes.append(_why_no_tensors(recorded, whole))
        notes += ["operators were judged by their own cases in the run"] * bool(operators)
    stretch = None
    if whole.result.wrong_stretches and not any(each.judged and each.judged.is_wrong for each in operators):
        named = whole.result.wrong_stretches[0].operators
        stretch = Stretch([place for place in places if place.index in named], whole)
    return Explanation(backend, whole, operators, growth, stretch, notes)


def _in_place(
    recorded: RecordedRun, whole: Judged, network: Network, trace: Trace, place: Place, reference: Reference
) -> Alone:
    if network.subgraphs(place.index):
        return Alone(place, None, "the run holds no tensors of its subgraphs")
    try:
        part, as_run = Part.of(network, [place.index]).case(f"{whole.case.suite}/{place.name}", [trace])
        right = reference.outputs(as_run.model, as_run.inputs, as_run.state)
    except (Uncuttable, ReferenceFailed) as error:
        return Alone(place, None, str(error))
    case = replace(as_run, outputs=right, made_by=reference.name)
    case = crosschecked(part, case, recorded.policy, lambda remark: None)
    as_recorded = partial(_as_recorded, recorded, whole.result, place, as_run.outputs)
    return Alone(place, Judge(as_recorded, LimitMaker(reference))(case))


def _as_recorded(
    recorded: RecordedRun, whole: Result, place: Place, outputs: tuple[Array, ...], case: Case
) -> Judged:
    """As if the one-operator case had run, and given these outputs."""
    goldens = goldens_of(case)
    delegated = tuple(range(len(case.operators))) if place.index in whole.delegated else ()
    measured = deviations(outputs, case.outputs, goldens)
    attempt = Attempt("ran", "unload", delegated=delegated, outputs=outputs, to_golden=measured)
    return Judged(case, recorded.judge(Record(case.entry(), whole.record.backend, goldens, (attempt,))))


def _growth(network: Network, case: Case, trace: Trace, reference: Reference) -> dict[int, Gap]:
    try:
        (right,) = traces(network, [Sample(case.inputs, case.state)], reference)
    except ReferenceFailed:
        return {}

    def gap(tensor: int) -> Gap:
        wanted, in_steps = right.values[tensor], bool(network.model.tensors[tensor].quantization)
        unit = 1 if in_steps else magnitude(wanted) or 1
        return Gap(measure(trace.values[tensor], wanted).worst / unit, in_steps)

    return by_operator(
        network, ((tensor, gap(tensor)) for tensor in trace.values.keys() & right.values.keys())
    )


def _own_cases(recorded: RecordedRun, whole: Judged, places: list[Place]) -> list[Alone]:
    """From the one-operator cases that `add` gave the model's suite. Empty if the run has none."""
    backend = whole.result.record.backend

    def alone(place: Place) -> Alone:
        case_id = f"{whole.case.suite}/{place.name}"
        if (case_id, backend) not in recorded.run.records:
            return Alone(place, None, "the run has no case of it")
        return Alone(place, recorded.judged(case_id, backend))

    found = list(map(alone, places))
    return found if any(each.judged for each in found) else []


def _why_no_tensors(recorded: RecordedRun, whole: Judged) -> str:
    ours = whole.result.record
    if not whole.case.twin:
        return "the golden has no exposed twin, so a run keeps nothing of its inside; explain it on a target"
    if whole.result.status != "mismatch":
        return "a run holds a model's inner tensors only after a mismatch"
    for record in recorded.run.records.values():
        is_sibling = (record.case.suite, record.backend, record.case.operators) == (
            ours.case.suite,
            ours.backend,
            ours.case.operators,
        )
        if is_sibling and any(attempt.exposed for attempt in record.attempts):
            return f"the run holds no inner tensors of this case, but it does of {record.case.id}"
    return "the run holds no inner tensors of this model"
