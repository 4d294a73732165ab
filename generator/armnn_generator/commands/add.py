"""armnn-golden add"""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from armnn_generator.commands.model_flags import model_flags
from armnn_generator.updating import review
from armnn_generator.updating.plan import SuitePlan
from armnn_generator.user_models.adding import (
    add_to_store,
    adopt_default_store,
    declare_added,
    is_project_store,
    own_store,
    without_builtins,
)
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.messages import Listener, printable, say, shown_progress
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
@model_flags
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
        progress = showing.enter_context(shown_progress())
        listener = Listener(lambda line: remarks.append(f"Warning: {line}"), remarks.append, progress)
        addition = add_to_store(
            ModelSpec.of(model, given),
            found,
            name,
            listener,
            may_replace=lambda plan: bool(review.accepted([plan], yes)),
            show=show,
        )
    if addition.written:
        say(f"Wrote {addition.written}")
    elif addition.plan.changes:
        say("Nothing was written.")
        sys.exit(1)
    if by_default:
        say(adopt_default_store())
    if outcome := declare_added(addition, found):
        say(printable(outcome))
    if addition.written and addition.written.number == 1:
        say(without_builtins(found.root))
    where = [] if is_project_store(found.root) else ["--store", str(found.root)]
    say(
        f"The goldens of {addition.plan.name} are current. "
        f"Next: {shlex.join(['armnn-golden', 'run', *where])}"
    )
