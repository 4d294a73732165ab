"""Writes a run's failures as a first expectations file, under which that run passes."""

import glob
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from armnn_runner.reports.findings import Row, group, symptom
from armnn_runner.reports.wording import printable
from armnn_runner.verdicts.gate import Verdict
from armnn_runner.verdicts.judge import STATUSES

_HEAD = """\
# What {target} did not pass. A reason says what was seen; replace it with the cause once you know that.
# Every case of these suites that is not listed below must pass.
{suites}
"""


def render(verdict: Verdict) -> str:
    target = printable(verdict.run.environment.target)
    head = _HEAD.format(target=target, suites=_array("suites", (case.suite for case in verdict.run.due)))
    if dying := verdict.run.environment.dies_at_exit:
        head += f"{_array('dies_at_exit', dying)}\n"
    entries = ("\n".join(["[[expect]]", *lines, ""]) for lines in (*_failures(verdict), *_drifts(verdict)))
    return "\n".join([head, *entries])


def _quote(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)


def _array(key: str, words: Iterable[str]) -> str:
    quoted = list(map(_quote, dict.fromkeys(words)))
    line = f"{key} = [{', '.join(quoted)}]"
    return line if len(line) <= 100 else "\n".join([f"{key} = [", *(f"    {each}," for each in quoted), "]"])


def _failures(verdict: Verdict) -> Iterator[list[str]]:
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
            yield [
                _array("cases", (row.case.id for row in finding.rows)),
                _array("status", statuses),
                f"backend = {_quote(backend)}",
                f"reason = {_quote(finding.first.cause)}",
            ]


def _drifts(verdict: Verdict) -> Iterator[list[str]]:
    interpreter, drifted = verdict.run.environment.interpreter, defaultdict(list)
    for record, _, reference, *_ in verdict.results:
        if reference == "drifted" and record.case.source == "reference":
            drifted[record.backend].append(record.case.id)
    for backend, cases in drifted.items():
        yield [
            _array("cases", cases),
            'reference = "drifted"',
            f"interpreter = {_quote(glob.escape(interpreter))}",
            f"backend = {_quote(backend)}",
            f"reason = {_quote(f'{interpreter} does not give the golden')}",
        ]
