"""What a report says, whichever its format and whether it is of a run or of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from armnn_golden.messages import counted, listed, sentence
from armnn_golden.policy import Policy
from armnn_runner.reports import caveats, provenance
from armnn_runner.reports.findings import (
    CHANGE_HEADINGS,
    FINDING_HEADINGS,
    TONES,
    Finding,
    Row,
    Tone,
    group,
    operator_of,
    subjects,
    symptom,
)
from armnn_runner.reports.gaps import gaps
from armnn_runner.reports.next_step import next_step
from armnn_runner.reports.scorecard import Card, comparison_card, loss_line, run_card
from armnn_runner.runs.run import Environment, Run
from armnn_runner.signoff.change import KINDS, Change
from armnn_runner.signoff.compare import Comparison
from armnn_runner.signoff.inputs import Input
from armnn_runner.signoff.models import Loss
from armnn_runner.signoff.own_models import NOT_RIGHT
from armnn_runner.signoff.waivers import WaiverUse
from armnn_runner.verdicts.gate import Gate, Ruling, Verdict
from armnn_runner.verdicts.judge import RIGHT, STATUSES, UNTESTED, Result
from armnn_runner.verdicts.known_faults import KnownFaults

_REASONS = {
    "regressed": "Wrong where the base was right",
    "new_failure": "Wrong where the base ran nothing",
    "lost_support": "No longer run by the backend",
    "slower": "Slower",
    "not_compared": "In the base, but not shown to work in the candidate",
    "still_failing": "Still failing after a waiver has expired",
}
_WORSE = "Failing worse than in the base"
_OWN_MODEL = "Your own models, not shown to be right"
_GAINS, _NO_NEWS = ("fixed", "newly_supported"), ("pass", "unchanged")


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
    alerts: Sequence[str] = ()
    """What has to be read before the decision."""
    cards: Sequence[Card] = ()
    """A scorecard for each user's model on each backend, the worst first."""
    losses: Sequence[Loss] = ()
    inputs: Sequence[Input] = ()

    @property
    def is_comparison(self) -> bool:
        return len(self.names) == 2

    @property
    def title(self) -> str:
        return ("Sign-off of {} to {}" if self.is_comparison else "Run of {}").format(*self.names)

    @property
    def checksums(self) -> list[str]:
        return [f"{each.source.sha256}  {each.role}: {each.title}" for each in self.inputs]

    @property
    def finding_headings(self) -> Mapping[Tone, str]:
        return CHANGE_HEADINGS if self.is_comparison else FINDING_HEADINGS

    @cached_property
    def findings(self) -> list[Finding]:
        return group(row for row in self.rows if row.tone == "blocking" or row.kind not in _NO_NEWS)

    @cached_property
    def next_step(self) -> tuple[str, str]:
        """What to do, and the command for that if there is one."""
        return next_step(self.findings, self.environments[-1], self.good, self.is_comparison)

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
        return list(gaps(self.rows, self.environments))


def report_of(subject: Verdict | Comparison) -> Report:
    return _of_run(subject) if isinstance(subject, Verdict) else _of_comparison(subject)


def _tone(result: Result | None) -> Tone:
    if result is None or result.status in UNTESTED:
        return "untested"
    return "right" if result.status in RIGHT else "failing"


def _run_row(result: Result, ruling: Ruling) -> Row:
    record, status = result.record, result.status
    if not ruling.objection:
        cause, known = ruling.expected or symptom(result), bool(ruling.expected)
        return Row(record.case, record.backend, status, _tone(result), result, None, cause, known)
    objection = "" if ruling.objection == status else ruling.objection
    cause = "; ".join(filter(None, [objection, symptom(result)]))
    return Row(record.case, record.backend, status, "blocking", result, None, cause)


def _related(rows: list[Row], run: Run) -> list[Row]:
    """The rows, with what each has to do with the user's models. `run` is that of their results."""
    if not run.models:
        return rows
    known = KnownFaults(run.environment)
    return [
        row._replace(
            is_users=row.case.suite in run.models,
            models=known.models_with(row.result),
            faults=known.in_users_model(row.result),
        )
        for row in rows
    ]


def _by_suite(rows: Sequence[Row]) -> Mapping[tuple[str, str], list[Row]]:
    """By suite and backend."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.case.suite, row.backend].append(row)
    return groups


def _worst_first(cards: Iterable[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: (TONES.index(card.tone), card.suite))


def _reach(rows: Sequence[Row]) -> Iterator[str]:
    """Says how the blocking cases bear on the user's models."""
    blocking = [row for row in rows if row.tone == "blocking" and row.kind != "missing"]
    if blocking and any(row.is_users for row in rows):
        if not any(row.is_users for row in blocking):
            yield "No blocking case is one of your own models."
        if near := [row for row in blocking if row.models]:
            models = listed((model for row in near for model in row.models), 5)
            yield f"The known faults of {counted(len(near), 'built-in case')} can also reach {models}."


