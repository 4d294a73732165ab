"""armnn-golden compare"""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from armnn_golden.backends import backend_name
from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_runner import reports
from armnn_runner.commands import flags
from armnn_runner.commands.output import destinations, emit, report_flags
from armnn_runner.reports.caveats import alerts
from armnn_runner.reports.wording import printable
from armnn_runner.runs.runfile import read_run
from armnn_runner.signoff.compare import compare
from armnn_runner.signoff.waivers import load_waivers


def _backends(text: str) -> tuple[str, str]:
    base, _, candidate = text.partition(":")
    if not (base and candidate) or ":" in candidate:
        raise GoldenError(f"--backends {text} is not BASE:CANDIDATE, such as CpuRef:CpuAcc")
    return backend_name(base), backend_name(candidate)


@click.command(
    "compare",
    epilog="\b\nExamples:\n  armnn-golden compare old.h5 new.h5 --waivers waivers.toml -o sign-off.html\n"
    "  armnn-golden compare old.h5 new.h5 -o sign-off.html -o junit.xml\n"
    "  armnn-golden compare old.h5 new.h5 --format waivers -o draft.toml\n"
    "  armnn-golden compare board.h5 board.h5 --backends CpuRef:CpuAcc",
)
@click.argument("base", type=flags.FILE, metavar="BASE.h5")
@click.argument("candidate", type=flags.FILE, metavar="CANDIDATE.h5")
@click.option("--backends", metavar="BASE:CANDIDATE", help="Two backends; default: each with itself.")
@flags.policy
@click.option("--waivers", type=flags.FILE, metavar="F", help="Changes to accept, with reasons and dates.")
@report_flags(reports.COMPARISON_FORMATS)
def command(
    base: Path,
    candidate: Path,
    backends: str | None,
    policy: Path | None,
    waivers: Path | None,
    form: str | None,
    outputs: Sequence[Path],
) -> None:
    """Decide whether a candidate's run is as good as a base's.

    Exits 0 to approve the candidate, and 1 to reject it.
    """
    gc.disable()
    places = destinations(form, outputs, reports.COMPARISON_FORMATS, [base, candidate, policy, waivers])
    comparison = compare(
        read_run(base),
        read_run(candidate),
        policy=load_policy(policy) if policy else None,
        waivers=load_waivers(waivers) if waivers else None,
        backends=None if backends is None else _backends(backends),
    )
    if outputs:
        for alert in alerts(comparison):
            flags.say(printable(alert))
    emit(comparison, places, comparison.warnings)
    if outputs:
        flags.say(f"Decision: {comparison.decision}")
    sys.exit(0 if comparison.approved else 1)
