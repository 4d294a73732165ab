"""armnn-golden explain"""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from armnn_generator.explain.anonymize import anonymized
from armnn_generator.explain.diagnose import explain
from armnn_generator.explain.explanation import Explanation, Judged, judged
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.recorded import RecordedRun, explain_recorded
from armnn_generator.explain.reproducer import check_folder, write_reproducer
from armnn_generator.explain.text import explanation_text
from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_golden.policy import Policy, load_policy
from armnn_golden.spelling import suggest
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, builtin_store
from armnn_runner.commands import flags
from armnn_runner.execution.open_target import open_target
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import RunRequest, protect
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import read_run
from armnn_runner.targets.options import backend_names, options_for


@click.command(
    "explain",
    epilog="\b\nExamples:\n  armnn-golden explain keywords/sample-0 --target armnn-23.08\n"
    "  armnn-golden explain keywords/sample-0 --backend CpuAcc --anonymize -o bug-report\n"
    "  armnn-golden explain keywords/sample-0 --run board.h5",
)
@click.argument("case_id", metavar="CASE")
@flags.target
@flags.run_file
@flags.goldens
@flags.policy
@click.option(
    "--anonymize", is_flag=True, help="Give the reproducer random weights and inputs, and no names or paths."
)
@flags.reproducers("reproducer")
def command(case_id: str, anonymize: bool, output: Path, run_file: Path | None, **given: Any) -> None:
    """Find the operator that makes a case go wrong, and write a reproducer.

    Exits 1 if it finds a fault, and 0 if not.
    """
    request = RunRequest.of_flags(given)
    protect(output, request.policy, run_file)
    if run_file:
        flags.refuse_target_flags(request, *["--anonymize"] * anonymize)
        _explain_run(case_id, read_run(run_file), request, output)
    else:
        _explain_on_target(case_id, request, anonymize, output)


def _first_fault(
    explanations: Iterable[Explanation], policy: Policy, options: Mapping[str, str]
) -> Judged | None:
    """Shows each explanation as it comes."""
    fault = None
    for number, each in enumerate(explanations):
        text = explanation_text(each, policy, options_for(options, each.backend))
        click.echo(f"\n{text}" if number else text, nl=False)
        fault = fault or each.fault
    return fault


def _goldens_of(run: Run, request: RunRequest) -> tuple[Store, Manifest]:
    """Those that the flags name, else the run's own version if the store has it, else the newest."""
    goldens = run.environment.goldens
    store = request.golden_store if request.store or goldens["store"] else builtin_store()
    own = (manifest for manifest in store.history() if manifest.hash == goldens["hash"])
    return store, (None if request.goldens else next(own, None)) or store.version(request.goldens)


def _explain_run(case_id: str, run: Run, request: RunRequest, output: Path) -> None:
    store, manifest = _goldens_of(run, request)
    say(f"Goldens: {store}, {manifest}")
    policy = load_policy(request.policy) if request.policy else run.environment.load_policy()
    recorded = RecordedRun(run, store, manifest, policy)
    ran_on = recorded.backends(case_id)
    backends = backend_names(request.backends) or ran_on
    if absent := [backend for backend in backends if backend not in ran_on]:
        raise GoldenError(f"the run has no result for {case_id} on {absent[0]}; {suggest(absent[0], ran_on)}")
    with Reference() as reference:
        found = (explain_recorded(recorded, case_id, backend, reference) for backend in backends)
        fault = _first_fault(found, policy, run.environment.options)
    if not fault:
        return
    backend = fault.result.record.backend
    script = write_reproducer(Origin.of_run(run.environment, policy, backend), output, fault)
    click.echo(f"Reproducer for {backend}: {output}. It holds your weights, inputs and paths.")
    click.echo(f"Run it on the board with: {script}")
    sys.exit(1)


def _explain_on_target(case_id: str, request: RunRequest, anonymize: bool, output: Path) -> None:
    settings = request.settings
    say(f"Goldens: {request.golden_store}, {request.manifest}")
    case = request.golden_store.case(request.manifest, case_id)
    say(f"Target: {settings.target.name}")
    with Reference() as reference, open_target(settings) as opened:
        found = (explain(case, opened, backend, reference=reference) for backend in opened.backends)
        fault = _first_fault(found, settings.policy, opened.settings.target.options)
        if not fault:
            return
        check_folder(output)
        backend = fault.result.record.backend
        if anonymize:
            fault = anonymized(fault, lambda each: judged(each, opened, backend), reference)
            click.echo(f"With random weights and inputs the fault remains: {fault.result.status}.")
        run = write_reproducer(Origin.of_target(opened, backend), output, fault, anonymous=anonymize)
    holds = "" if anonymize else " It holds your weights, inputs and paths; --anonymize does not."
    click.echo(f"Reproducer for {backend}: {output}.{holds}\nRun it with: {run}")
    sys.exit(1)
