"""The flags that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_runner.execution.request import MOST_SECONDS, RunRequest
from armnn_runner.targets.options import parse_options

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)


def group(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


front_end = group(
    click.option(
        "--delegate",
        metavar="PATH",
        help="Your build's folder, or its libarmnnDelegate.so; replaces a target's.",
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
    "--store", type=FILE, metavar="DIR", help="Default: that of armnn-golden.toml, else the built-in one."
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
plan_format = click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
expectations = group(
    click.option("--expectations", type=FILE, metavar="F", help="Known failures; default: the target's own."),
    click.option("--no-expectations", is_flag=True, help="Expect nothing to fail."),
)


def request_of(given: Mapping[str, Any], **more: Any) -> RunRequest:
    """From the flags of `target`, `goldens` and `policy`; `more` are further fields."""
    names = ("target", "delegate", "pyarmnn", "backends", "timeout", "store", "goldens", "policy")
    return RunRequest(
        options=parse_options(given["options"]),
        check_memory=given["check_memory"],
        **{name: given[name] for name in names},
        **more,
    )


def open_goldens(folder: Path | None, version: str | None) -> tuple[Store, Manifest]:
    found = find_store(folder)
    manifest = found.version(version)
    say(f"Goldens: {found}, {manifest}")
    return found, manifest
