"""The flags that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, PROJECT_VARIABLE
from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_runner.execution.request import MOST_SECONDS, RunRequest

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)


def group(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def _use_project(context: click.Context, parameter: click.Parameter, folder: str | None) -> None:
    if folder:
        if not Path(folder, FILE_NAME).is_file():
            raise GoldenError(f"{folder}: has no {FILE_NAME}")
        os.environ[PROJECT_VARIABLE] = os.path.abspath(folder)


front_end = group(
    click.option(
        "--delegate",
        metavar="PATH",
        help="Your build's folder, or its libarmnnDelegate.so; replaces a target's.",
    ),
    click.option(
        "--external-delegate", metavar="LIB.so", help="Another TFLite delegate, named by --backend."
    ),
    click.option(
        "--project",
        type=click.Path(exists=True, file_okay=False),
        callback=_use_project,
        expose_value=False,
        metavar="DIR",
        help="The folder of armnn-golden.toml; default: the nearest above.",
    ),
    click.option("--pyarmnn", is_flag=True, help="Use PyArmNN and Arm NN's TFLite parser."),
    click.option(
        "--backend",
        "backends",
        multiple=True,
        metavar="B",
        help="Any backend's name; default: each of CpuRef, CpuAcc and GpuAcc that works.",
    ),
    click.option(
        "--option",
        "options",
        multiple=True,
        metavar="K=V",
        help="A delegate option; BACKEND:K=V for one backend.",
    ),
)
target = group(
    click.option(
        "--target", metavar="NAME", help="An installed target, one in armnn-golden.toml, or xnnpack."
    ),
    front_end,
    click.option(
        "--timeout",
        type=click.FloatRange(0, MOST_SECONDS, min_open=True),
        metavar="SECONDS",
        help="For a load or a step; default: by the model's size and the backend.",
    ),
    click.option(
        "--check-memory/--no-check-memory",
        default=None,
        help="Unmap freed memory, to catch a use after free: always or never. Default: once a model.",
    ),
)
store = click.option(
    "--store",
    type=FILE,
    metavar="DIR",
    help="Or built-in. Default: that of armnn-golden.toml, else the built-in one.",
)
goldens = group(
    store, click.option("--goldens", metavar="VERSION", help="A number or tag; default: the newest.")
)
select = click.option(
    "-k",
    "patterns",
    multiple=True,
    metavar="GLOB",
    help="Only these cases; without a wildcard, any part of the id.",
)
policy = click.option(
    "--policy", type=FILE, metavar="F", help="Tolerance rules to add to the default policy."
)
verbose = click.option(
    "-v", "--verbose", is_flag=True, help="Also show provenance, and what needs no action."
)
plan_format = click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
expectations = group(
    click.option("--expectations", type=FILE, metavar="F", help="Known failures; default: the target's own."),
    click.option("--no-expectations", is_flag=True, help="Expect nothing to fail."),
)


run_file = click.option(
    "--run", "run_file", type=FILE, metavar="RUN.h5", help="Work from this run, with no target."
)


def reproducers(default: str) -> Callable[[Command], Command]:
    words = f"The folder for reproducers; default: ./{default}."
    return click.option("-o", "--output", type=FILE, default=default, metavar="DIR", help=words)


def open_goldens(folder: Path | None, version: str | None) -> tuple[Store, Manifest]:
    found = find_store(folder)
    manifest = found.version(version)
    say(f"Goldens: {found}, {manifest}")
    return found, manifest


def refuse_target_flags(request: RunRequest, *others: str) -> None:
    """For a command that was given --run. `others` are further flags that it was given, and cannot take."""
    given = {
        "--target": request.target is not None,
        "--delegate": request.delegate is not None,
        "--external-delegate": request.external_delegate is not None,
        "--pyarmnn": request.pyarmnn,
        "--option": request.options,
        "--timeout": request.timeout,
        "--check-memory": request.check_memory,
    }
    if named := [*(flag for flag, is_given in given.items() if is_given), *others]:
        raise GoldenError(
            f"--run works from the file and runs no Arm NN, so it cannot take {', '.join(named)}"
        )
