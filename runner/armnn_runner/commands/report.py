"""armnn-golden report"""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from armnn_golden.policy import load_policy
from armnn_runner import reports
from armnn_runner.commands import flags
from armnn_runner.commands.output import destinations, emit_report, report_flags
from armnn_runner.runs.runfile import files_of, read_run
from armnn_runner.verdicts.gate import decide

_FORMATS = (*reports.FORMATS, "expectations")


@click.command(
    "report",
    epilog="\b\nExamples:\n  armnn-golden report run.h5 -o run.html -o junit.xml\n"
    "  armnn-golden report run.h5 --policy loose.toml\n"
    "  armnn-golden report run.h5 --format expectations -o known.toml",
)
@click.argument("path", type=flags.FILE, metavar="RUN.h5")
@flags.policy
@flags.verbose
@report_flags(_FORMATS)
def command(
    path: Path, policy: Path | None, verbose: bool, form: str | None, outputs: Sequence[Path]
) -> None:
    """Show a stored run, or judge it under another policy. The target is not needed.

    Exits 0 if every result is right or expected, and 1 if not. Writing expectations exits 0.
    """
    # A run is many small objects and no cycles, which the collector would search over and over.
    gc.disable()
    places = destinations(form, outputs, _FORMATS, [*files_of(path), policy])
    forms = set(places.values())
    verdict = decide(read_run(path), load_policy(policy) if policy else None)
    warnings = list(verdict.warnings)
    if "expectations" in forms and not verdict.run.finished:
        warnings.append(f"{path} is unfinished, so these expectations lack the cases that never ran")
    emit_report(verdict, places, warnings, verbose)
    sys.exit(0 if verdict.passed or forms == {"expectations"} else 1)
