"""armnn-golden search"""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from armnn_generator.search.drawing import operator_names
from armnn_generator.search.findings import (
    FORMATS,
    Reproduced,
    Summary,
    check_room,
    plan_keeping,
    uninterrupted,
)
from armnn_generator.search.searching import Known, Scope, Search
from armnn_generator.search.trials import Regression, Trial
from armnn_generator.updating import review
from armnn_generator.user_models.adding import adopt_default_store, own_store, without_builtins
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import say, shown_progress
from armnn_golden.patterns import Selection
from armnn_golden.storage.store import Store, builtin_store
from armnn_golden.storage.writer import commit
from armnn_runner.commands import flags
from armnn_runner.execution.open_target import OpenTarget, RunSettings, open_target
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import MOST_SECONDS, RunRequest, protect
from armnn_runner.runs.record import Record
from armnn_runner.targets.lookup import BASELINE, known_targets
from armnn_runner.verdicts.judge import WRONG

_DEFAULT_SECONDS = 60


@click.command(
    "search",
    epilog="\b\nExamples:\n  armnn-golden search --target armnn-23.08 --seconds 300\n"
    "  armnn-golden search --target armnn-23.08 --delegate build/ --against armnn-23.08 --keep",
)
@flags.target
@click.option(
    "--against", metavar="BASE", help="Report only what this target, or this build's folder, gets right."
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, MOST_SECONDS, min_open=True),
    metavar="N",
    help=f"How long to search; default: {_DEFAULT_SECONDS}.",
)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Try this many graphs instead.")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the graphs; default: 0.")
@click.option("--operator", "operators", multiple=True, metavar="NAME", help="Draw only these operators.")
@flags.goldens
@flags.policy
@flags.expectations
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text")
@flags.reproducers("found")
@click.option("--keep", is_flag=True, help="Add the findings to your store, as the suite 'found'.")
def command(against: str | None, form: str, output: Path, keep: bool, **given: Any) -> None:
    """Look for faults in random graphs, and shrink each to a reproducer.

    Exits 1 if it has a finding that is not known, and 0 if not.
    """
    scope = _scope(given)
    # A quick run has no second pass, and what it suspects has to be confirmed on the same heap.
    request = RunRequest.of_flags(given | {"check_memory": bool(given["check_memory"])})
    _check_output(output)
    store, by_default = own_store(request.store) if keep else (None, False)
    if store:
        check_room(store, store.newest())
    base = None if against is None else _base_settings(against, request)
    say(f"Target: {request.settings.target.name}{f', against {against}' if base else ''}")

    with ExitStack() as stack:
        opened = stack.enter_context(open_target(request.settings))
        trials = {trial: _known(request, trial, store) for trial in _trials(opened, base, stack)}
        search = Search(scope, trials, stack.enter_context(Reference()), output, _announce)
        stopped = _run(search)
    summary = search.summary(interrupted=stopped is not None)
    click.echo(FORMATS[form](summary), nl=False)
    if store:
        with uninterrupted():
            _keep(summary, store, by_default)
    if isinstance(stopped, GoldenError):
        raise stopped
    if summary.new:
        sys.exit(1)
    if stopped:
        raise stopped
    if idle := search.idle_backends:
        raise GoldenError(f"{', '.join(idle)} took no operator of any graph, so nothing was tested there")


def _scope(given: dict[str, Any]) -> Scope:
    seconds, count = given["seconds"], given["count"]
    if seconds is not None and count:
        raise GoldenError("give --seconds or --count, not both")
    if seconds is not None and math.isnan(seconds):
        raise GoldenError("--seconds takes a number")
    return Scope(given["seed"], operator_names(given["operators"]), seconds or _DEFAULT_SECONDS, count)


def _check_output(folder: Path) -> None:
    protect(folder)
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise GoldenError(f"{nearest}: is not a folder that can be written to; give -o another name")


def _expected_to_fail(
    request: RunRequest, trial: Trial, is_yet_to_be_made: bool
) -> Iterator[tuple[Case, str]]:
    """By a user's own expectations, each with the reason."""
    requests = [replace(request, store=builtin_store().root, goldens=None)]
    if not is_yet_to_be_made and not request.golden_store.is_builtin:
        requests.append(request)
    interpreter = trial.opened.worker.hello.interpreter
    for each in requests:
        expectations = each.known_failures
        if not expectations or expectations.shipped:
            continue
        for file, entries in each.golden_store.select(each.manifest, Selection()):
            for entry in entries:
                about = expectations.about(Record(entry, trial.backend), interpreter) or ()
                reasons = [line.reason for line in about if not set(line.statuses).isdisjoint(WRONG)]
                yield from zip(file.cases([entry] if reasons else []), reasons, strict=False)


def _known(request: RunRequest, trial: Trial, kept_in: Store | None) -> Known:
    """A fault that the base has too does not explain why only the target fails."""
    expected = list(_expected_to_fail(request, trial, kept_in is not None and not kept_in.numbers()))
    if request.expectations is not True:
        return Known((), expected)
    shared = trial.base.known_faults(trial.backend) if isinstance(trial, Regression) else ()
    return Known([each for each in trial.opened.known_faults(trial.backend) if each not in shared], expected)


def _base_settings(against: str, request: RunRequest) -> RunSettings:
    """A path is another build for the same target. Options are for Arm NN alone."""
    is_name = against.lower() in map(str.lower, [BASELINE.name, *known_targets()])
    plain = replace(request, delegate=None, external_delegate=None, pyarmnn=False)
    if not is_name and ("/" in against or os.path.exists(against)):
        return replace(plain, delegate=against).settings
    options = {} if against.lower() == BASELINE.name or request.external_delegate else request.options
    return replace(plain, target=against, options=options).settings


def _trials(opened: OpenTarget, base: RunSettings | None, stack: ExitStack) -> Sequence[Trial]:
    if base is None:
        return [Trial(opened, backend) for backend in opened.backends]
    is_alike = base.target.front_end.backends == opened.settings.target.front_end.backends
    on_base = stack.enter_context(open_target(replace(base, backends=opened.backends if is_alike else ())))
    return [
        Regression(opened, backend, on_base, backend if is_alike else on_base.backends[0])
        for backend in opened.backends
    ]


def _announce(finding: Reproduced) -> None:
    if not finding.cause.known:
        say(f"Found {finding}: {finding.folder}")


def _run(search: Search) -> KeyboardInterrupt | GoldenError | None:
    """Returns what cut the search short, so that its findings can be reported first."""
    try:
        with shown_progress() as progress:
            search.run(progress)
    except (KeyboardInterrupt, GoldenError) as error:
        return error
    return None


def _keep(summary: Summary, store: Store, by_default: bool) -> None:
    """The plan only adds, so there is nothing to ask."""
    base = store.newest()
    plan = plan_keeping(summary.findings, store, base)
    say(f"Goldens: {store}, {base or 'no version yet'}\n{review.plan_text([plan]).rstrip()}")
    if not plan.changes:
        return
    written = commit(store, base, {plan.name: plan.suite}, f"Keep findings of seed {summary.seed}")
    say(f"Wrote {written}")
    if by_default:
        say(adopt_default_store())
    if not base:
        say(without_builtins(store.root))
