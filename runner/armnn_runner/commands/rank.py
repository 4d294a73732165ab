"""armnn-golden rank"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from armnn_golden.messages import printable, say
from armnn_runner.commands import flags
from armnn_runner.commands.output import destinations, emit, report_flags
from armnn_runner.ranking import FORMATS
from armnn_runner.ranking.content import rank
from armnn_runner.ranking.formats import answer, render
from armnn_runner.runs.runfile import files_of, read_run


@click.command("rank", epilog="\b\nExample:\n  armnn-golden rank plain.h5 fp16.h5 xnnpack.h5 -o ranking.html")
@click.argument("runs", nargs=-1, required=True, type=flags.FILE, metavar="RUN.h5...")
@report_flags(FORMATS)
def command(runs: Sequence[Path], form: str | None, outputs: Sequence[Path]) -> None:
    """For each of your models, list the backends and options that get it right, fastest first.

    Exits 0 if some configuration gets each model right, and 1 if not.
    """
    places = destinations(form, outputs, FORMATS, [file for path in runs for file in files_of(path)])
    ranking = rank({str(path): read_run(path) for path in runs})
    emit(partial(render, ranking), places, ())
    for model in ranking.models if outputs else ():
        say(printable(answer(model)))
    sys.exit(0 if ranking.has_right_for_each else 1)
