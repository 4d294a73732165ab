"""Explains a case from a run file, with no Arm NN at hand: each operator is judged on the tensors it got."""

from dataclasses import replace

from armnn_generator.cutting.cutter import Cut, Cutter, Place
from armnn_generator.cutting.trace import Part, Sample, Trace, Uncuttable, traces
from armnn_generator.explain.explanation import Alone, Explanation, FailingOperators, Judged, output_gaps
from armnn_generator.networks.crosscheck import crosschecked
from armnn_generator.networks.network import Network, read_network
from armnn_golden.diff import Deviation
from armnn_golden.errors import GoldenError
from armnn_golden.messages import ignore
from armnn_golden.policy import Policy
from armnn_golden.spelling import suggest
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.runs.record import Attempt, Record, deviations, goldens_of
from armnn_runner.runs.run import Run
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.judge import Result, Status, judge


class RecordedRun:
    """A run, and the goldens that hold its models and inputs."""

    def __init__(self, run: Run, store: Store, manifest: Manifest, policy: Policy) -> None:
        self.run, self.policy = run, policy
        self._store, self._manifest = store, manifest

    def judge(self, record: Record) -> Result:
        return judge(record, self.policy, options_for(self.run.environment.options, record.backend))

    def backends(self, case_id: str) -> list[str]:
        """Those on which the case ran."""
        found = [each for each in self.run.environment.backends if (case_id, each) in self.run.records]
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
    attempt, network = whole.result.attempt, read_network(whole.case.model)
    places = [Place((index,), network.model.nodes[index].operator) for index in network.working]
    if network.is_single:
        return Explanation(backend, whole, [Alone(places[0], whole)])
    if not whole.is_wrong:
        return Explanation(backend, whole)
    if attempt and (first := next((place for place in places if place.index == attempt.fails_from), None)):
        return Explanation(backend, replace(whole, fails_from=first))
    try:
        operators, note = _operators(recorded, whole, network, places, reference)
    except (Uncuttable, ReferenceFailed) as error:
        operators, note = [], f"the model cannot be cut: {error}"
    stretch = None
    if whole.suspects and not any(each.judged and each.judged.is_wrong for each in operators):
        stretch = FailingOperators([place for place in places if place.index in whole.suspects[0]], whole)
    return Explanation(backend, whole, operators, output_gaps(network, whole), stretch, [note])


def _operators(
    recorded: RecordedRun, whole: Judged, network: Network, places: list[Place], reference: Reference
) -> tuple[list[Alone], str]:
    """What the run says of each operator, and where that comes from."""
    case, attempt = whole.case, whole.result.attempt
    how = "each operator was judged on the tensors that it got and gave in the recorded run"
    if whole.result.operators:
        found = traces(network, [Sample(case.inputs, case.state)], reference)
        cuts = Cutter(reference, ignore).cuts(network, found, f"{case.suite}/")
        return [_as_measured(cut, whole.result) for cut in cuts], f"{how}; a reproducer has the reference's"
    if attempt and attempt.exposed:
        fed = {network.model.inputs[position]: values for position, values in case.inputs.items()}
        trace = Trace({**fed, **dict(attempt.exposed)}, case.state)
        return [_in_place(recorded, whole, network, trace, place, reference) for place in places], how
    ids = {place: f"{case.suite}/{place.name}" for place in places}
    backend = whole.result.record.backend
    ran = [place for place in places if (ids[place], backend) in recorded.run.records]
    operators = [Alone(place, recorded.judged(ids[place], backend)) for place in ran]
    return operators, "the run holds nothing of this case's inside, only any cases that its operators have"


def _as_measured(cut: Cut, whole: Result) -> Alone:
    """The operator's own case, with the verdict that it got inside the model."""
    found = tuple(each for each in whole.operators if each.measured.path == cut.place.path)
    if not (found and cut.cases):
        return Alone(cut.place, None, cut.problem or "the run did not measure it")
    case = cut.cases[0]
    worst = max((error for each in found for error, *_ in each.measured.worst), default=0.0)
    attempt = Attempt("ran", "unload", to_golden=(Deviation(worst, 0.0),))
    record = Record(case.entry(), whole.record.backend, goldens_of(case), (attempt,))
    status: Status = "mismatch" if any(each.is_wrong for each in found) else "pass"
    status = status if found[0].measured.delegated else "unsupported"
    return Alone(cut.place, Judged(case, Result(record, status, "unavailable", attempt, operators=found)))


def _in_place(
    recorded: RecordedRun, whole: Judged, network: Network, trace: Trace, place: Place, reference: Reference
) -> Alone:
    """From the tensors that a run of format 2 kept: as if the operator's own case had given them."""
    if network.subgraphs(place.index):
        return Alone(place, None, "the run holds no tensors of its subgraphs")
    try:
        part, as_run = Part.of(network, [place.index]).case(f"{whole.case.suite}/{place.name}", [trace])
        right = reference.outputs(as_run.model, as_run.inputs, as_run.state)
    except (Uncuttable, ReferenceFailed) as error:
        return Alone(place, None, str(error))
    case = replace(as_run, outputs=right, made_by=reference.name)
    case = crosschecked(part, case, recorded.policy, ignore)
    goldens = goldens_of(case)
    delegated = tuple(range(len(case.operators))) if place.index in whole.result.delegated else ()
    measured = deviations(as_run.outputs, case.outputs, goldens)
    attempt = Attempt("ran", "unload", delegated=delegated, outputs=tuple(as_run.outputs), to_golden=measured)
    record = Record(case.entry(), whole.result.record.backend, goldens, (attempt,))
    return Alone(place, Judged(case, recorded.judge(record)))