def _of_run(verdict: Verdict) -> Report:
    environment = verdict.run.environment
    rows = [_run_row(result, verdict.rulings[result.record.key]) for result in verdict.results]
    rows = _related(rows, verdict.run)
    by_suite = _by_suite(rows) if verdict.scorecards else {}
    tones = Counter(row.tone for row in rows)
    problems = list(map(sentence, verdict.problems))
    if unexpected := [row for row in rows if row.tone == "blocking" and row.kind != "missing"]:
        first = group(unexpected)[0].first
        lead = f"{counted(len(unexpected), 'unexpected result')}, first {first.name}: {first.cause}"
        reasons = [sentence(lead), *_reach(rows)]
    else:
        reasons = ["Every result is right, untested or expected."] if verdict.passed else []
    if tones["failing"]:
        reasons.append(f"The expectations list {counted(tones['failing'], 'known failure')}.")
    sources = (environment.expectations or {}).get("sources", ())
    expectations = " + ".join(name for name, _ in sources) or "none"
    return Report(
        names=[provenance.title(environment)],
        environments=[environment],
        facts=provenance.facts([(environment, environment.backends)]),
        policy=verdict.policy,
        basis=[("Policy", verdict.policy.name), ("Expectations", expectations)],
        good=verdict.passed,
        decision="passed" if verdict.passed else "failed",
        problems=problems,
        reasons=[*problems, *reasons],
        caveats=caveats.of_run(verdict.run),
        rows=rows,
        cards=_worst_first(
            run_card(card, by_suite[key], verdict.objections_to(*key))
            for key, card in verdict.scorecards.items()
        ),
    )


def _cause(change: Change, gates: Sequence[Gate]) -> tuple[str, bool]:
    """Why a result is as it is, and whether those are the words of the expectations."""
    kind, new = change.change, change.candidate
    if kind == "not_compared" and (new is None or new.status not in UNTESTED):
        return change.note, False
    witness, gate = (change.base, gates[0]) if kind == "fixed" else (new, gates[1])
    if witness is None or (witness.status in RIGHT and kind not in ("lost_support", "still_failing")):
        return "", False
    # The expectations lend their words here, and have no say in the decision.
    known = gate.rule(witness).expected
    return ("was: " if kind == "fixed" else "") + (known or symptom(witness) or change.note), bool(known)


def _change_row(change: Change, gates: Sequence[Gate]) -> Row:
    kind, old, new = change.change, change.base, change.candidate
    tone = "improved" if kind in _GAINS else "untested" if kind == "not_compared" else _tone(new)
    if change.serious:
        tone = "waived" if change.waived else "blocking"
    cause, known = _cause(change, gates)
    note = "" if change.note == cause else change.note
    if change.speed_up:
        note = "; ".join(filter(None, [note, f"inference is {change.speed_up:.1f} times as fast"]))
    return Row(change.entry, change.backend, kind, tone, new, old, cause, known, note, change.waiver)


def _meaning(row: Row) -> str:
    """Why a blocking row rejects."""
    if NOT_RIGHT in (row.note, row.cause):
        return _OWN_MODEL
    if row.kind == "regressed" and row.base and row.base.status not in RIGHT:
        return _WORSE
    return _REASONS[row.kind]


def _comparison_reasons(comparison: Comparison, rows: Sequence[Row]) -> Iterator[str]:
    yield from map(loss_line, comparison.losses)
    blocking = [row for row in rows if row.tone == "blocking"]
    for meaning in (_OWN_MODEL, _REASONS["regressed"], _WORSE, *list(_REASONS.values())[1:]):
        if operators := Counter(row.operator for row in blocking if _meaning(row) == meaning):
            names = subjects((name for name, _ in operators.most_common()), 3)
            yield f"{meaning}: {counted(operators.total(), 'case')} of {names}."
    yield from _reach(rows)
    waived = sum(row.tone == "waived" for row in rows) + sum(not each.rejects for each in comparison.losses)
    if waived:
        yield f"Waivers accept {counted(waived, 'change')} that would reject."
    if comparison.approved:
        yield f"Nothing {'else ' if waived else ''}is worse than in the base."
        if failing := sum(row.kind == "still_failing" for row in rows if row.tone == "failing"):
            yield f"Still failing, as in the base: {counted(failing, 'case')}."
    if faster := [each for each in comparison.outcomes if each.speed_up]:
        names = subjects((operator_of(each.entry) for each in faster), 3)
        most = max(each.speed_up or 0 for each in faster)
        yield f"Faster, by up to {most:.1f} times: {counted(len(faster), 'case')} of {names}."
    for use in comparison.waivers:
        if use.lapsed:
            yield f"A waiver of {counted(use.lapsed, 'change')} expired on {use.waiver.until}."


def _comparison_cards(comparison: Comparison, rows: Sequence[Row]) -> Iterator[Card]:
    by_suite = _by_suite(rows) if comparison.models else {}
    for model in comparison.models:
        yield comparison_card(model, comparison.losses_of(model), by_suite[model.suite, model.backend])


def _of_comparison(comparison: Comparison) -> Report:
    environments = [comparison.base.environment, comparison.candidate.environment]
    gates = list(map(Gate.of, environments))
    rows = _related([_change_row(change, gates) for change in comparison.outcomes], comparison.candidate)
    names = provenance.titles(*environments)
    if comparison.backends[0][0] != comparison.backends[0][1]:
        names = list(map(provenance.title, environments))
        names = [f"{name} {backend}" for name, backend in zip(names, comparison.backends[0], strict=True)]
    problems = list(map(sentence, comparison.problems))
    speed = f"repeats varied by a factor of {comparison.swing:.2f}, which would hide a smaller slowdown"
    return Report(
        names=names,
        environments=environments,
        facts=provenance.compared_facts(comparison),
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
        caveats=caveats.of_comparison(comparison),
        alerts=caveats.alerts(comparison),
        rows=rows,
        waivers=comparison.waivers,
        cards=_worst_first(_comparison_cards(comparison, rows)),
        losses=comparison.losses,
        inputs=comparison.inputs,
    )
