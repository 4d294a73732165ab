"""A target: one installed Arm NN, and how to start a Python that can load it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from armnn_runner.targets.front_end import DELEGATE, XNNPACK, FrontEnd
from armnn_runner.targets.transport import Transport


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
    def transport(self) -> Transport:
        return Transport(self.python)
