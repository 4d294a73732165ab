"""Writes the command that runs one case again as a stored run ran it, and judges it as the report did."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from armnn_golden.messages import printable
from armnn_golden.policy import Policy
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Environment
from armnn_runner.targets.options import options_for
from armnn_runner.worker.options import given


def rerun_command(
    environment: Environment, record: Record, policy: Policy | None = None, require_delegation: bool = False
) -> str:
    """A run file can hold anything, so each value is one quoted word after a flag that is written here."""
    goldens, case = environment.goldens, record.case.id
    # Without a wildcard, -k would also select each id that contains this one.
    words = [*_target(environment), "--backend", record.backend, "-k", f"{case[:-1]}[{case[-1]}]"]
    for name, value in given(options_for(environment.options, record.backend)).items():
        words += ["--option", f"{name}={value}"]
    if goldens["store"]:
        words += ["--store", _from_here(goldens["store"]), "--goldens", goldens["hash"][:12]]
    for name, _ in (policy.sources if policy else environment.policy)[1:]:
        words += ["--policy", _from_here(name)]
    if environment.repeat:
        words += ["--repeat", str(environment.repeat)]
    if environment.check_memory:
        words.append("--check-memory")
    if require_delegation or environment.require_delegation:
        words.append("--require-delegation")
    return shlex.join(["armnn-golden", "run", *(printable(str(word)) for word in words), "--no-expectations"])


def _from_here(path: str) -> str:
    """Relative if it lies in or beside the current folder, so that it serves in another checkout too."""
    here = Path.cwd()
    is_beside = (
        Path(path).is_relative_to(here.parent) and here.parent != Path(here.root) and os.path.exists(path)
    )
    return os.path.relpath(path) if Path(path).is_relative_to(here) or is_beside else path


def _target(environment: Environment) -> Iterator[str]:
    try:
        words = iter(shlex.split(environment.target_flags))
    except ValueError:
        words = iter(["--target", environment.target])
    for flag in words:
        if flag == "--pyarmnn":
            yield flag
        elif flag in ("--target", "--delegate", "--option"):
            yield from (flag, next(words, ""))
