"""A history as GitHub's Markdown."""

from collections.abc import Iterator

from armnn_runner.history import wording
from armnn_runner.history.content import History
from armnn_runner.reports.markdown import bullets, escape, table
from armnn_runner.reports.wording import listed


def render(history: History) -> str:
    return "\n\n".join(filter(None, [*_head(history), *_faults(history), *_foot(history)])) + "\n"


def _head(history: History) -> Iterator[str]:
    yield f"# {history.title}"
    yield bullets(f"{group.heading}: {wording.size(faults)}" for group, faults in wording.grouped(history))
    yield from (f"> **Note:** {escape(note)}" for note in history.notes)
    yield table(
        ["Release", *map(escape, history.grid.lanes)],
        (
            [release, *(wording.summary(history, run, lane) if run else "" for lane, run in cells)]
            for release, cells in wording.matrix(history)
        ),
    )
    for suite in history.models:
        yield from (f"## Model {escape(suite)}", table(*wording.model_table(history, suite)))


def _faults(history: History) -> Iterator[str]:
    for group, faults in wording.grouped(history):
        yield f"## {group.heading}"
        yield table(
            ["Operator", "Cases", "Cause", "When", "Where"],
            (
                [
                    each.name,
                    listed(each.cases, 2),
                    each.cause,
                    wording.story(history, each),
                    wording.reach(each),
                ]
                for each in faults
            ),
        )


def _foot(history: History) -> Iterator[str]:
    if history.unsteady:
        yield "## Cases that come and go"
        yield table(
            ["Cases", "Where", "How"],
            (
                [
                    listed(wording.unsteady_cases(each), wording.NAMED_CASES),
                    each.lane,
                    wording.unsteadiness(each),
                ]
                for each in history.unsteady
            ),
        )
    if turnovers := list(wording.turnovers(history)):
        yield from ("## Cases added, dropped or changed", table(["Where", "Cases"], turnovers))
    yield from ("## Runs", table(*wording.run_table(history)), escape(f"Policy: {history.policy.name}"))
