"""armnn-golden check"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from armnn_generator.checking.answer import answer
from armnn_generator.checking.subject import under_check
from armnn_generator.checking.tuning import to_paste, tune
from armnn_generator.commands.model_flags import model_flags, talking
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_runner import ranking, reports
from armnn_runner.commands import flags
from armnn_runner.commands.output import Destinations, destinations, emit, report_flags
from armnn_runner.execution.request import RunRequest, protect
from armnn_runner.ranking.content import Ranking
from armnn_runner.ranking.formats import render
from armnn_runner.runs.runfile import check_unused, replace_run
from armnn_runner.verdicts.gate import decide


@click.command(
    "check",
    epilog="\b\nExamples:\n  armnn-golden check pets.tflite --target armnn-23.08\n"
    "  armnn-golden check pets.tflite --inputs photos/ --labels labels.csv --delegate build/ --tune",
)
@click.argument("model", type=flags.FILE, metavar="MODEL.tflite")
@model_flags
@flags.target
@flags.store
@flags.policy
@click.option("--tune", "is_tuning", is_flag=True, help="Try the usual options, and rank them by speed.")
@report_flags(reports.FORMATS)
def command(model: Path, is_tuning: bool, form: str | None, outputs: Sequence[Path], **given: Any) -> None:
    """Say whether one model is right on an Arm NN. It needs no store, and leaves nothing behind.

    -o writes a report, or with the suffix .h5 a run file. Exits 0 if the model is right on every backend, or
    with --tune in some configuration, and 1 if not.
    """
    request, spec = RunRequest.of_flags(given), ModelSpec.of(model, given)
    inputs = [model, request.policy, given["inputs"], given["labels"], given["expected"]]
    run_files = [each for each in outputs if each.suffix.lower() == ".h5"]
    if is_tuning and (run_files or form == "junit"):
        raise GoldenError("--tune makes several runs and ranks them, so it writes no run file and no JUnit")
    for each in run_files:
        protect(each, *inputs)
        check_unused(each)
    formats = ranking.FORMATS if is_tuning else reports.FORMATS
    places = destinations(form, [each for each in outputs if each not in run_files], formats, inputs)
    with talking() as listener, under_check(spec, request, listener) as checked:
        found = tune(checked, request) if is_tuning else decide(checked.run(request))
    if isinstance(found, Ranking):
        _show_ranking(found, places)
        sys.exit(0 if found.has_right_for_each else 1)

    for each in run_files:
        replace_run(each, found.run)
        say(f"Run file: {each}")
    emit(partial(reports.render, found), _but_the_answer(places), found.warnings)
    if places.get(None, "text") == "text":
        click.echo(answer(found, str(model)).encode(), nl=False)
    sys.exit(0 if found.passed else 1)


def _but_the_answer(places: Destinations) -> Destinations:
    return {place: form for place, form in places.items() if place or form != "text"}


def _show_ranking(found: Ranking, places: Destinations) -> None:
    emit(partial(render, found), {None: "text", **places}, ())
    if places.get(None, "text") == "text" and (line := to_paste(found.models[0])):
        click.echo(line)
