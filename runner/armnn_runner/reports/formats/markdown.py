"""Reports as GitHub's Markdown, short enough for a pull request's comment or a job's summary."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from armnn_golden.messages import printable
from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details
from armnn_runner.reports.findings import Finding
from armnn_runner.reports.formats.fitting import DECISION, OTHER, WORST, Section, fitted, section
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict

_EXAMPLES = 10
_LONGEST_TEXT = 2000
# An underscore inside a word means nothing, and the last three alternatives would start a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|@|:(?=//)|(?<=www)\.")


def render(subject: Verdict | Comparison) -> str:
    report = report_of(subject)
    sections = [*_head(report), *_setting(report), *_findings(report), _waivers(report)]
    return fitted(sections, "The HTML and JSON reports have all.")


def escape(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", _shortened(printable(str(text))))


def _shortened(line: str) -> str:
    excess = len(line) - _LONGEST_TEXT
    return f"{line[:_LONGEST_TEXT]} ({excess:,} more characters were cut)" if excess > 0 else line


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *(list(map(escape, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def code_block(lines: Iterable[str]) -> str:
    text = "\n".join(_shortened(printable(line)) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def bullet_section(name: str, lines: Iterable[str], *lead: str, rank: int = OTHER) -> Section:
    return section(name, (f"- {escape(line)}" for line in lines), lead=lead, gap="\n", rank=rank)


def table_section(
    name: str, head: Sequence[str], rows: Iterable[Sequence[object]], *lead: str, rank: int = OTHER
) -> Section:
    """The table's head stays or goes with its first row."""
    lines = table(head, rows).split("\n")
    items = ["\n".join(lines[:3]), *lines[3:]] if lines[2:] else []
    return section(name, items, lead=lead, gap="\n", rank=rank)


def _head(report: Report) -> Iterator[Section]:
    yield section("alerts", (f"> **{escape(alert)}**" for alert in report.alerts), rank=DECISION)
    yield section("titles", [f"# {escape(report.title)}: {report.decision}"], rank=DECISION)
    yield bullet_section("reasons", report.reasons, rank=DECISION)
    advice, command = report.next_step
    steps = [f"**Next:** {escape(advice)}"] * bool(advice) + [code_block([command])] * bool(command)
    yield section("next steps", ["\n\n".join(steps)] * bool(steps), rank=DECISION)
    yield section("notes", (f"> **Note:** {escape(caveat)}" for caveat in report.caveats))
    yield section("scorecards", _scorecards(report), lead=["## Your models"])
    kinds = list(dict.fromkeys(kind for counts in report.counts.values() for kind in counts))
    tallies = (
        [backend, *(counts.get(kind, 0) for kind in kinds)] for backend, counts in report.counts.items()
    )
    heading = ["## All results"] if report.cards else []
    yield table_section("backends", ["Backend", *kinds], tallies, *heading)


def _scorecards(report: Report) -> Iterator[str]:
    head = ["", "Base", "Candidate", ""] if report.is_comparison else ["", "Run"]
    for card in report.cards:
        figures = table(head, ([each.name, *each.values, each.remark][: len(head)] for each in card.figures))
        yield "\n\n".join(filter(None, [f"### {escape(card.heading)}", figures, bullets(card.notes)]))


def _setting(report: Report) -> Iterator[Section]:
    heading = f"## What was {'compared' if report.is_comparison else 'run'}"
    sides = ["Base", "Candidate"] if report.is_comparison else ["Run"]
    yield table_section("facts", ["", *sides], ([fact.name, *fact.values] for fact in report.facts), heading)
    yield bullet_section("terms", (f"{name}: {value}" for name, value in report.basis))
    if report.inputs:
        yield section("lists of inputs", [code_block(report.checksums)], lead=["Inputs, by SHA-256:"])
    yield bullet_section("gaps in what was tested", report.gaps, "## What was not tested")


def _findings(report: Report) -> Iterator[Section]:
    for tone, group in itertools.groupby(report.findings, lambda finding: finding.first.tone):
        findings, heading = list(group), report.finding_headings[tone]
        head = ["Change" if report.is_comparison else "Status", "Operator", "Backend", "Cases", "Cause"]
        head += ["Can also reach"] if any(each.models for each in findings) else []
        rows = (
            [each.first.kind, each.operators, each.backends, len(each.rows), each.cause, each.models]
            for each in findings
        )
        name, rank = f'findings under "{heading}"', WORST if tone == "blocking" else OTHER
        yield table_section(name, head, (row[: len(head)] for row in rows), f"## {heading}", rank=rank)
        if tone == "blocking":
            yield section("examples", _examples(report, findings[:_EXAMPLES]), rank=WORST)


def _examples(report: Report, findings: Sequence[Finding]) -> Iterator[str]:
    for row in (finding.first for finding in findings):
        if lines := list(details(report, row).lines()):
            yield f"### {escape(row.case.id)} on {row.backend}: {escape(row.statuses)}\n\n{code_block(lines)}"


def _waivers(report: Report) -> Section:
    rows = (
        [use.standing, use.waiver.until, use.waiver.scope, use.covers, use.waiver.grounds]
        for use in report.waivers
    )
    return table_section("waivers", ["State", "Until", "Cases", "Changes", "Reason"], rows, "## Waivers")
