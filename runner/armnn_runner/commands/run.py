"""armnn-golden run"""

import gc
import sys
from functools import partial
from typing import Any

import click

from armnn_golden.case import check_id
from armnn_golden.messages import Warn, ignore, say, shown_progress
from armnn_golden.patterns import EXACTLY
from armnn_runner.commands import flags
from armnn_runner.execution.execute import execute
from armnn_runner.execution.request import RunRequest
from armnn_runner.reports.formats import text
from armnn_runner.runs.run import Run, core_libraries
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.verdicts.gate import decide

_FAILURES_SHOWN = 20


def _announce(replaced: bool, tell: Warn, run: Run) -> None:
    environment = run.environment
    armnn = environment.armnn["release"] or f"ABI {environment.armnn['version']}"
    emulated = ", emulated" if environment.emulated else ""
    checked = ", freed memory unmapped" if environment.check_memory else ""
    runtime = f"Arm NN {armnn}" if front_end_named(environment.front_end).is_armnn else "no Arm NN"
    parts = f"{runtime}, {environment.front_end}, {environment.interpreter}{emulated}{checked}"
    tell(f"Target: {environment.target} ({parts})")
    if replaced:
        cores = core_libraries(environment.armnn["libraries"])
        tell(f"Loaded: {', '.join(cores) or 'no libarmnn; it is linked into the delegate, or absent'}")
    for warning in environment.warnings:
        say(f"Warning: {warning}")
    for backend, cause in environment.left_out.items():
        tell(f"Left out {backend}: {cause}")
    if run.records:
        tell(f"Resuming after {len(run.records)} results")


@click.command(
    "run",
    epilog="\b\nExamples:\n  armnn-golden run --target armnn-23.08 -o run.h5\n"
    "  armnn-golden run --delegate build/libarmnnDelegate.so --backend CpuAcc -k 'conv_2d/*'",
)
@flags.target
@flags.goldens
@flags.select
@click.option("--case", "cases", multiple=True, metavar="ID", help="Only the case with exactly this id.")
@flags.policy
@flags.expectations
@click.option("--require-delegation", is_flag=True, help="Fail on any operator that is left to TFLite.")
@click.option("--label", default="", metavar="TEXT", help="Your name for this build, shown in reports.")
@click.option("-j", "jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Workers at once.")
@click.option("--shard", metavar="I/N", help="Only the I-th of N shares of the cases, from 1.")
@click.option("--repeat", type=click.IntRange(1), metavar="N", help="Run and time each case N times.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first unexpected result.")
@click.option("--resume", is_flag=True, help="Finish the interrupted run that -o names.")
@flags.verbose
@click.option("-q", "--quiet", is_flag=True, help="Show only the answer, and any warning.")
@click.option("-o", "--output", type=flags.FILE, metavar="RUN.h5", help="Keep the run in this file.")
def command(**given: Any) -> None:
    """Run goldens on an Arm NN, and judge the results.

    Exits 0 if every result is right or expected, and 1 if not.
    """
    # A run keeps all that it allocates, so the collector would only search it over and over.
    gc.disable()
    exactly = [EXACTLY + check_id(each) for each in given["cases"]]
    request = RunRequest.of_flags(given | {"patterns": [*given["patterns"], *exactly]})
    tell = ignore if given["quiet"] else say
    tell(f"Goldens: {request.golden_store}, {request.manifest}")
    with shown_progress(is_logged=not given["quiet"]) as progress:
        run = execute(request, started=partial(_announce, bool(request.delegate), tell), progress=progress)
    verdict = decide(run)
    for warning in verdict.warnings:
        if warning not in run.environment.warnings:
            say(f"Warning: {warning}")
    if request.output:
        tell(f"Run file: {request.output}")
    if given["quiet"]:
        click.echo(text.answer(verdict), nl=False)
    else:
        click.echo(text.render(verdict, _FAILURES_SHOWN, verbose=given["verbose"]), nl=False)
    sys.exit(0 if verdict.passed else 1)
