"""armnn-golden run"""

import gc
import sys
from functools import partial
from typing import Any

import click

from armnn_golden.messages import say, shown_progress
from armnn_runner.commands import flags
from armnn_runner.execution.execute import execute
from armnn_runner.execution.request import chosen_expectations, parse_shard
from armnn_runner.reports.formats.text import render
from armnn_runner.runs.run import Run, core_libraries
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.verdicts.gate import decide

_FAILURES_SHOWN = 20


def _announce(run: Run, replaced: bool) -> None:
    environment = run.environment
    armnn = environment.armnn["release"] or f"ABI {environment.armnn['version']}"
    emulated = ", emulated" if environment.emulated else ""
    checked = ", freed memory unmapped" if environment.check_memory else ""
    runtime = f"Arm NN {armnn}" if front_end_named(environment.front_end).is_armnn else "no Arm NN"
    parts = f"{runtime}, {environment.front_end}, {environment.interpreter}{emulated}{checked}"
    say(f"Target: {environment.target} ({parts})")
    if replaced:
        cores = core_libraries(environment.armnn["libraries"])
        say(f"Loaded: {', '.join(cores) or 'no libarmnn; it is linked into the delegate, or absent'}")
    for warning in environment.warnings:
        say(f"Warning: {warning}")
    for backend, cause in environment.left_out.items():
        say(f"Left out {backend}: {cause}")
    if run.records:
        say(f"Resuming after {len(run.records)} results")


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
    request = flags.request_of(
        given,
        patterns=given["patterns"],
        expectations=chosen_expectations(given["expectations"], given["no_expectations"]),
        require_delegation=given["require_delegation"],
        label=given["label"],
        shard=parse_shard(given["shard"]),
        repeat=given["repeat"] or 0,
        jobs=given["jobs"],
        resume=given["resume"],
        output=given["output"],
    )
    say(f"Goldens: {request.golden_store}, {request.manifest}")
    with shown_progress() as progress:
        run = execute(request, started=partial(_announce, replaced=bool(request.delegate)), progress=progress)
    verdict = decide(run)
    for warning in verdict.warnings:
        if warning not in run.environment.warnings:
            say(f"Warning: {warning}")
    if request.output:
        say(f"Run file: {request.output}")
    click.echo(render(verdict, _FAILURES_SHOWN), nl=False)
    sys.exit(0 if verdict.passed else 1)
