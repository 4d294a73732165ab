"""Reports as JUnit XML. It holds a failure exactly when the command exits 1."""

from collections.abc import Iterable
from statistics import median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from armnn_golden.messages import printable
from armnn_runner.reports.content import Report, report_of
from armnn_runner.reports.details import details
from armnn_runner.reports.findings import Row
from armnn_runner.reports.scorecard import loss_line
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict


def render(subject: Verdict | Comparison) -> str:
    report = report_of(subject)
    root = Element("testsuites", name=printable(" ".join([*report.alerts, report.title])))
    suites = {backend: _suite(root, backend, report) for backend in report.counts}
    for row in report.rows:
        _case(suites[row.backend], report, row)
    for loss in report.losses:
        name = f"{loss.suite}: {loss.kind}"
        case = _test(suites[loss.backend], f"{loss.backend}.{loss.suite}", name)
        if loss.rejects:
            _outcome(case, "failure", loss_line(loss), type=loss.kind)
        else:
            _outcome(case, "skipped", loss_line(loss))
    if report.problems:
        whole = _add(root, "testsuite", name="decision")
        for problem in report.problems:
            _outcome(_test(whole, "decision", problem), "failure", problem)
    for element in (*root, root):
        for name, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(name, str(sum(1 for _ in element.iter(tag))))
        element.set("errors", "0")
        element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
    # Jenkins' schema, junit-10.xsd, allows it only on a suite.
    del root.attrib["skipped"]
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})


def _test(suite: Element, classname: str, name: str, seconds: float = 0.0) -> Element:
    # Jenkins' schema allows a suite's time three decimals.
    return _add(suite, "testcase", classname=classname, name=name, time=f"{seconds:.3f}")


def _outcome(case: Element, tag: str, message: str, lines: Iterable[str] = (), **attributes: str) -> None:
    """GitLab shows only the text, so that starts with the message."""
    _add(case, tag, **attributes, message=message).text = "\n".join(map(printable, [message, *lines]))


def _seconds(row: Row) -> float:
    """Of one load and one inference, or 0 if the run did not time them."""
    record = row.result.record if row.result else None
    if record and record.timing:
        return median(record.timing.load) + median(record.timing.inference)
    if record and record.cost:
        return (record.cost.load or 0.0) + (record.cost.inference or 0.0)
    return 0.0


def _suite(root: Element, backend: str, report: Report) -> Element:
    suite = _add(root, "testsuite", name=backend)
    notes, cards = (
        [*report.alerts, *report.caveats],
        [card for card in report.cards if card.backend == backend],
    )
    facts = [(f"Note {number}", note) for number, note in enumerate(notes, 1)]
    facts += [*((fact.name, " -> ".join(dict.fromkeys(fact.values))) for fact in report.facts), *report.basis]
    facts += [(f"SHA-256 of {each.role}: {each.title}", each.source.sha256) for each in report.inputs]
    for card in cards:
        facts.append((f"{card.suite}: Verdict", card.verdict))
        facts += [(f"{card.suite}: {each.name}", " -> ".join(each.values)) for each in card.figures]
    properties = _add(suite, "properties")
    for name, value in facts:
        _add(properties, "property", name=name, value=value)
    notes += (line for card in cards for line in card.lines())
    if notes:
        # Jenkins shows a suite's output, but by default not its properties.
        _add(suite, "system-out").text = "\n".join(map(printable, notes))
    return suite


def _case(suite: Element, report: Report, row: Row) -> None:
    case = _test(suite, f"{row.backend}.{row.case.suite}", row.case.id, _seconds(row))
    if row.tone in ("right", "improved") and not row.cause:
        return
    kind = f"{row.kind} ({row.statuses})" if report.is_comparison else row.kind
    message = ": ".join(filter(None, [kind, row.cause, row.note, row.waiver and f"waived: {row.waiver}"]))
    if row.tone == "blocking":
        _outcome(case, "failure", message, details(report, row).lines(), type=row.kind)
    elif row.tone in ("right", "improved"):
        _add(case, "system-out").text = printable(message)
    else:
        _outcome(case, "skipped", message)
