"""armnn-golden add"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from armnn_generator.samples.images import LAYOUTS
from armnn_generator.updating import review
from armnn_generator.updating.plan import SuitePlan
from armnn_generator.user_models.adding import add_to_store, adopt_default_store, own_store, without_builtins
from armnn_generator.user_models.expected import ROUNDED
from armnn_golden.messages import printable, say, shown_progress
from armnn_runner.commands import flags


@click.command(
    "add",
    epilog="\b\nExamples:\n"
    "  armnn-golden add pets.tflite --inputs photos/ --normalize 0,255 --labels labels.csv\n"
    "  armnn-golden add lstm.tflite --store goldens --inputs in.npz --steps --expected out.npz",
)
@click.argument("model", type=flags.FILE, metavar="MODEL.tflite")
@click.option(
    "--store", type=flags.FILE, metavar="DIR", help="Default: that of armnn-golden.toml, else ./goldens."
)
@click.option("--name", metavar="SUITE", help="Default: the file's name.")
@click.option(
    "--inputs",
    type=flags.FILE,
    help="An image, or a .npz, .npy, .wav, .bin, .raw or text file, or a folder of them; default: random.",
)
@click.option("--normalize", metavar="MEAN,STD", help="A pixel p of 0 to 255 stands for (p - MEAN) / STD.")
@click.option(
    "--layout",
    type=click.Choice(LAYOUTS, case_sensitive=False),
    help="Where an image's channels go; default: as the input's shape says.",
)
@click.option(
    "--labels", type=flags.FILE, metavar="FILE.csv", help="Each sample's file name and class index."
)
@click.option("--steps", is_flag=True, help="Read the arrays' leading axis as successive invocations.")
@click.option("--reset-state", is_flag=True, help="Declare that your product resets the state for each call.")
@click.option("--expected", type=flags.FILE, help="Outputs to check the reference against, as for --inputs.")
@click.option(
    "--expected-tolerance",
    type=float,
    default=ROUNDED,
    metavar="SHARE",
    help=f"How far expected floats may be off, as a share of their scale; default: {ROUNDED:g}.",
)
@click.option("--trust-expected", metavar="REASON", help="Where they disagree, take the expected values.")
@click.option(
    "--per-operator/--no-per-operator",
    default=None,
    help="Also make a case of each operator; default: for quantized models.",
)
@click.option("--yes", is_flag=True, help="Replace a suite of that name without being asked.")
def command(model: Path, store: Path | None, name: str | None, yes: bool, **given: Any) -> None:
    """Make goldens of your own model, and add them to a store as one suite."""
    found, by_default = own_store(store)
    remarks: list[str] = []

    showing = ExitStack()

    def show(plan: SuitePlan) -> None:
        """Nothing but progress is printed sooner, so that bad input gets its error alone."""
        showing.close()
        say(f"Goldens: {found}, {found.newest() or 'no version yet'}")
        for remark in remarks:
            say(printable(remark))
        click.echo(review.plan_text([plan]), nl=False)

    with showing:
        addition = add_to_store(
            model,
            found,
            name,
            may_replace=lambda plan: bool(review.accepted([plan], yes)),
            show=show,
            warn=lambda line: remarks.append(f"Warning: {line}"),
            note=remarks.append,
            progress=showing.enter_context(shown_progress()),
            **given,
        )
    if addition.written:
        say(f"Wrote {addition.written}")
    elif addition.plan.changes:
        say("Nothing was written.")
        sys.exit(1)
    if by_default:
        say(adopt_default_store())
    if addition.written and addition.written.number == 1:
        say(without_builtins(found.root))
