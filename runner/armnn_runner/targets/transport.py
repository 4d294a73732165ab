"""How a target's Python is reached: as a process here, or through a shell on another machine."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

# Room for all of the worker's source, so that several workers can start at once.
_PIPE_BYTES = 1 << 18


@dataclass(frozen=True)
class Transport:
    python: tuple[str, ...]
    """The command that starts the target's Python. Its arguments are appended."""

    @property
    def remote(self) -> bool:
        return any(os.path.basename(word) == "ssh" for word in self.python)

    def start(self, program: str, defaults: Mapping[str, str], log: IO[bytes]) -> "subprocess.Popen[bytes]":
        """Runs a Python program between two pipes. `defaults` are for variables that are not set."""
        # ssh joins its arguments and gives them to a shell.
        argument = shlex.quote(program) if self.remote else program
        return subprocess.Popen(
            [*self.python, "-c", argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            pipesize=_PIPE_BYTES,
            env={**defaults, **os.environ},
        )
