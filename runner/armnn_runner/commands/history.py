"""armnn-golden history"""

import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from armnn_golden.messages import printable, say
from armnn_golden.policy import load_policy
from armnn_runner import history
from armnn_runner.commands import flags
from armnn_runner.commands.output import destinations, emit, report_flags
from armnn_runner.history.content import history_of
from armnn_runner.history.wording import answer
from armnn_runner.runs.runfile import files_of


@click.command(
    "history",
    epilog="\b\nExamples:\n  armnn-golden history 23.08.h5 24.02.h5 24.05.h5 -o history.html\n"
    "  armnn-golden history nightly/*.h5 --by-cpu --format markdown",
)
@click.argument("runs", nargs=-1, required=True, type=flags.FILE, metavar="RUN.h5...")
@flags.policy
@click.option("--by-cpu", is_flag=True, help="Tell boards apart by their processors, not their host names.")
@report_flags(history.FORMATS)
def command(
    runs: Sequence[Path], policy: Path | None, by_cpu: bool, form: str | None, outputs: Sequence[Path]
) -> None:
    """Show when each fault came and went, on which boards, and how your models fared.

    Give the runs oldest first. A history decides nothing, so it exits 0 whatever it shows.
    """
    gc.disable()
    inputs = [file for path in runs for file in files_of(path)]
    places = destinations(form, outputs, history.FORMATS, [*inputs, policy])
    found = history_of(runs, load_policy(policy) if policy else None, by_cpu)
    emit(partial(history.render, found), places, found.policy.warnings())
    if outputs:
        say(printable(" ".join(answer(found)).strip()))
