"""Makes the cases of one entry point of a user's model, with their goldens: its samples and its operators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from armnn_generator.cutting.cutter import Cut, Cutter
from armnn_generator.cutting.trace import Sample, Trace, traces, whole_case
from armnn_generator.networks.crosscheck import crosschecked, is_overruled, is_suspect
from armnn_generator.networks.network import RANDOM, Network
from armnn_generator.updating.sequence import sequences
from armnn_generator.user_models.asked import Asked
from armnn_generator.user_models.numbering import StoredSuite, numbers, to_trace
from armnn_generator.user_models.random_inputs import Outputs, best_inputs, other_outputs
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.weak_tests import check_labels, weaknesses
from armnn_golden.case import Array, Case
from armnn_golden.diff import identical
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Progress, no_progress
from armnn_golden.storage.on_disk import Spool
from armnn_runner.execution.reference import ReferenceFailed
from armnn_runner.faults.traits import profiles

_WHOLE_ONLY = "--no-per-operator adds the whole model alone"
_SAMPLES_AT_ONCE = 16


class Made(NamedTuple):
    cases: list[Case]
    traced: list[str]
    """The ids of the samples that the operators' cases are fed from."""


@dataclass(frozen=True)
class EntryPoint:
    network: Network
    prefix: str
    where: str
    cutter: Cutter
    spec: ModelSpec
    stored: StoredSuite
    progress: Progress

    @property
    def trust(self) -> str:
        return (self.spec.trust_expected or "").strip()

    def make(self, asked: Sequence[Asked]) -> Made:
        cases = list(self._given(asked)) or self._invented()
        self._check_repeatable(cases[0])
        self._warn_of(cases)
        checked, cuts, traced = self._checked(cases)
        better = {case.id: case for case in checked}
        kept = [better.get(case.id, case) for case in cases]
        for number, (_, expected, _) in enumerate(asked):
            if expected and cases[number].id in better:
                kept[number] = expected.settle(cases[number], kept[number], self.trust)
        if self.trust and asked and not any(case.source == "expected" for case in kept):
            self.cutter.warn(
                "the expected values agree with the reference, so --trust-expected changes nothing"
            )
        for sequence in () if self.spec.reset_state else list(sequences(kept, self.cutter.reference)):
            kept += checked_cases(self.network, [sequence], self.cutter, self.prefix, cut=False)[0]
        kept += [case for cut in cuts for case in cut.cases]
        return Made(kept, [case.id for case in traced] if cuts else [])

    def _warn_of(self, cases: Sequence[Case]) -> None:
        network, warn = self.network, self.cutter.warn
        check_labels(cases, warn)
        others = other_outputs(network, cases, self.cutter.reference)
        for weakness in weaknesses(network, [case.outputs for case in cases], others):
            warn(weakness)
        for index, (operator, traits) in enumerate(profiles(network.content)[0]):
            if "odd bias scale" in traits:
                warn(
                    f"the bias of operator {index} {operator} has a scale that is not input scale times "
                    "weight scale; TFLite ignores it, and so does the golden, "
                    "but a backend that uses it will mismatch"
                )

    def _checked(self, cases: Sequence[Case]) -> tuple[list[Case], list[Cut], list[Case]]:
        """The samples that the reference ran, held against the oracles; the cuts; and what fed those."""
        network, per_operator = self.network, self.spec.per_operator
        cut = network.is_quantized if per_operator is None else per_operator
        ran = [case for case in cases if case.source == "reference"]
        if cut and not network.is_single and len(ran) < len(cases):
            raise GoldenError(
                f"{self.where}: the reference cannot run it, so it cannot be cut; {_WHOLE_ONLY}"
            )
        traced = to_trace(ran, self.stored, self.prefix)
        try:
            checked, cuts = checked_cases(
                network, ran, self.cutter, self.prefix, cut=cut, traced=traced, progress=self.progress
            )
        except GoldenError as error:
            advice = f"; {_WHOLE_ONLY}" if cut else ""
            raise GoldenError(f"{self.where}: cannot check its operators: {error}{advice}") from None
        self._account_for(cuts)
        return checked, cuts, traced

    def _case(self, number: int, sample: Sample, outputs: Sequence[Array]) -> Case:
        case_id = f"{self.prefix}sample-{number}"
        return whole_case(self.network, case_id, sample, outputs, self.cutter.reference.name)

    def _given(self, asked: Sequence[Asked]) -> Iterator[Case]:
        found = numbers([each.given for each in asked], self.stored, self.prefix)
        spool = Spool()
        for start in range(0, len(asked), _SAMPLES_AT_ONCE):
            samples = [each.given.sample for each in asked[start : start + _SAMPLES_AT_ONCE]]
            answers = self.cutter.reference.each([(self.network.content, s.inputs, s.state) for s in samples])
            for position, answer in enumerate(answers, start):
                case = self._answered(found[position], asked[position], answer)
                yield replace(case, outputs=spool.outputs(case.outputs))
            self.progress("Running the reference", start + len(samples), len(asked))

    def _answered(self, number: int, asked: Asked, answer: Outputs | ReferenceFailed) -> Case:
        given, expected, label = asked
        case = replace(self._case(number, given.sample, ()), sample=given.name, label=label)
        if not isinstance(answer, ReferenceFailed):
            return replace(case, outputs=answer)
        if not (expected and self.trust):
            raise GoldenError(
                f"{self.where}: on sample {given.name or number}, {answer}; check the model and inputs, "
                "or give --expected and --trust-expected"
            )
        return expected.alone(case, self.trust)

    def _invented(self) -> list[Case]:
        try:
            draws = best_inputs(self.network, self.cutter.reference, self.spec.reset_state)
        except GoldenError as error:
            raise GoldenError(
                f"{self.where}: on random inputs, {error}; check the model, or give --inputs"
            ) from None
        for port in self.network.fed:
            if -1 in port.dimensions[1:]:
                shape = list(draws[0][0].inputs[port.position].shape[1:])
                self.cutter.warn(f"{port} is tested only as {shape}; --inputs sets other sizes")
        return [self._case(number, *draw) for number, draw in enumerate(draws)]

    def _check_repeatable(self, case: Case) -> None:
        random = [name for name in RANDOM if name in case.operators and case.source == "reference"]
        again = self.cutter.reference.outputs(case.model, case.inputs, case.state) if random else ()
        if not all(map(identical, again, case.outputs)):
            raise GoldenError(f"{self.where}: {random[0]} gives other values on each run; give it a seed")

    def _account_for(self, cuts: Sequence[Cut]) -> None:
        """An operator without a case would be left out of the verdict."""
        if lost := next((cut for cut in cuts if cut.problem and not cut.harmless), None):
            raise GoldenError(
                f"{self.where}: cannot cut out operator {lost.place}: {lost.problem}; {_WHOLE_ONLY}"
            )
        if skipped := [str(cut.place) for cut in cuts if cut.problem]:
            self.cutter.warn(
                f"no case of their own for operators {', '.join(skipped)}: "
                "they work on resources, strings or other types that Arm NN lacks"
            )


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
