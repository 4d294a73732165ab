"""armnn-golden faults"""

import click

from armnn_runner.execution.open_target import faults_of_target
from armnn_runner.reports.faults import FORMATS


@click.command(
    "faults",
    epilog="\b\nExamples:\n  armnn-golden faults --target armnn-23.08\n"
    "  armnn-golden faults --format markdown",
)
@click.option("--target", metavar="NAME", help="Only those of this target or release; default: all.")
@click.option("--format", "form", type=click.Choice(list(FORMATS), case_sensitive=False), default="text")
def command(target: str | None, form: str) -> None:
    """List the known faults of Arm NN and of TFLite's reference, with what triggers each."""
    click.echo(FORMATS[form](faults_of_target(target)).encode(), nl=False)
