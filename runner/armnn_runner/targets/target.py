"""A target: one installed Arm NN, and how to start a Python that can load it, here or on another machine."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from armnn_runner.targets.front_end import DELEGATE, XNNPACK, FrontEnd

# Room for all of the worker's source, so that several workers can start at once.
_PIPE_BYTES = 1 << 18
_REMOTE_PROGRAMS = ("ssh", "adb")


@dataclass(frozen=True)
class Target:
    name: str
    front_end: FrontEnd = DELEGATE
    library: str | None = None
    """The delegate's path, as the target's Python sees it."""
    python: tuple[str, ...] = (sys.executable,)
    """The command that starts the target's Python. The worker's arguments are appended to it."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Delegate options. Both front ends read `dynamic-backends-path`."""
    emulated: bool = False
    expectations: Path | None = None
    flags: str = ""
    """The words that name it to `targets check`: its name, --delegate LIB, or both."""
    plug_ins_are_default: bool = False
    """Whether `dynamic-backends-path` was set for another delegate than `library`."""
    backend: str = ""
    """The name that a project has given to an external delegate."""

    @property
    def backends(self) -> tuple[str, ...]:
        """Those that are tried when none is named."""
        return (self.backend,) if self.backend else self.front_end.backends

    def with_plain_tflite(self) -> "Target":
        """The same Python on the same machine, with TFLite's default delegate."""
        return Target(XNNPACK.name, XNNPACK, python=self.python, emulated=self.emulated, flags=XNNPACK.name)

    @property
    def remote(self) -> bool:
        """Whether it is known to be on another machine. A wrapper may be too, so starting never asks."""
        return any(os.path.basename(word) in _REMOTE_PROGRAMS for word in self.python)

    def start(self, program: str, defaults: Mapping[str, str], log: IO[bytes]) -> "subprocess.Popen[bytes]":
        """Runs a Python program between two pipes. `defaults` are for variables that are not set."""
        return subprocess.Popen(
            [*self.python, "-c", _for_python_or_shell(program)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            pipesize=_PIPE_BYTES,
            env={**defaults, **os.environ},
        )


def _for_python_or_shell(program: str) -> str:
    """An argument of -c that runs the program, whether or not a shell reads it on the way.

    ssh, adb and their like join their arguments for a shell, and nothing tells which commands do.
    """
    escaped = json.dumps(program, ensure_ascii=False).replace("'", r"\x27")
    line = f"exec({escaped})"
    # A shell sees the line in quotes, and a comment. Python sees a string that does nothing, and the line.
    return f"'''{line}' #''';{line}"
