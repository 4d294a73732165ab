"""Finds the target that the user means: installed, declared in armnn-golden.toml, or given by flags."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from armnn_golden.errors import GoldenError
from armnn_golden.project import Project, find_project
from armnn_golden.spelling import spell, suggest
from armnn_golden.tomlfile import Table
from armnn_runner.targets import install
from armnn_runner.targets.options import BACKENDS_PATH, checked_options
from armnn_runner.targets.target import FrontEnd, Target

_KEYS = ("front_end", "library", "python", "options", "emulated", "expectations")


def _declared(project: Project, name: str, table: Table) -> Target:
    front_end: FrontEnd = (
        "pyarmnn" if "pyarmnn" in table.words("front_end", get_args(FrontEnd)) else "delegate"
    )
    if front_end == "delegate":
        table.require("library")
    elif "library" in table:
        table.fail("'library' is only for the delegate front end")
    try:
        options = checked_options(table.options("options"))
        python = table.texts("python")
        if isinstance(table.values.get("python"), str) and not (project.folder / python[0]).exists():
            python = tuple(shlex.split(python[0]))
    except (GoldenError, ValueError) as error:
        table.fail(str(error).removeprefix(table.where).lstrip(":, "))
    target = Target(name, front_end, table.text("library") or None, options=options, flags=shlex.quote(name))
    if python:
        program = str(project.folder / os.path.expanduser(python[0])) if "/" in python[0] else python[0]
        target = replace(target, python=(program, *python[1:]))
    if (
        target.library
        and not target.remote
        and ("/" in target.library or project.path("library", table).exists())
    ):
        target = replace(target, library=str(project.path("library", table)))
    expectations = project.path("expectations", table) if "expectations" in table else None
    return replace(target, emulated=table.flag("emulated"), expectations=expectations)


def known_targets() -> dict[str, Target]:
    """A project's own targets hide installed ones of the same name."""
    targets = {name: replace(target, flags=name) for name, target in install.installed().items()}
    if project := find_project():
        declared = project.table.table("targets", None)
        for name in declared.values:
            targets[name] = _declared(project, name, declared.table(name, _KEYS))
    return targets


def _named(name: str) -> Target:
    targets = known_targets()
    if found := name if name in targets else spell(name, targets):
        return targets[found]
    release = name.lower().removesuffix("-arm64")
    if release in install.NAMES:
        arch = " --arch arm64" if release != name.lower() else ""
        raise GoldenError(
            f"target {name} is not installed; run 'armnn-golden targets install {release}{arch}'"
        )
    raise GoldenError(f"unknown target {name!r}; {suggest(name, [*targets, *install.NAMES])}")


def _only() -> Target:
    targets = known_targets()
    if len(targets) != 1:
        choices = (
            f"--target {' | '.join(targets)}" if targets else "'armnn-golden targets install armnn-23.08'"
        )
        raise GoldenError(f"say which Arm NN to use: --delegate LIB.so, --pyarmnn, or {choices}")
    return next(iter(targets.values()))


def find_target(
    name: str | None = None,
    delegate: str | os.PathLike[str] | None = None,
    pyarmnn: bool = False,
    options: Mapping[str, str] = {},
) -> Target:
    """Without any of the three, the only target that there is."""
    # An unset shell variable must not quietly test another build.
    if name == "" or delegate == "":
        raise GoldenError(f"the {'target' if name == '' else 'delegate'} that was given is an empty name")
    if delegate and pyarmnn:
        raise GoldenError("--delegate and --pyarmnn are two front ends; give one")
    if name or not (delegate or pyarmnn):
        target = _named(name) if name else _only()
    else:
        target = Target("pyarmnn" if pyarmnn else "delegate")
    if pyarmnn:
        target = replace(target, front_end="pyarmnn", library=None, flags=f"{target.flags} --pyarmnn".strip())
    if delegate:
        library = os.fspath(delegate)
        # A bare name that is not a file here is left for the loader to find.
        if not target.remote and ("/" in library or Path(library).exists()):
            if not Path(library).is_file():
                raise GoldenError(
                    f"{library}: no such file; --delegate takes the path of libarmnnDelegate.so"
                )
            library = os.path.abspath(library)
        flags = f"{target.flags} --delegate {shlex.quote(library)}".strip()
        target = replace(target, front_end="delegate", library=library, flags=flags)
    if BACKENDS_PATH in options:
        # A run does not record it among the options, but the target is not found again without it.
        option = shlex.quote(f"{BACKENDS_PATH}={options[BACKENDS_PATH]}")
        target = replace(target, flags=f"{target.flags} --option {option}")
    return replace(target, options={**target.options, **checked_options(options)})
