"""Reports as plain text, with the decision last, where a terminal leaves it in view."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from armnn_golden.messages import counted, listed, printable
from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details
from armnn_runner.reports.findings import Row
from armnn_runner.verdicts.gate import Verdict

if TYPE_CHECKING:
    from armnn_runner.signoff.compare import Comparison

_NAMED_CASES = 5


def render(subject: Verdict | Comparison, limit: int | None = None) -> str:
    """`limit` is how many failures of a run are shown."""
    report = report_of(subject)
    body = _changes(report) if report.is_comparison else _failures(report, limit)
    return "".join(f"{printable(line)}\n" for line in (*_head(report), *body, *_foot(report)))


def _head(report: Report) -> Iterator[str]:
    yield from report.alerts
    yield report.title
    yield from (f"Note: {caveat}" for caveat in report.caveats)
    for card in report.cards:
        yield from ("", *card.lines())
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


def _failures(report: Report, limit: int | None) -> Iterator[str]:
    if known := [finding for finding in report.findings if finding.first.tone == "failing"]:
        yield from ("", "Expected failures:", *(f"  {finding.summary}" for finding in known))
    blocking = [finding.rows for finding in report.findings if finding.first.tone == "blocking"]
    # One of each finding in turn, so that the cases of one fault do not use up the limit.
    turns = [
        row for turn in itertools.zip_longest(*blocking) for row in turn if row and row.kind != "missing"
    ]
    shown = {id(row) for row in turns[:limit]}
    for row in (row for rows in blocking for row in rows if id(row) in shown):
        status = "" if row.cause.startswith(f"{row.kind}, ") else f"{row.kind}: "
        yield from ("", f"FAIL {row.case.id} on {row.backend}: {status}{row.cause}", *_details(report, row))
    if hidden := len(turns) - len(shown):
        yield from (
            "",
            f"... and {hidden:,} more; 'armnn-golden report' shows all those of a run kept with -o",
        )


def _changes(report: Report) -> Iterator[str]:
    tone = None
    for finding in report.findings:
        row = finding.first
        if row.tone == "blocking":
            yield from ("", f"FAIL {finding.summary}", f"  {row.case.id}: {row.statuses}")
            yield from _details(report, row)
            if others := [each.name for each in finding.rows[1:] if each.case.id != row.case.id]:
                yield f"  also {listed(others, _NAMED_CASES)}"
            continue
        if row.tone != tone:
            yield ""
        tone = row.tone
        yield f"WAIVED {finding.summary} (waiver: {row.waiver})" if row.waiver else finding.summary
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
    if report.is_comparison:
        yield from (report.decision.upper(), *(f"  {reason}" for reason in (*report.alerts, *report.reasons)))
    else:
        yield f"{report.decision.upper()}: {' '.join(report.reasons)}"
