"""Carries out a request from start to run file, or from where an earlier attempt stopped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_golden.messages import Progress, no_progress
from armnn_runner.execution.environment import blank_run
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.execution.request import RunRequest, protect
from armnn_runner.execution.scheduler import observe
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import (
    Journal,
    check_unused,
    has_leftover_journal,
    journal_path,
    read_run,
    set_journal_aside,
    write_run,
)
from armnn_runner.verdicts.gate import Gate


def execute(
    request: RunRequest,
    *,
    started: Callable[[Run], None] = lambda run: None,
    progress: Progress = no_progress,
) -> Run:
    """`started` gets the run before its first new result."""
    request.check()
    output, resume = request.output, request.resume
    if output:
        check_unused(output)
    with ExitStack() as stack:
        # The workers start up while the goldens are checked.
        workers = [stack.enter_context(closing(request.settings.start_worker())) for _ in range(request.jobs)]
        chosen = request.golden_store.select(request.manifest, request.selection)
        opened = OpenTarget(workers[0], request.settings)
        files = opened.worker.hello.files
        protect(output, *(Path(path) for path in (files.delegate, *files.libraries) if path))
        run = blank_run(request, opened, chosen)
        if not run.due:
            raise GoldenError(
                f"this shard is empty: only {len(run.cases)} cases are selected; use fewer shards"
            )
        earlier = _earlier(run, output) if resume and output else run
        records = dict(earlier.records)
        # Whether each model's memory is checked stays as it began, so that it is true of all results.
        environment = replace(run.environment, checks_each_model=earlier.environment.checks_each_model)
        run = replace(run, environment=environment, records=records)
        journal = _start_journal(run, output, resume) if output else None
        if journal:
            stack.callback(journal.close)
        started(run)
        total, gate = len(run.due) * len(opened.backends), Gate.of(run.environment)
        progress("Running", len(records), total)
        try:
            for found in stack.enter_context(closing(observe(opened, workers, run, chosen))):
                if journal:
                    journal.append(found)
                records.update((record.key, record) for record in found)
                progress("Running", len(records), total)
                if request.fail_fast and _has_objection(found, opened, gate):
                    break
            if output:
                write_run(output, run)
        except (GoldenError, KeyboardInterrupt) as error:
            if not (output and journal):
                raise
            # So that there is one file to carry back, and that it is not an older run's.
            with suppress(GoldenError):
                write_run(output, run)
            cause = error if isinstance(error, GoldenError) else "interrupted"
            raise GoldenError(f"{cause}; {len(records)} results are kept: add --resume to go on") from None
        if journal:
            journal.path.unlink()
    return run


def _has_objection(records: Sequence[Record], opened: OpenTarget, gate: Gate) -> bool:
    return any(gate.rule(opened.runner(each.backend).judge(each)).objection for each in records)


def _earlier(run: Run, output: Path) -> Run:
    if not (output.exists() or journal_path(output).exists()):
        return run
    earlier = read_run(output)
    changed = earlier.environment.differences(run.environment)
    if list(earlier.environment.shard or ()) != list(run.environment.shard or ()):
        changed.append("shard")
    if changed:
        raise GoldenError(f"{output}: cannot resume, since these changed: {', '.join(changed)}; start anew")
    return earlier


def _start_journal(run: Run, output: Path, resume: bool) -> Journal | None:
    check_unused(output)
    if output.exists() and not output.is_file():
        return None
    if not resume or has_leftover_journal(output):
        set_journal_aside(output)
    return Journal(output, run)
