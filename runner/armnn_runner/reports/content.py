"""What a report says, whichever its format and whether it is of a run or of a comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from armnn_golden.policy import Policy
from armnn_runner.reports import provenance
from armnn_runner.reports.findings import Finding, Row, Tone, group, symptom
from armnn_runner.reports.wording import counted, listed, sentence
from armnn_runner.runs.run import Environment, Run
from armnn_runner.signoff.change import KINDS, Change
from armnn_runner.signoff.latency import FEWEST_REPEATS
from armnn_runner.verdicts.gate import Gate, Ruling, Verdict
from armnn_runner.verdicts.judge import RIGHT, STATUSES, UNTESTED, Result

if TYPE_CHECKING:
    from armnn_runner.signoff.compare import Comparison, WaiverUse

_REASONS = {
    "regressed": "Wrong where the base was right, or newly crashing",
    "new_failure": "Wrong where the base ran nothing",
    "lost_support": "No longer run by Arm NN",
    "slower": "Slower",
    "not_compared": "In the base, but not shown to work in the candidate",
}
_GAINS = ("fixed", "newly_supported")


@dataclass(frozen=True)
class Report:
    names: Sequence[str]
    """Of the run, or of the base and the candidate."""
    environments: Sequence[Environment]
    facts: Sequence[provenance.Fact]
    policy: Policy
    basis: Sequence[tuple[str, str]]
    """What the decision rests on besides the runs."""
    good: bool
    decision: str
    problems: Sequence[str]
    """The reasons that belong to no case."""
    reasons: Sequence[str]
    caveats: Sequence[str]
    rows: Sequence[Row]
    waivers: Sequence[WaiverUse] = ()

    @property
    def is_comparison(self) -> bool:
        return len(self.names) == 2

    @property
    def title(self) -> str:
        return ("Sign-off of {} to {}" if self.is_comparison else "Run of {}").format(*self.names)

    @cached_property
    def findings(self) -> list[Finding]:
        return group(
            row for row in self.rows if row.tone == "blocking" or row.kind not in ("pass", "unchanged")
        )

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        """For each backend, how many results have each status or change."""
        found = Counter((row.backend, row.kind) for row in self.rows)
        kinds = KINDS if self.is_comparison else STATUSES
        backends = dict.fromkeys(backend for backend, _ in found)
        return {b: {kind: found[b, kind] for kind in kinds if found[b, kind]} for b in backends}

    @cached_property
    def has_several_hosts(self) -> bool:
        return len({row.result.record.host for row in self.rows if row.result and row.result.attempt}) > 1

    @cached_property
    def gaps(self) -> list[str]:
        """What was not tested."""
        return [*self._untested(), *self._unasked()]

    def _untested(self) -> Iterator[str]:
        for backend in self.counts:
            rows = [row for row in self.rows if row.backend == backend]
            idle = [row for row in rows if not row.result or row.result.status in (*UNTESTED, "missing")]
            ran = Counter(row.operator for row in rows) - Counter(row.operator for row in idle)
            operators = sorted({row.operator for row in idle} - ran.keys())
            if idle:
                line = f"Arm NN did not run {len(idle):,} of {counted(len(rows), 'case')} on {backend}"
                yield line + (f", and no case of {listed(operators, 30)}." if operators else ".")
            if partial := sum(row.result.status == "partial" for row in rows if row.result):
                yield f"In {counted(partial, 'case')} on {backend}, TFLite ran some of the operators."
        right = (row.result for row in self.rows if row.result and row.result.status in RIGHT)
        if alone := sum(result.reference != "agrees" for result in right):
            yield (
                f"{counted(alone, 'right result')} had only the golden to go by: "
                "the live reference drifted or could not run."
            )
        if apart := sum(row.kind == "not_compared" for row in self.rows):
            yield f"{counted(apart, 'result')} could not be compared with the other run."

    def _unasked(self) -> Iterator[str]:
        environment = self.environments[-1]
        if absent := [b for b in environment.backends if b not in self.counts]:
            yield f"Run, but not compared: {', '.join(absent)}."
        for backend, cause in environment.left_out.items():
            yield sentence(f"{backend} was left out: {cause}")
        if cases := provenance.selected_cases(environment):
            yield f"Only some cases were selected: {cases}."
        if self.is_comparison and any(each.emulated for each in self.environments):
            yield "Speed was not compared: emulated targets are not timed."
        elif self.is_comparison and any(each.repeat < FEWEST_REPEATS for each in self.environments):
            yield f"Speed was not compared: that takes --repeat {FEWEST_REPEATS} or more in both runs."


def report_of(subject: Verdict | Comparison) -> Report:
    return _of_run(subject) if isinstance(subject, Verdict) else _of_comparison(subject)


def _tone(result: Result | None) -> Tone:
    if result is None or result.status in UNTESTED:
        return "untested"
    return "right" if result.status in RIGHT else "failing"


def _caveats(what: str, run: Run) -> Iterator[str]:
    if run.environment.emulated:
        yield f"The {what} was emulated, so it says nothing of real hardware."
    if len(hosts := {record.host for record in run.records.values()}) > 1:
        yield f"The {what} has results of several hosts: {listed(sorted(hosts), 8)}."


def _run_row(result: Result, ruling: Ruling) -> Row:
    record, status = result.record, result.status
    if not ruling.objection:
        cause, known = ruling.expected or symptom(result), bool(ruling.expected)
        return Row(record.case, record.backend, status, _tone(result), result, None, cause, known)
    objection = "" if ruling.objection == status else ruling.objection
    cause = "; ".join(filter(None, [objection, symptom(result)]))
    return Row(record.case, record.backend, status, "blocking", result, None, cause)


def _of_run(verdict: Verdict) -> Report:
    environment = verdict.run.environment
    rows = [_run_row(result, verdict.rulings[result.record.key]) for result in verdict.results]
    tones = Counter(row.tone for row in rows)
    problems = list(map(sentence, verdict.problems))
    if tones["blocking"]:
        reasons = [f"{counted(tones['blocking'], 'unexpected result')}."]
    else:
        reasons = ["Every result is right, untested or expected."] if verdict.passed else []
    if tones["failing"]:
        reasons.append(f"The expectations list {counted(tones['failing'], 'known failure')}.")
    sources = (environment.expectations or {}).get("sources", ())
    return Report(
        names=[provenance.title(environment)],
        environments=[environment],
        facts=provenance.facts([(environment, environment.backends)]),
        policy=verdict.policy,
        basis=[
            ("Policy", verdict.policy.name),
            ("Expectations", " + ".join(name for name, _ in sources) or "none"),
        ],
        good=verdict.passed,
        decision="passed" if verdict.passed else "failed",
        problems=problems,
        reasons=[*problems, *reasons],
        caveats=list(_caveats("run", verdict.run)),
        rows=rows,
    )


def _change_row(change: Change, gates: Sequence[Gate]) -> Row:
    kind, old, new = change.change, change.base, change.candidate
    either = new or old
    assert either
    tone = "improved" if kind in _GAINS else _tone(new)
    if change.serious:
        tone = "waived" if change.waived else "blocking"
    cause, known = change.note if kind == "not_compared" else "", ""
    side = 0 if kind == "fixed" else 1
    witness = (old, new)[side]
    if witness and kind not in ("unchanged", "not_compared", "newly_supported", "bits_changed", "slower"):
        # The expectations lend their words here, and have no say in the decision.
        known = gates[side].rule(witness).expected
        cause = ("was: " if kind == "fixed" else "") + (known or symptom(witness))
    note = "" if change.note == cause else change.note
    case = either.record.case
    return Row(case, change.backend, kind, tone, new, old, cause, bool(known), note, change.waiver)


def _comparison_reasons(comparison: Comparison, rows: Sequence[Row]) -> Iterator[str]:
    blocking = [row for row in rows if row.tone == "blocking"]
    for kind, meaning in _REASONS.items():
        if operators := Counter(row.operator for row in blocking if row.kind == kind):
            names = listed((name for name, _ in operators.most_common()), 3)
            yield f"{meaning}: {counted(operators.total(), 'case')} of {names}."
    if waived := sum(row.tone == "waived" for row in rows):
        yield f"Waivers accept {counted(waived, 'change')} that would reject."
    if comparison.approved:
        yield f"Nothing {'else ' if waived else ''}is worse than in the base."
        if failing := sum(row.kind == "still_failing" for row in rows if row.tone == "failing"):
            yield f"Still failing, as in the base: {counted(failing, 'case')}."
    for waiver, state, covers in comparison.waivers:
        if state == "expired" and covers and not comparison.approved:
            yield f"A waiver of {counted(covers, 'change')} expired on {waiver.until}."


def _of_comparison(comparison: Comparison) -> Report:
    environments = [comparison.base.environment, comparison.candidate.environment]
    sides = [
        (environment, [pair[side] for pair in comparison.backends if pair[side] in environment.backends])
        for side, environment in enumerate(environments)
    ]
    facts, gates = provenance.facts(sides), list(map(Gate.of, environments))
    rows = [_change_row(change, gates) for change in comparison.outcomes]
    names = list(map(provenance.title, environments))
    if comparison.backends[0][0] != comparison.backends[0][1]:
        names = [f"{name} {backend}" for name, backend in zip(names, comparison.backends[0], strict=True)]
    problems = list(map(sentence, comparison.problems))
    speed = f"repeats varied by a factor of {comparison.swing:.2f}, which would hide a smaller slowdown"
    return Report(
        names=names,
        environments=environments,
        facts=facts,
        policy=comparison.policy,
        basis=[
            ("Policy", f"{comparison.policy.name}, {comparison.policy_origin}"),
            *([("Speed", speed)] if comparison.swing > 1 else []),
            ("Decided on", str(comparison.today)),
        ],
        good=comparison.approved,
        decision=comparison.decision,
        problems=problems,
        reasons=[*problems, *_comparison_reasons(comparison, rows)],
        caveats=[
            *provenance.differences(facts),
            *_caveats("base", comparison.base),
            *_caveats("candidate", comparison.candidate),
        ],
        rows=rows,
        waivers=comparison.waivers,
    )
