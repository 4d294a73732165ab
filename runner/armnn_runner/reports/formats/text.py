"""Reports as plain text, with the decision last, where a terminal leaves it in view."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from armnn_golden.messages import counted, listed, plain_text, program
from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details
from armnn_runner.reports.findings import Row
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict

_NAMED_CASES = 5


def render(subject: Verdict | Comparison, limit: int | None = None, *, verbose: bool = True) -> str:
    """Shows up to `limit` failures of a run. Unless `verbose`, what needs no action is only counted."""
    report = report_of(subject)
    body = _changes(report, verbose) if report.is_comparison else _failures(report, limit, verbose)
    return _joined([*_head(report, verbose), *body, *_foot(report), *_answer(report)])


def answer(subject: Verdict | Comparison) -> str:
    """The decision, its reasons and the next step, as the report ends with them."""
    return _joined(_answer(report_of(subject)))


def _joined(lines: Iterable[str]) -> str:
    return plain_text(lines).lstrip("\n")


def _head(report: Report, verbose: bool) -> Iterator[str]:
    yield from report.alerts
    if verbose:
        yield report.title
    yield from (f"Note: {caveat}" for caveat in report.caveats)
    for card in report.cards:
        yield from ("", *card.lines())
    if not verbose:
        return
    if report.cards:
        yield from ("", f"What was {'compared' if report.is_comparison else 'run'}:")
    for fact in report.facts:
        yield f"  {fact.name:12} {fact.values[0]}"
        if fact.differs:
            yield f"  {'->':>12} {fact.values[1]}"
    yield from (f"  {name:13}{value}" for name, value in report.basis)
    if report.inputs:
        yield from ("", "Inputs, by SHA-256:", *(f"  {line}" for line in report.checksums))


def _details(report: Report, row: Row) -> Iterator[str]:
    return (f"    {line}" for line in details(report, row).lines())


def _also(rows: Sequence[Row]) -> Iterator[str]:
    """Names the cases of a finding that its first one stands for."""
    if others := [each.name for each in rows if each.case.id != rows[0].case.id]:
        yield f"  also {listed(others, _NAMED_CASES)}"


def _failures(report: Report, limit: int | None, verbose: bool) -> Iterator[str]:
    known = [finding for finding in report.findings if finding.first.tone == "failing"]
    if known and verbose:
        yield from ("", "Expected failures:", *(f"  {finding.summary}" for finding in known))
    elif known:
        cases = counted(sum(len(finding.rows) for finding in known), "case")
        yield ""
        yield f"Expected failures: {cases}, of {counted(len(known), 'fault')}; --verbose lists them."
    blocking = [finding.rows for finding in report.findings if finding.first.tone == "blocking"]
    # One of each finding in turn, so that the cases of one fault do not use up the limit.
    every_turn = itertools.zip_longest(*(rows if verbose else rows[:1] for rows in blocking))
    turns = [row for turn in every_turn for row in turn if row and row.kind != "missing"]
    shown = {id(row) for row in turns[:limit]}
    for rows in blocking:
        for row in (row for row in rows if id(row) in shown):
            status = "" if row.cause.startswith(f"{row.kind}, ") else f"{row.kind}: "
            yield from ("", f"FAIL {row.case.id} on {row.backend}: {status}{row.cause}")
            yield from _details(report, row)
            if not verbose:
                yield from _also(rows)
    if hidden := len(turns) - len(shown):
        yield ""
        yield f"... and {hidden:,} more; '{program()} report --verbose' shows all those of a run kept with -o"


def _changes(report: Report, verbose: bool) -> Iterator[str]:
    shown = [each for each in report.findings if verbose or each.first.tone in ("blocking", "waived")]
    tone = None
    for finding in shown:
        row = finding.first
        if row.tone == "blocking":
            yield from ("", f"FAIL {finding.summary}", f"  {row.case.id}: {row.statuses}")
            yield from _details(report, row)
            yield from _also(finding.rows)
            continue
        if row.tone != tone:
            yield ""
        tone = row.tone
        yield f"WAIVED {finding.summary} (waiver: {row.waiver})" if row.waiver else finding.summary
    if hidden := len(report.findings) - len(shown):
        yield from ("", f"{counted(hidden, 'other finding')} would reject nothing; --verbose lists them.")
    if report.waivers:
        yield from ("", "Waivers:")
    for use in report.waivers:
        waiver, covers = use.waiver, counted(use.covers, "change")
        yield f"  {use.standing}, until {waiver.until}: {waiver.scope} ({covers}): {waiver.grounds}"


def _foot(report: Report) -> Iterator[str]:
    if report.gaps:
        yield from ("", "Not tested:", *(f"  {gap}" for gap in report.gaps))
    yield ""
    for backend, counts in report.counts.items():
        yield f"{backend}: " + ", ".join(f"{count} {kind}" for kind, count in counts.items())


def _answer(report: Report) -> Iterator[str]:
    advice = " ".join(filter(None, report.next_step))
    if not report.is_comparison:
        yield f"{report.decision.upper()}: {' '.join(report.reasons)}"
        yield from [f"Next: {advice}"] * bool(advice)
        return
    base, candidate = report.names
    yield f"{report.decision.upper()}: {candidate} {'may' if report.good else 'may not'} replace {base}."
    yield from (f"  {reason}" for reason in (*report.alerts, *report.reasons))
    yield f"Next: {advice}"
