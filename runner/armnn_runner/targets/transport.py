"""How a target's Python is reached: as a process here, or through a shell on another machine."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

# Room for all of the worker's source, so that several workers can start at once.
_PIPE_BYTES = 1 << 18
_REMOTE_PROGRAMS = ("ssh", "adb")


@dataclass(frozen=True)
class Transport:
    python: tuple[str, ...]
    """The command that starts the target's Python. Its arguments are appended."""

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
