"""A history as plain text, with the totals last, where a terminal leaves them in view."""

from collections.abc import Iterator, Sequence

from armnn_golden.messages import aligned, counted, listed, plain_text
from armnn_runner.history import wording
from armnn_runner.history.content import History


def render(history: History) -> str:
    return plain_text([*_head(history), *_faults(history), *_cases(history), *_foot(history)])


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return aligned([head, *rows], "  ")


def _head(history: History) -> Iterator[str]:
    yield history.title
    yield from (f"Note: {note}" for note in history.notes)
    yield from ("", *_table(*wording.run_table(history)), f"  Policy: {history.policy.name}")


def _faults(history: History) -> Iterator[str]:
    for group, faults in wording.grouped(history):
        yield from ("", f"{group.heading}:")
        for fault in faults:
            yield f"  {fault.name}, {counted(len(fault.cases), 'case')}: {fault.cause}"
            yield f"    {wording.story(history, fault)}"
            yield f"    {wording.reach(fault)}"
            yield from (f"    - {line}" for line in fault.symptoms)
            yield f"    {listed(fault.cases, wording.NAMED_CASES)}"


def _cases(history: History) -> Iterator[str]:
    if history.unsteady:
        yield from ("", "Cases that come and go:")
    for each in history.unsteady:
        cases = listed(wording.unsteady_cases(each), wording.NAMED_CASES)
        yield f"  {cases} on {each.lane}: {wording.unsteadiness(each)}"
    if turnovers := list(wording.turnovers(history)):
        yield from ("", "Cases added, dropped or changed:")
        yield from (f"  {where}: {change}" for where, change in turnovers)


def _foot(history: History) -> Iterator[str]:
    for suite in history.models:
        yield from ("", f"Model {suite}:", *_table(*wording.model_table(history, suite)))
    for lane, runs in history.grid.lanes.items():
        width = max(len(history.grid.releases[run.row]) for run in runs)
        yield from ("", f"{lane}:")
        for run in runs:
            yield f"  {history.grid.releases[run.row]:{width}}  {wording.summary(history, run, lane)}"
    yield ""
    yield from (f"{group.heading}: {wording.size(faults)}" for group, faults in wording.grouped(history))
    if not history.faults:
        yield "No case was wrong, or lost Arm NN's support."
    else:
        found, advice = wording.answer(history)
        yield from filter(None, [found, advice and f"Next: {advice}"])
