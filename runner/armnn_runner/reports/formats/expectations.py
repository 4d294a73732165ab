"""Writes a run's failures as a first expectations file, under which that run passes."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import tomli_w

from armnn_golden.messages import printable
from armnn_runner.reports.findings import Row, group, symptom
from armnn_runner.verdicts.gate import Verdict
from armnn_runner.verdicts.judge import STATUSES

_HEAD = """\
# What {target} did not pass. A reason says what was seen; replace it with the cause once you know that.
# Every case of these suites that is not listed below must pass.
"""


def render(verdict: Verdict) -> str:
    environment = verdict.run.environment
    document: dict[str, Any] = {"suites": _distinct(case.suite for case in verdict.run.due)}
    if environment.dies_at_exit:
        document["dies_at_exit"] = _distinct(environment.dies_at_exit)
    if entries := [*_failures(verdict), *_drifts(verdict)]:
        document["expect"] = entries
    return _HEAD.format(target=printable(environment.target)) + tomli_w.dumps(document)


def _distinct(words: Iterable[str]) -> list[str]:
    return [printable(word) for word in dict.fromkeys(words)]


def _failures(verdict: Verdict) -> Iterator[dict[str, Any]]:
    alike = defaultdict(list)
    for result in verdict.results:
        if result.status not in ("pass", "missing"):
            record, known = result.record, verdict.rulings[result.record.key].expected
            cause = known or symptom(result)
            row = Row(record.case, record.backend, result.status, "failing", result, None, cause, bool(known))
            # The next run of a flaky case may give any status that a repeat gave.
            statuses = tuple(sorted(result.seen or [result.status], key=STATUSES.index))
            alike[record.backend, statuses].append(row)
    for (backend, statuses), rows in sorted(alike.items()):
        for finding in group(rows):
            yield {
                "cases": _distinct(row.case.id for row in finding.rows),
                "status": list(statuses),
                "backend": printable(backend),
                "reason": printable(finding.first.cause),
            }


def _drifts(verdict: Verdict) -> Iterator[dict[str, Any]]:
    interpreter = printable(verdict.run.environment.interpreter)
    drifted = defaultdict(list)
    for result in verdict.results:
        record = result.record
        if result.reference == "drifted" and record.case.source == "reference":
            drifted[record.backend].append(record.case.id)
    for backend, cases in drifted.items():
        yield {
            "cases": _distinct(cases),
            "reference": "drifted",
            "interpreter": glob.escape(interpreter),
            "backend": printable(backend),
            "reason": f"{interpreter} does not give the golden",
        }
