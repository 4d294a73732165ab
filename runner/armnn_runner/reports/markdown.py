"""Reports as GitHub's Markdown, short enough for a pull request's comment or a job's summary."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details
from armnn_runner.reports.wording import printable
from armnn_runner.verdicts.gate import Verdict

if TYPE_CHECKING:
    from armnn_runner.signoff.compare import Comparison

_EXAMPLES = 10
# An underscore inside a word means nothing, and the last three alternatives would start a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|@|:(?=//)|(?<=www)\.")


def render(subject: Verdict | Comparison) -> str:
    report = report_of(subject)
    return "\n\n".join(filter(None, [*_head(report), *_findings(report), *_waivers(report)])) + "\n"


def escape(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(str(text)))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *(list(map(escape, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def code_block(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _head(report: Report) -> Iterator[str]:
    yield from (f"> **{escape(alert)}**" for alert in report.alerts)
    yield f"# {escape(report.title)}: {report.decision}"
    yield bullets(report.reasons)
    yield from (f"> **Note:** {escape(caveat)}" for caveat in report.caveats)
    yield from _scorecards(report)
    kinds = list(dict.fromkeys(kind for counts in report.counts.values() for kind in counts))
    tallies = (
        [backend, *(counts.get(kind, 0) for kind in kinds)] for backend, counts in report.counts.items()
    )
    yield table(["Backend", *kinds], tallies)
    yield f"## What was {'compared' if report.is_comparison else 'run'}"
    sides = ["Base", "Candidate"] if report.is_comparison else ["Run"]
    yield table(["", *sides], ([fact.name, *fact.values] for fact in report.facts))
    yield bullets(f"{name}: {value}" for name, value in report.basis)
    if report.inputs:
        yield from ("Inputs, by SHA-256:", code_block(report.checksums))
    if report.gaps:
        yield from ("## What was not tested", bullets(report.gaps))


def _scorecards(report: Report) -> Iterator[str]:
    if not report.cards:
        return
    yield "## Your models"
    head = ["", "Base", "Candidate", ""] if report.is_comparison else ["", "Run"]
    for card in report.cards:
        yield f"### {escape(card.heading)}"
        yield table(head, ([each.name, *each.values, each.remark][: len(head)] for each in card.figures))
        yield bullets(card.notes)
    yield "## All results"


def _findings(report: Report) -> Iterator[str]:
    for tone, group in itertools.groupby(report.findings, lambda finding: finding.first.tone):
        findings = list(group)
        yield f"## {report.finding_headings[tone]}"
        head = ["Change" if report.is_comparison else "Status", "Operator", "Backend", "Cases", "Cause"]
        head += ["Used in"] if any(each.models for each in findings) else []
        yield table(
            head,
            (
                [each.first.kind, each.operators, each.backends, len(each.rows), each.cause, each.models][
                    : len(head)
                ]
                for each in findings
            ),
        )
        for row in (finding.first for finding in findings[:_EXAMPLES] if tone == "blocking"):
            if lines := list(details(report, row).lines()):
                yield f"### {escape(row.case.id)} on {row.backend}: {escape(row.statuses)}"
                yield code_block(lines)


def _waivers(report: Report) -> Iterator[str]:
    if report.waivers:
        yield "## Waivers"
        yield table(
            ["State", "Until", "Cases", "Changes", "Reason"],
            (
                [use.standing, use.waiver.until, use.waiver.scope, use.covers, use.waiver.grounds]
                for use in report.waivers
            ),
        )
