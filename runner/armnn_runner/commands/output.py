"""The flags that choose a report's formats and files, and what they do."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import click

from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import printable, say
from armnn_runner import reports
from armnn_runner.commands import flags
from armnn_runner.execution.request import protect
from armnn_runner.reports.formats import text
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict

_SUFFIXES = {
    "json": [".json"],
    "junit": [".xml"],
    "markdown": [".md"],
    "html": [".html", ".htm"],
    "expectations": [".toml"],
    "waivers": [".toml"],
}

# The format for each file, or for None, which is standard output.
Destinations = Mapping[Path | None, str]


def report_flags(formats: Sequence[str]) -> Callable[[flags.Command], flags.Command]:
    return flags.group(
        click.option(
            "--format",
            "form",
            type=click.Choice(formats, case_sensitive=False),
            help="Default: by the suffix of -o, else text.",
        ),
        click.option(
            "-o",
            "--output",
            "outputs",
            type=flags.FILE,
            multiple=True,
            metavar="FILE",
            help="May be given several times. Default: standard output.",
        ),
    )


def destinations(
    form: str | None, outputs: Sequence[Path], formats: Sequence[str], inputs: Sequence[Path | None]
) -> Destinations:
    """Of several files, each goes by its suffix, and `form` is for those whose suffix names no format."""
    for output in outputs:
        protect(output, *inputs)
    if not outputs:
        return {None: form or "text"}
    by_suffix = {suffix: name for name in formats for suffix in _SUFFIXES.get(name, ())}
    if form and len(set(outputs)) == 1:
        return {outputs[0]: form}
    chosen: Destinations = {each: by_suffix.get(each.suffix.lower(), form or "text") for each in outputs}
    if form and form not in chosen.values():
        raise GoldenError(
            f"--format {form} fits no -o, since each of several goes by its suffix; leave it out"
        )
    return chosen


def emit(render: Callable[[str], str], places: Destinations, warnings: Sequence[str]) -> None:
    """`render` gives the report in a format."""
    for warning in warnings:
        say(f"Warning: {printable(warning)}")
    # As bytes, since XML and HTML say that they are UTF-8 whatever the locale.
    rendered = {form: render(form).encode() for form in set(places.values())}
    for output, form in places.items():
        if output:
            write_atomically(output, rendered[form])
            say(f"Report: {output}")
        else:
            click.echo(rendered[form], nl=False)


def emit_report(
    subject: Verdict | Comparison, places: Destinations, warnings: Sequence[str], verbose: bool
) -> None:
    """A file gets the whole report. A terminal gets the short one, or after files only the answer."""
    is_short = places.get(None) == "text" and not verbose
    emit(
        lambda form: text.render(subject, verbose=False) if is_short else reports.render(subject, form),
        places,
        warnings,
    )
    if None not in places:
        say(text.answer(subject).rstrip())
