"""armnn-golden compare"""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from armnn_golden.backends import backend_name
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import say
from armnn_golden.patterns import Selection
from armnn_runner import reports
from armnn_runner.commands import flags
from armnn_runner.commands.output import destinations, emit_report, report_flags
from armnn_runner.execution.request import protect
from armnn_runner.runs.runfile import files_of, read_run
from armnn_runner.signoff.compare import Comparison, refuse_same_build, selected, sign_off
from armnn_runner.signoff.signing import check_signing, is_evidence


def _backends(text: str) -> tuple[str, str]:
    base, _, candidate = text.partition(":")
    if not (base and candidate) or ":" in candidate:
        raise GoldenError(f"--backends {text} is not BASE:CANDIDATE, such as CpuRef:CpuAcc")
    return backend_name(base), backend_name(candidate)


def _write_evidence(comparison: Comparison, key: Path, outputs: Sequence[Path]) -> None:
    # Only now, since a bundle does not have it.
    from armnn_runner.evidence.archive import pack

    evidence = pack(comparison, key)
    for output in outputs:
        write_atomically(output, evidence)
        say(f"Evidence: {output}")


@click.command(
    "compare",
    epilog="\b\nExamples:\n  armnn-golden compare old.h5 new.h5 --waivers waivers.toml -o sign-off.html\n"
    "  armnn-golden compare old.h5 new.h5 -o sign-off.html -o junit.xml\n"
    "  armnn-golden compare old.h5 new.h5 --format waivers -o draft.toml\n"
    "  armnn-golden compare old.h5 new.h5 --key ~/.ssh/id_ed25519 -o evidence.zip\n"
    "  armnn-golden compare board.h5 board.h5 --backends CpuRef:CpuAcc",
)
@click.argument("base", type=flags.FILE, metavar="BASE.h5")
@click.argument("candidate", type=flags.FILE, metavar="CANDIDATE.h5")
@click.option("--backends", metavar="BASE:CANDIDATE", help="Two backends; default: each with itself.")
@flags.select
@flags.policy
@click.option("--waivers", type=flags.FILE, metavar="F", help="Changes to accept, with reasons and dates.")
@click.option("--key", type=flags.FILE, metavar="SSH_KEY", help="Signs the evidence that -o FILE.zip gets.")
@click.option("--allow-same-build", is_flag=True, help="Approve although both runs are of one build.")
@flags.verbose
@report_flags(reports.COMPARISON_FORMATS)
def command(
    base: Path,
    candidate: Path,
    backends: str | None,
    patterns: Sequence[str],
    verbose: bool,
    policy: Path | None,
    waivers: Path | None,
    key: Path | None,
    allow_same_build: bool,
    form: str | None,
    outputs: Sequence[Path],
) -> None:
    """Decide whether a candidate's run is as good as a base's.

    Exits 0 to approve the candidate, and 1 to reject it.
    """
    gc.disable()
    inputs = [*files_of(base), *files_of(candidate), policy, waivers, key]
    zips = [output for output in outputs if is_evidence(output)]
    others = [output for output in outputs if not is_evidence(output)]
    for output in zips:
        protect(output, *inputs)
    wants_report = others or form or not zips
    places = destinations(form, others, reports.COMPARISON_FORMATS, inputs) if wants_report else {}
    pair = None if backends is None else _backends(backends)
    check_signing(zips, key)
    if patterns and zips:
        raise GoldenError("evidence covers whole runs; leave out -k, or select cases when you make the runs")
    runs = selected(read_run(base), read_run(candidate), Selection(patterns))
    comparison = sign_off(*runs, policy, waivers, pair)
    if not allow_same_build:
        refuse_same_build(comparison, "--allow-same-build")
    if key:
        _write_evidence(comparison, key, zips)
    emit_report(comparison, places, comparison.warnings, verbose)
    sys.exit(0 if comparison.approved else 1)
