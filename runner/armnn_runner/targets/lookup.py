"""Finds the target that the user means: installed, declared in armnn-golden.toml, or given by flags."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from armnn_golden.backends import KNOWN
from armnn_golden.errors import GoldenError
from armnn_golden.files.project import Project, find_project
from armnn_golden.files.tomlfile import Table
from armnn_golden.messages import PROGRAM_VARIABLE
from armnn_golden.spelling import spell, suggest
from armnn_runner.targets import install
from armnn_runner.targets.front_end import DELEGATE, EXTERNAL, FRONT_ENDS, PYARMNN, XNNPACK, FrontEnd
from armnn_runner.targets.install import cache
from armnn_runner.targets.options import BACKENDS_PATH, checked_options
from armnn_runner.targets.target import Target

_KEYS = ("front_end", "library", "python", "options", "emulated", "expectations", "backend")
BASELINE = Target(XNNPACK.name, XNNPACK, flags=XNNPACK.name)
"""It is always there, and is no Arm NN, so it is never taken unless it is named."""


def _declared(project: Project, name: str, table: Table) -> Target:
    front_end = _front_end(table)
    typed_options = table.options("options")
    try:
        options = checked_options(typed_options, front_end is not EXTERNAL)
    except GoldenError as error:
        table.fail(str(error))
    target = Target(
        name,
        front_end,
        library=table.text("library") or None,
        python=_python(project, table),
        options=options,
        emulated=table.flag("emulated"),
        expectations=project.path("expectations", table) if "expectations" in table else None,
        flags=shlex.join([name, "--project", str(project.folder)]),
        backend=table.text("backend").strip(),
    )
    if target.backend and front_end is not EXTERNAL:
        table.fail("'backend' names an external delegate; for Arm NN, give --backend")
    if target.library and _is_here(target, target.library, project.folder):
        return replace(target, library=str(project.path("library", table)))
    return target


def _is_here(target: Target, library: str, folder: Path) -> bool:
    """Whether a library's path is one of this machine, and counts from the folder.

    Otherwise it goes to the worker as typed: a bare name for the loader, or a path on another machine.
    """
    if target.remote:
        return False
    if (folder / os.path.expanduser(library)).exists():
        return True
    # A command of the user's may lead anywhere, but must not find the path from another folder here.
    is_local = target.python == (sys.executable,) or Path(target.python[0]).is_relative_to(cache.root())
    return "/" in library and (is_local or Path(library).exists())


def _front_end(table: Table) -> FrontEnd:
    names = table.words("front_end", list(FRONT_ENDS))
    if len(names) > 1:
        table.fail("'front_end' names several; declare a target for each")
    front_end = FRONT_ENDS[names[0]] if names else DELEGATE
    if front_end.takes_library:
        table.require("library")
    elif "library" in table:
        table.fail(f"the {front_end.name} front end takes no 'library'")
    return front_end


def _python(project: Project, table: Table) -> tuple[str, ...]:
    """A list of words, a path, or a command line. A program's path counts from the project's folder."""
    words = list(table.texts("python"))
    is_command_line = isinstance(table.values.get("python"), str) and not (project.folder / words[0]).exists()
    try:
        words = shlex.split(words[0]) if is_command_line else words
    except ValueError as error:
        table.fail(f"'python' is not a command: {error}")
    program, *arguments = words or [sys.executable]
    if "/" in program:
        program = str(project.folder / os.path.expanduser(program))
    return program, *arguments


def known_targets() -> dict[str, Target]:
    """A project's own targets hide installed ones of the same name."""
    targets = {name: replace(target, flags=name) for name, target in install.installed().items()}
    if project := find_project():
        declared = project.table.table("targets", None)
        for name in declared.values:
            targets[name] = _declared(project, name, declared.table(name, _KEYS))
    return targets


def _named(name: str) -> Target:
    targets = {BASELINE.name: BASELINE, **known_targets()}
    if found := name if name in targets else spell(name, targets):
        return targets[found]
    release = name.lower().removesuffix("-arm64")
    if release in install.NAMES and PROGRAM_VARIABLE not in os.environ:
        arch = " --arch arm64" if release != name.lower() else ""
        raise GoldenError(
            f"target {name} is not installed; run 'armnn-golden targets install {release}{arch}'"
        )
    raise GoldenError(f"unknown target {name!r}; {suggest(name, [*targets, *install.NAMES])}")


