"""armnn-golden run"""

import gc
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from armnn_golden.errors import GoldenError
from armnn_golden.patterns import Selection
from armnn_golden.policy import load_policy
from armnn_runner.commands import flags
from armnn_runner.commands.flags import say
from armnn_runner.execution.execute import execute
from armnn_runner.execution.open_target import RunSettings
from armnn_runner.execution.request import RunRequest, chosen_expectations, protect
from armnn_runner.reports.text import run_text
from armnn_runner.runs.run import Run
from armnn_runner.targets import install
from armnn_runner.targets.lookup import find_target
from armnn_runner.targets.options import parse_options
from armnn_runner.verdicts.gate import decide

_FAILURES_SHOWN = 20


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise GoldenError(f"--shard {text} is not I/N with I from 1 to N, such as 2/3")
    return int(found[1]), int(found[2])


def _announce(run: Run, replaced: bool) -> None:
    environment = run.environment
    armnn = environment.armnn["release"] or f"ABI {environment.armnn['version']}"
    emulated = ", emulated" if environment.emulated else ""
    parts = f"Arm NN {armnn}, {environment.front_end}, {environment.interpreter}{emulated}"
    say(f"Target: {environment.target} ({parts})")
    cores = [
        path for path in environment.armnn["libraries"] if os.path.basename(path).startswith("libarmnn.so")
    ]
    if replaced:
        say(f"Loaded: {', '.join(cores) or 'no libarmnn; it is linked into the delegate, or absent'}")
        if any(Path(path).is_relative_to(install.cache.root().resolve()) for path in cores):
            say("Warning: that is the target's own libarmnn, not yours; point LD_LIBRARY_PATH at yours")
    for backend, cause in environment.left_out.items():
        say(f"Left out {backend}: {cause}")
    if run.records:
        say(f"Resuming after {len(run.records)} results")


@contextmanager
def _progress(replaced: bool) -> Iterator[tuple[Callable[[Run], None], Callable[[int], None]]]:
    if not sys.stderr.isatty():
        yield lambda run: _announce(run, replaced), lambda count: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    )
    task = bar.add_task("Running")

    def started(run: Run) -> None:
        _announce(run, replaced)
        bar.update(task, total=len(run.due) * len(run.environment.backends), completed=len(run.records))
        bar.start()

    try:
        yield started, lambda count: bar.advance(task, count)
    finally:
        bar.stop()


@click.command(
    "run",
    epilog="\b\nExamples:\n  armnn-golden run --target armnn-23.08 -o run.h5\n"
    "  armnn-golden run --delegate build/libarmnnDelegate.so --backend CpuAcc -k 'conv_2d/*'",
)
@flags.target
@flags.goldens
@flags.select
@flags.policy
@flags.expectations
@click.option("--require-delegation", is_flag=True, help="Fail on any operator that is left to TFLite.")
@click.option("--label", default="", metavar="TEXT", help="Your name for this build, shown in reports.")
@click.option("-j", "jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Workers at once.")
@click.option("--shard", metavar="I/N", help="Only the I-th of N shares of the cases, from 1.")
@click.option("--repeat", type=click.IntRange(1), metavar="N", help="Run and time each case N times.")
@click.option("--resume", is_flag=True, help="Finish the interrupted run that -o names.")
@click.option("-o", "--output", type=flags.FILE, metavar="RUN.h5", help="Keep the run in this file.")
def command(**given: Any) -> None:
    """Run goldens on an Arm NN, and judge the results.

    Exits 0 if every result is right or expected, and 1 if not.
    """
    # A run keeps all that it allocates, so the collector would only search it over and over.
    gc.disable()
    target = find_target(
        given["target"], given["delegate"], given["pyarmnn"], parse_options(given["options"])
    )
    request = RunRequest(
        RunSettings(target, given["backends"], load_policy(given["policy"]), given["timeout"]),
        *flags.open_goldens(given["store"], given["goldens"]),
        selection=Selection(given["patterns"]),
        expectations=chosen_expectations(given["expectations"], given["no_expectations"]),
        require_delegation=given["require_delegation"],
        label=given["label"],
        shard=_shard(given["shard"]),
        repeat=given["repeat"] or 0,
    )
    output = given["output"]
    library = Path(target.library) if target.library else None
    protect(output, given["policy"], given["expectations"], target.expectations, library)
    with _progress(replaced=bool(given["delegate"])) as (started, advanced):
        run = execute(
            request, output, jobs=given["jobs"], resume=given["resume"], started=started, advanced=advanced
        )
    verdict = decide(run)
    for warning in verdict.warnings:
        say(f"Warning: {warning}")
    if output:
        say(f"Run file: {output}")
    click.echo(run_text(verdict, _FAILURES_SHOWN), nl=False)
    sys.exit(0 if verdict.passed else 1)
