"""Reports as one HTML page that needs no other file and no network."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

import jinja2
from markupsafe import Markup, escape

from armnn_golden.messages import counted, listed, printable
from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details, place
from armnn_runner.reports.findings import HEADINGS, TONES, Row, is_of_whole_models, subjects
from armnn_runner.reports.formats import picture
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict
from armnn_runner.verdicts.judge import Result

# Details cost a few kilobytes a case, which is what would make a page of 20,000 failures slow.
_MOST_DETAILS = 1500
# A browser may break a line after any hyphen.
_HYPHENATED_NUMBER = re.compile(r"(\d[\d.]*e-\d+|\d{4}-\d\d-\d\d(?:T[\d:]+Z)?)")


def templates(*packages: str) -> jinja2.Environment:
    """The page's templates, and those of other packages that build on them."""
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(each) for each in (*packages, "armnn_runner.reports")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_finalize,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    pages.filters.update(counted=counted, listed=listed, subjects=subjects, printable=printable, prose=_prose)
    pages.filters.update(
        place=place, error_map=picture.error_map, gauge=picture.gauge, operator_bars=picture.operator_bars
    )
    pages.globals.update(details=details, headings=HEADINGS, tones=TONES)
    return pages


def render(subject: Verdict | Comparison) -> str:
    report = report_of(subject)
    pages = templates()
    pages.globals.update(report=report)
    found = [(row, number) for number, finding in enumerate(report.findings, 1) for row in finding.rows]
    grouped = {id(row) for row, _ in found}
    rest = sorted(
        (row for row in report.rows if id(row) not in grouped), key=lambda row: TONES.index(row.tone)
    )
    ordered = [*found, *((row, 0) for row in rest)]
    explained = _explained(report)
    return pages.get_template("page.html").render(
        totals=Counter(row.tone for row in report.rows),
        matrix=_matrix(report),
        explained=[(index, row) for index, (row, _) in enumerate(ordered) if id(row) in explained],
        results=_results(report, ordered),
    )


def _finalize(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """The text, escaped, with each number kept on one line."""
    return Markup(_HYPHENATED_NUMBER.sub(r'<span class="number">\1</span>', str(escape(printable(text)))))


def _explained(report: Report) -> set[int]:
    """The rows whose details the page holds: of each finding in turn, the blocking ones first."""
    rows: list[Row] = []
    for tone in TONES[:4]:
        findings = (finding.rows for finding in report.findings if finding.first.tone == tone)
        rows += (row for turn in itertools.zip_longest(*findings) for row in turn if row and row.result)
    rows += (row for row in report.rows if row.tone == "untested" and row.kind == "unchanged")
    return set(map(id, rows[:_MOST_DETAILS]))


def _matrix(report: Report) -> list[tuple[str, list[tuple[str, list[Counter[str]]]]]]:
    """Two tables of operators, and one of whole models, each with its heading."""
    cells: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: {b: Counter() for b in report.counts})
    for row in report.rows:
        cells[row.operator][row.backend][row.tone] += 1
    rows = [(operator, list(cells[operator].values())) for operator in sorted(cells)]
    operators = [row for row in rows if not is_of_whole_models(row[0])]
    half, whole = (len(operators) + 1) // 2, [row for row in rows if is_of_whole_models(row[0])]
    tables = [("", operators[:half]), ("", operators[half:]), ("Whole models", whole)]
    return [(heading, part) for heading, part in tables if part]


def _milliseconds(result: Result) -> str:
    timing = result.record.timing
    return f"{median(timing.inference) * 1e3:.3g}" if timing and timing.inference else ""


def _results(report: Report, ordered: Sequence[tuple[Row, int]]) -> dict[str, Any]:
    """The data of page.js. Rows share most of their texts, so each row gives places in a list of them."""
    places: dict[str, int] = {}
    rows = [
        [places.setdefault(text, len(places)) for text in _cells(report, row, finding)]
        for row, finding in ordered
    ]
    return {"texts": list(map(printable, places)), "rows": rows}


def _cells(report: Report, row: Row, finding: int) -> list[str]:
    """In the order of FIELDS in page.js. `finding` counts from 1, and is 0 for a row that is in none."""
    times = [_milliseconds(result) for result in (row.base, row.result) if result]
    return [
        row.case.id,
        row.operator,
        " ".join(dict.fromkeys(row.case.operators)),
        row.backend,
        row.kind,
        row.result.status if row.result else "absent",
        row.statuses.replace("->", "→") if report.is_comparison else "",
        " → ".join(filter(None, times)),
        row.result.record.host if row.result and report.has_several_hosts else "",
        row.tone,
        str(finding or ""),
        row.cause,
        "; ".join(filter(None, [row.case.sample, row.note])),
        row.waiver,
    ]
