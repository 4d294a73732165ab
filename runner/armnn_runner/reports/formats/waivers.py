"""Drafts a waiver for each finding that rejects. The file does not load until someone has completed it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import tomli_w

from armnn_golden.messages import printable
from armnn_runner.reports.content import report_of
from armnn_runner.reports.findings import Finding
from armnn_runner.reports.scorecard import loss_line

if TYPE_CHECKING:
    from armnn_runner.signoff.compare import Comparison
    from armnn_runner.signoff.models import Loss

_ADVICE = (
    "Delete each entry that you do not accept. Give the others a reason and a last day, such as 2027-06-30.",
    'An entry may also carry ticket = "...".',
)


def render(comparison: Comparison) -> str:
    report = report_of(comparison)
    blocking = [finding for finding in report.findings if finding.first.tone == "blocking"]
    losses = [loss for loss in report.losses if loss.rejects]
    head = _comments(
        *report.alerts,
        f"{report.title}: {report.decision}.",
        *report.caveats,
        "Inputs, by SHA-256:",
        *(f"  {line}" for line in report.checksums),
        *(f"No waiver can accept this: {problem}" for problem in report.problems),
        *(_ADVICE if blocking or losses else ["There is nothing to waive."]),
    )
    return "\n".join([head, *map(_loss_entry, losses), *map(_entry, blocking)])


def _comments(*lines: str) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)


def _entry(finding: Finding) -> str:
    backends = list(dict.fromkeys(row.backend for row in finding.rows))
    entry = {
        "cases": list(dict.fromkeys(row.case.id for row in finding.rows)),
        "change": finding.first.kind,
        "backend": backends if len(backends) > 1 else backends[0],
    }
    return _draft(finding.summary, entry)


def _loss_entry(loss: Loss) -> str:
    return _draft(loss_line(loss), {"cases": f"{loss.suite}/*", "change": loss.kind, "backend": loss.backend})


def _draft(summary: str, scope: Mapping[str, object]) -> str:
    entry = {**scope, "reason": "", "until": ""}
    # The header is written here, since a short entry would become an inline table, which cannot be appended.
    return f"{_comments(summary)}[[waive]]\n{tomli_w.dumps(entry)}"
