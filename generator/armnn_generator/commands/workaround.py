"""armnn-golden workaround"""

import sys
from pathlib import Path
from typing import Any

import click

from armnn_generator.commands.model_flags import model_flags, talking
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.workaround.putting_right import put_right
from armnn_runner.commands import flags
from armnn_runner.execution.request import RunRequest


@click.command(
    "workaround",
    epilog="\b\nExamples:\n  armnn-golden workaround lstm.tflite --target armnn-23.08 -o fixed.tflite\n"
    "  armnn-golden workaround lstm.tflite --run board.h5 -o fixed.tflite",
)
@click.argument("model", type=flags.FILE, metavar="MODEL.tflite")
@model_flags
@flags.target
@flags.run_file
@flags.store
@flags.policy
@click.option("--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text")
@click.option(
    "-o", "--output", type=flags.FILE, required=True, metavar="FIXED.tflite", help="The file to write."
)
def command(model: Path, run_file: Path | None, form: str, output: Path, **given: Any) -> None:
    """Put right a model that Arm NN gets wrong, and prove it on the target.

    MODEL may also be the name of a suite. Exits 0 if a file was written, and 1 if no way was found.
    """
    request = RunRequest.of_flags(given)
    if run_file:
        flags.refuse_target_flags(request)
    with talking() as listener:
        report = put_right(ModelSpec.of(model, given), request, output, run_file, listener)
    click.echo(report.render(form).encode(), nl=False)
    sys.exit(0 if report else 1)
