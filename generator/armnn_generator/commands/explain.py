"""armnn-golden explain"""

import sys
from pathlib import Path
from typing import Any

import click

from armnn_generator.explain.anonymize import anonymized
from armnn_generator.explain.diagnose import explain
from armnn_generator.explain.explanation import Judged, judged
from armnn_generator.explain.reproducer import check_folder, write_reproducer
from armnn_generator.explain.text import explanation_text
from armnn_runner.commands import flags
from armnn_runner.commands.flags import say
from armnn_runner.execution.open_target import open_target
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import protect


@click.command(
    "explain",
    epilog="\b\nExamples:\n  armnn-golden explain keywords/sample-0 --target armnn-23.08\n"
    "  armnn-golden explain keywords/sample-0 --backend CpuAcc --anonymize -o bug-report",
)
@click.argument("case_id", metavar="CASE")
@flags.target
@flags.goldens
@flags.policy
@click.option(
    "--anonymize", is_flag=True, help="Give the reproducer random weights and inputs, and no names."
)
@click.option(
    "-o",
    "--output",
    type=flags.FILE,
    default="reproducer",
    metavar="DIR",
    help="Where a fault's reproducer goes; default: ./reproducer.",
)
def command(case_id: str, anonymize: bool, output: Path, **given: Any) -> None:
    """Find the operator that makes a case go wrong, and write a reproducer.

    Exits 1 if it finds a fault, and 0 if not.
    """
    request = flags.request_of(given)
    settings = request.settings
    protect(output, request.policy)
    say(f"Goldens: {request.golden_store}, {request.manifest}")
    case = request.golden_store.case(request.manifest, case_id)
    say(f"Target: {settings.target.name}")
    with Reference() as reference, open_target(settings) as opened:
        fault: Judged | None = None
        for backend in opened.backends:
            explanation = explain(case, opened, backend, reference=reference)
            text = explanation_text(explanation, settings.policy, opened.runner(backend).options)
            click.echo(text, nl=backend != opened.backends[-1])
            fault = fault or explanation.fault
        if not fault:
            return
        check_folder(output)
        backend = fault.result.record.backend
        if anonymize:
            fault = anonymized(fault, lambda each: judged(each, opened, backend), reference)
            click.echo(f"With random weights and inputs the fault remains: {fault.result.status}.")
        run = write_reproducer(output, fault, opened)
    holds = "" if anonymize else " It holds your weights and inputs; --anonymize replaces them."
    click.echo(f"Reproducer for {backend}: {output}.{holds}\nRun it with: {run}")
    sys.exit(1)