def _only() -> Target:
    targets = known_targets()
    if len(targets) != 1:
        # A bundle cannot install one.
        can_install = PROGRAM_VARIABLE not in os.environ
        remedy = "'armnn-golden targets install armnn-23.08'" if can_install else "a declared target"
        choices = f"--target {' | '.join(targets)}" if targets else remedy
        raise GoldenError(
            f"say which Arm NN to use: --delegate PATH, --pyarmnn, or {choices}; "
            f"--target {BASELINE.name} runs without Arm NN"
        )
    return next(iter(targets.values()))


def _external(library: str, host: Target, options: Mapping[str, str]) -> Target:
    """`host` lends its Python and its machine, and nothing of its Arm NN."""
    if not library or _is_here(host, library, Path()):
        if not Path(library).expanduser().is_file():
            raise GoldenError(
                f"{library!r} is no file; --external-delegate takes a delegate's shared library"
            )
        library = os.path.abspath(os.path.expanduser(library))
    return Target(
        os.path.basename(library),
        EXTERNAL,
        library,
        host.python,
        checked_options(options, is_armnn=False),
        host.emulated,
        flags=f"{host.flags} --external-delegate {shlex.quote(library)}".strip(),
    )


def backends_to_try(target: Target, asked: Sequence[str]) -> Sequence[str]:
    names = asked or target.backends
    if target.front_end is EXTERNAL and len(names) != 1:
        raise GoldenError("give the external delegate one name for its results, as in --backend Teflon")
    if target.front_end is EXTERNAL and spell(names[0], set(KNOWN) - set(XNNPACK.backends)):
        raise GoldenError(
            f"{names[0]} is a backend of Arm NN's; give the external delegate a name of its own"
        )
    return names


def find_target(
    name: str | None = None,
    delegate: str | os.PathLike[str] | None = None,
    pyarmnn: bool = False,
    options: Mapping[str, str] = {},
    external: str | os.PathLike[str] | None = None,
) -> Target:
    """Without a name or a front end, the only target that there is."""
    if external is not None:
        if delegate is not None or pyarmnn:
            raise GoldenError(
                "--external-delegate takes the place of Arm NN; leave out --delegate and --pyarmnn"
            )
        host = Target(EXTERNAL.name) if name is None else _named(name)
        return _external(os.fspath(external), host, options)
    # An unset shell variable must not quietly test another build.
    if name == "" or delegate == "":
        raise GoldenError(f"the {'target' if name == '' else 'delegate'} that was given is an empty name")
    if delegate and pyarmnn:
        raise GoldenError("--delegate and --pyarmnn are two front ends; give one")
    if name or not (delegate or pyarmnn):
        target = _named(name) if name else _only()
    else:
        target = Target((PYARMNN if pyarmnn else DELEGATE).name)
    if (delegate or pyarmnn) and target is BASELINE:
        raise GoldenError(
            f"target {target.name} has no Arm NN; leave out --target to test yours in this Python"
        )
    if pyarmnn:
        target = replace(target, front_end=PYARMNN, library=None, flags=f"{target.flags} --pyarmnn".strip())
    if delegate:
        library = os.fspath(delegate)
        if _is_here(target, library, Path()):
            library = os.path.expanduser(library)
            if not Path(library).exists():
                raise GoldenError(
                    f"{library}: no such file or folder; "
                    "--delegate takes a build's folder, or its libarmnnDelegate.so"
                )
            library = os.path.abspath(library)
        flags = f"{target.flags} --delegate {shlex.quote(library)}".strip()
        target = replace(target, front_end=DELEGATE, library=library, flags=flags)
        target = replace(target, plug_ins_are_default=BACKENDS_PATH not in options)
    if BACKENDS_PATH in options:
        # A run does not record it among the options, but the target is not found again without it.
        option = shlex.quote(f"{BACKENDS_PATH}={options[BACKENDS_PATH]}")
        target = replace(target, flags=f"{target.flags} --option {option}")
    given = checked_options(options, target.front_end is not EXTERNAL)
    return replace(target, options={**target.options, **given})
