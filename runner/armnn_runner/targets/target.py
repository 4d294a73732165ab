"""A target: one installed Arm NN, and how to start a Python that can load it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

FrontEnd = Literal["delegate", "pyarmnn"]


@dataclass(frozen=True)
class Target:
    name: str
    front_end: FrontEnd = "delegate"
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

    @property
    def remote(self) -> bool:
        return any(os.path.basename(word) == "ssh" for word in self.python)
