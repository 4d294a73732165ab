"""Drafts a waiver for each finding that rejects. The file does not load until someone has completed it."""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping

import tomli_w

from armnn_golden.messages import printable
from armnn_runner.reports.content import report_of
from armnn_runner.reports.findings import Finding
from armnn_runner.reports.scorecard import loss_line
from armnn_runner.signoff.compare import Comparison
from armnn_runner.signoff.models import Loss

_NAMED_SAMPLES, _WIDTH = 8, 104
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
    sizes = Counter(case.suite for case in dict.fromkeys(row.case for row in report.rows))
    comments = defaultdict(list)
    for comment, entry in (_entry(finding, sizes) for finding in blocking):
        comments[entry].append(comment)
    entries = ("".join([*above[:_NAMED_SAMPLES], entry]) for entry, above in comments.items())
    return "\n".join([head, *map(_loss_entry, losses), *entries])


def _comments(*lines: str) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)


def _patterns(finding: Finding, sizes: Counter[str]) -> list[str]:
    """A suite stands for its cases where all are in the finding, or where it is one model of the user's."""
    by_suite = defaultdict(list)
    for case in dict.fromkeys(row.case for row in finding.rows):
        by_suite[case.suite].append(case.id)
    patterns = []
    for suite, ids in by_suite.items():
        is_whole = len(ids) == sizes[suite] > 1 or (finding.first.is_users and len(ids) > _NAMED_SAMPLES)
        patterns += [f"{suite}/*"] if is_whole else ids
    return patterns


def _entry(finding: Finding, sizes: Counter[str]) -> tuple[str, str]:
    """Its comment, and the rest."""
    backends = list(dict.fromkeys(row.backend for row in finding.rows))
    quoted = (json.dumps(each, ensure_ascii=False) for each in _patterns(finding, sizes))
    lines = textwrap.wrap(", ".join(quoted), _WIDTH, break_long_words=False, break_on_hyphens=False)
    cases = f"[{lines[0]}]" if len(lines) == 1 else "[\n" + "".join(f"    {line}\n" for line in lines) + "]"
    scope = {"change": finding.first.kind, "backend": backends if len(backends) > 1 else backends[0]}
    return _comments(finding.summary), _draft(scope, f"cases = {cases}\n")


def _loss_entry(loss: Loss) -> str:
    scope = {"cases": f"{loss.suite}/*", "change": loss.kind, "backend": loss.backend}
    return _comments(loss_line(loss)) + _draft(scope)


def _draft(scope: Mapping[str, object], first: str = "") -> str:
    # The header is written here, since a short entry would become an inline table, which cannot be appended.
    return f"[[waive]]\n{first}{tomli_w.dumps({**scope, 'reason': '', 'until': ''})}"
