"""A history as GitHub's Markdown."""

from collections.abc import Iterator

from armnn_golden.messages import listed
from armnn_runner.history import wording
from armnn_runner.history.content import History
from armnn_runner.reports.formats.fitting import DECISION, WORST, Section, fitted, section
from armnn_runner.reports.formats.markdown import bullet_section, escape, table, table_section


def render(history: History) -> str:
    return fitted([*_head(history), *_faults(history), *_foot(history)], "The HTML and JSON forms have all.")


def _head(history: History) -> Iterator[Section]:
    yield section("titles", [f"# {history.title}"], rank=DECISION)
    yield section("answers", map(escape, filter(None, wording.answer(history))), rank=DECISION)
    totals = (f"{group.heading}: {wording.size(faults)}" for group, faults in wording.grouped(history))
    yield bullet_section("totals", totals, rank=DECISION)
    yield section("notes", (f"> **Note:** {escape(note)}" for note in history.notes))
    releases = (
        [release, *(wording.summary(history, run, lane) if run else "" for lane, run in cells)]
        for release, cells in wording.matrix(history)
    )
    yield table_section("releases", ["Release", *map(escape, history.grid.lanes)], releases)
    models = (
        f"## Model {escape(suite)}\n\n{table(*wording.model_table(history, suite))}"
        for suite in history.models
    )
    yield section("models", models)


def _faults(history: History) -> Iterator[Section]:
    head = ["Operator", "Cases", "Cause", "When", "Where"]
    for group, faults in wording.grouped(history):
        rows = (
            [each.name, listed(each.cases, 2), each.cause, wording.story(history, each), wording.reach(each)]
            for each in faults
        )
        yield table_section(f'faults under "{group.heading}"', head, rows, f"## {group.heading}", rank=WORST)


def _foot(history: History) -> Iterator[Section]:
    unsteady = (
        [listed(wording.unsteady_cases(each), wording.NAMED_CASES), each.lane, wording.unsteadiness(each)]
        for each in history.unsteady
    )
    head = ["Cases", "Where", "How"]
    yield table_section("groups of cases that come and go", head, unsteady, "## Cases that come and go")
    turnovers = wording.turnovers(history)
    yield table_section(
        "changes of cases", ["Where", "Cases"], turnovers, "## Cases added, dropped or changed"
    )
    head, runs = wording.run_table(history)
    yield table_section("runs", head, runs, "## Runs")
    yield section("policies", [escape(f"Policy: {history.policy.name}")])
