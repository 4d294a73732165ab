"""The flags that say what a model is fed, which are fields of `ModelSpec`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from armnn_generator.samples.images import LAYOUTS, RESIZINGS
from armnn_generator.user_models.spec import ROUNDED
from armnn_golden.messages import Listener, printable, say, shown_progress
from armnn_runner.commands import flags

model_flags = flags.group(
    click.option(
        "--inputs",
        type=flags.FILE,
        help="An image, a sound, a tensor or a data set, or a folder of them; default: random.",
    ),
    click.option(
        "--normalize", metavar="MEAN,STD", help="A pixel p of 0 to 255 stands for (p - MEAN) / STD."
    ),
    click.option(
        "--layout",
        type=click.Choice(LAYOUTS, case_sensitive=False),
        help="Where an image's channels go; default: as the input's shape says.",
    ),
    click.option(
        "--resize",
        type=click.Choice(RESIZINGS, case_sensitive=False),
        help="How an image is fitted; default: stretch.",
    ),
    click.option(
        "--ignore-metadata", is_flag=True, help="Take no scaling, rate or classes from the model's metadata."
    ),
    click.option(
        "--labels",
        type=flags.FILE,
        metavar="FILE",
        help="Each sample's class; or a list of the classes that folders are named after.",
    ),
    click.option("--steps", is_flag=True, help="Read the arrays' leading axis as successive invocations."),
    click.option(
        "--reset-state", is_flag=True, help="Declare that your product resets the state for each call."
    ),
    click.option(
        "--expected", type=flags.FILE, help="Outputs to check the reference against, as for --inputs."
    ),
    click.option(
        "--expected-tolerance",
        type=float,
        default=ROUNDED,
        metavar="SHARE",
        help=f"How far expected floats may be off, as a share of their scale; default: {ROUNDED:g}.",
    ),
    click.option("--trust-expected", metavar="REASON", help="Where they disagree, take the expected values."),
)


@contextmanager
def talking() -> Iterator[Listener]:
    """Shows warnings, notes and progress as they come."""
    with shown_progress() as progress:
        yield Listener(
            lambda line: say(f"Warning: {printable(line)}"), lambda line: say(printable(line)), progress
        )
