"""The flags that choose a report's format and file, and what they do."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from armnn_golden.atomic import write_atomically
from armnn_runner.commands import flags
from armnn_runner.reports.wording import printable

_SUFFIXES = {
    ".json": "json",
    ".xml": "junit",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".toml": "expectations",
}


def report_flags(formats: Sequence[str]) -> Callable[[flags.Command], flags.Command]:
    return flags.group(
        click.option(
            "--format",
            "form",
            type=click.Choice(formats, case_sensitive=False),
            help="Default: by the suffix of -o, else text.",
        ),
        click.option("-o", "--output", type=flags.FILE, metavar="FILE", help="Default: standard output."),
    )


def chosen_format(form: str | None, output: Path | None, formats: Sequence[str]) -> str:
    implied = _SUFFIXES.get(output.suffix.lower(), "text") if output else "text"
    return form or (implied if implied in formats else "text")


def emit(report: str, output: Path | None, warnings: Sequence[str]) -> None:
    for warning in warnings:
        flags.say(f"Warning: {printable(warning)}")
    if output:
        write_atomically(output, report.encode())
        flags.say(f"Report: {output}")
    else:
        # As bytes, since XML and HTML say that they are UTF-8 whatever the locale.
        click.echo(report.encode(), nl=False)
