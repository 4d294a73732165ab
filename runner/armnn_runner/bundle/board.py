"""What a bundle's `run` does once the launcher has checked it: the usual commands, on the bundle's files."""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

import click

from armnn_golden.cli import main
from armnn_golden.files.project import PROJECT_VARIABLE
from armnn_golden.messages import PROGRAM_VARIABLE
from armnn_runner.targets.connection import INTERPRETER_VARIABLE, INTERPRETERS

_COMMANDS = ("run", "targets", "report", "compare", "merge", "faults")
_OWN_INTERPRETER = "--board-interpreter"
_USAGE = f"""\
Runs this bundle's goldens on this machine's Arm NN.

  ./run targets check --delegate BUILD                see which backends work
  ./run --delegate BUILD --backend CpuAcc -o run.h5   run the goldens, then carry run.h5 back
  ./run --pyarmnn -o old.h5                           use this machine's PyArmNN
  ./run report run.h5                                 show a run

{_OWN_INTERPRETER} prefers this machine's TFLite interpreter to the bundled one.
'./run run --help' lists every flag of a run."""


def _stop(message: str) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(2)


def start(root: Path, facts: Mapping[str, Any], glibc: list[int], arguments: Sequence[str]) -> None:
    """`facts` are those of bundle.json, and `glibc` is this machine's version."""
    words = [word for word in arguments if word != _OWN_INTERPRETER]
    if words in ([], ["-h"], ["--help"]):
        click.echo(_USAGE, err=not words)
        sys.exit(0 if words else 2)
    if words[0] not in _COMMANDS and not words[0].startswith("-"):
        _stop(f"a bundle has only {', '.join(_COMMANDS)}; run '{words[0]}' on a workstation")
    if words[0] not in (*_COMMANDS, "--version"):
        words.insert(0, "run")
    if os.path.expanduser("~") == "~":
        # A minimal board may have no home folder, nor a list of users to look one up in.
        os.environ["HOME"] = "/"
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ[PROJECT_VARIABLE], os.environ[PROGRAM_VARIABLE] = str(root), str(root / "run")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if words[0] in ("run", "targets"):
        _choose_interpreter(root, facts, glibc, _OWN_INTERPRETER in arguments)

    defaults = {flag: root / name for flag, name in facts["defaults"].items()}
    if "--no-expectations" in words:
        defaults.pop("expectations", None)
    main(words, prog_name="./run", default_map={"run": defaults})


def _choose_interpreter(root: Path, facts: Mapping[str, Any], glibc: list[int], prefer_own: bool) -> None:
    """Workers inherit the environment. This machine's interpreter goes with this machine's numpy."""
    if prefer_own and facts["with_python"]:
        _stop(f"{_OWN_INTERPRETER} needs a bundle that is made without --with-python")
    if prefer_own:
        if any(PathFinder.find_spec(name) for name in INTERPRETERS):
            return
        click.echo(f"{sys.executable} has no TFLite interpreter of its own; using the bundled one", err=True)
    if glibc < facts["interpreter_glibc"]:
        needed, found = ("{}.{}".format(*version) for version in (facts["interpreter_glibc"], glibc))
        remedy = f"install an interpreter here, and add {_OWN_INTERPRETER}"
        _stop(f"the bundled TFLite interpreter needs glibc {needed}, and this machine has {found}; {remedy}")
    bundled = root / "interpreter"
    folders = [str(bundled), str(root / "lib"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.environ[INTERPRETER_VARIABLE] = next(name for name in INTERPRETERS if (bundled / name).is_dir())
