"""armnn-golden report"""

import sys
from pathlib import Path

import click

from armnn_golden.atomic import write_atomically
from armnn_golden.policy import load_policy
from armnn_runner.commands import flags
from armnn_runner.gate import decide
from armnn_runner.reports.json import run_json
from armnn_runner.reports.text import run_text
from armnn_runner.runfile import read_run


@click.command("report", epilog="\b\nExample:\n  armnn-golden report run.h5 --format json")
@click.argument("run", type=flags.FILE, metavar="RUN.h5")
@flags.policy
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("-o", "--output", type=flags.FILE, metavar="FILE")
def command(run: Path, policy: Path | None, form: str, output: Path | None) -> None:
    """Show a stored run, or judge it under another policy."""
    verdict = decide(read_run(run), load_policy(policy) if policy else None)
    text = run_text(verdict) if form == "text" else run_json(verdict)
    if output:
        write_atomically(output, text.encode())
    else:
        click.echo(text)
    sys.exit(0 if verdict.passed else 1)
