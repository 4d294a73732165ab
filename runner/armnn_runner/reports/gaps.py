"""Says what a run or a comparison did not test."""

from collections import Counter
from collections.abc import Iterator, Sequence

from armnn_golden.backends import XNNPACK
from armnn_golden.messages import counted, listed, sentence
from armnn_runner.reports.findings import Row
from armnn_runner.reports.provenance import selected_cases
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.run import Environment
from armnn_runner.signoff.latency import FEWEST_REPEATS, why_incomparable
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, Result


def gaps(rows: Sequence[Row], environments: Sequence[Environment]) -> Iterator[str]:
    """`environments` are the run's, or the base's and the candidate's."""
    backends = list(dict.fromkeys(row.backend for row in rows))
    front_end = front_end_named(environments[-1].front_end)
    for backend in backends:
        yield from _not_run(backend, [row for row in rows if row.backend == backend], front_end.is_armnn)
    right = (row.result for row in rows if row.result and row.result.status in RIGHT)
    if alone := sum(result.reference != "agrees" for result in right):
        yield (
            f"{counted(alone, 'right result')} had only the golden to go by: "
            "the live reference drifted or could not run."
        )
    for suite, model in environments[-1].user_models.items():
        if model.left_out:
            yield f"In {suite}, a custom operator kept these from being tested: {listed(model.left_out, 8)}."
        selected = {row.case.id for row in rows if row.case.suite == suite and is_sample(row.case)}
        if model.requires and len(selected) < model.samples:
            yield f"The requirements of {suite} were not applied: only some of its samples were selected."
    unchecked = Counter(row.result.record.memory_unchecked for row in rows if row.result)
    for cause in filter(None, unchecked):
        yield sentence(f"a use after free could go unseen in {counted(unchecked[cause], 'case')}: {cause}")
    if apart := sum(row.kind == "not_compared" for row in rows):
        yield f"{counted(apart, 'result')} could not be compared with the other run."
    yield from _not_asked_for(environments[-1], backends)
    if len(environments) > 1:
        yield from _not_timed(rows, *environments)


def _not_run(backend: str, rows: Sequence[Row], is_armnn: bool) -> Iterator[str]:
    idle = [row for row in rows if not row.result or row.result.status in (*UNTESTED, "missing")]
    runtime = "Arm NN" if is_armnn else "LiteRT's delegate" if backend == XNNPACK else "The delegate"
    # The two kinds are counted apart, as the totals count them.
    accepted = sum(row.tone == "untested" for row in idle)
    if accepted:
        yield f"{runtime} did not run {accepted:,} of {counted(len(rows), 'case')} on {backend}."
    if objected := len(idle) - accepted:
        also = "also " if accepted else ""
        subject = runtime.replace("The ", "the ")
        yield f"Of the blocking or waived cases, {subject} {also}did not run {objected:,} on {backend}."
    ran = Counter(row.operator for row in rows) - Counter(row.operator for row in idle)
    if operators := sorted({row.operator for row in idle} - ran.keys()):
        yield f"On {backend} it ran no case of {listed(operators, 30)}."
    if partial := sum(row.result.status == "partial" for row in rows if row.result):
        yield f"In {counted(partial, 'case')} on {backend}, TFLite ran some of the operators."


def _not_asked_for(environment: Environment, reported: Sequence[str]) -> Iterator[str]:
    if absent := [backend for backend in environment.backends if backend not in reported]:
        yield f"Run, but not compared: {', '.join(absent)}."
    for backend, cause in environment.left_out.items():
        yield sentence(f"{backend} was left out: {cause}")
    tried = {*environment.backends, *environment.left_out}
    if untried := [each for each in front_end_named(environment.front_end).backends if each not in tried]:
        yield f"Left out by --backend: {', '.join(untried)}."
    if cases := selected_cases(environment):
        yield f"Only some cases were selected: {cases}."


def _not_timed(rows: Sequence[Row], base: Environment, candidate: Environment) -> Iterator[str]:
    is_repeated = min(base.repeat, candidate.repeat) >= FEWEST_REPEATS
    why = why_incomparable(base, candidate)
    # Repeats are compared whatever the processor, since whoever asked for them chose the two.
    if why and not (is_repeated and all(any(r and r.record.timing for r in side) for side in _sides(rows))):
        yield f"Speed was not compared: {why}."
    elif not is_repeated:
        costs = ([r.record.cost for r in side if r] for side in _sides(rows))
        has_models = all(any(cost and cost.fastest for cost in side) for side in costs)
        what = "compared only for your models: the rest" if has_models else "not compared: that"
        yield f"Speed was {what} takes --repeat {FEWEST_REPEATS} or more in both runs."


def _sides(rows: Sequence[Row]) -> tuple[list[Result | None], list[Result | None]]:
    return [row.base for row in rows], [row.result for row in rows]
