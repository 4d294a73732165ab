"""The machine that installs: its architecture, and the tools that an installation runs on it."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_runner.targets.install import cache


@dataclass(frozen=True)
class Arch:
    machine: str
    debian: str
    loader: str
    triplet: str
    without_wheels: tuple[str, ...] = ()
    """The runner's dependencies that have to come from Debian."""

    @property
    def foreign(self) -> bool:
        return self.machine != platform.machine()


X86_64 = Arch("x86_64", "amd64", "ld-linux-x86-64.so.2", "x86_64-linux-gnu")
AARCH64 = Arch("aarch64", "arm64", "ld-linux-aarch64.so.1", "aarch64-linux-gnu")
ARMV7 = Arch(
    "armv7l", "armhf", "ld-linux-armhf.so.3", "arm-linux-gnueabihf", ("h5py", "jinja2", "markupsafe", "numpy")
)
"""Only a bundle with its own Python can be made for it."""


def find_arch(name: str | None = None) -> Arch:
    """The architecture of that name in either spelling, or the host's."""
    name = name or platform.machine()
    for arch in (X86_64, AARCH64):
        if name.lower() in (arch.machine, arch.debian):
            return arch
    raise GoldenError(f"architecture {name} is not supported; use aarch64 (or arm64) or x86_64")


@dataclass(frozen=True)
class Tool:
    package: str
    commands: tuple[str, ...]
    """Any one of these will do."""

    def find(self) -> str | None:
        return next(filter(None, map(shutil.which, self.commands)), None)

    def path(self) -> str:
        require([self])
        return str(self.find())


MMDEBSTRAP = Tool("mmdebstrap", ("mmdebstrap",))
XZ = Tool("xz-utils", ("xz",))
SWIG = Tool("swig", ("swig",))
QEMU = Tool("qemu-user-static", ("qemu-aarch64-static", "qemu-aarch64"))
_PIP = Tool("python3-pip", ("pip3", "pip"))


def compiler(arch: Arch) -> Tool:
    if arch.foreign:
        return Tool(f"g++-{arch.triplet}", (f"{arch.triplet}-g++",))
    return Tool("g++", ("g++",))


def pip_tools() -> list[Tool]:
    """Environments made by uv or pipx have no pip, and borrow the system's."""
    return [] if find_spec("pip") else [_PIP]


def pip() -> list[str]:
    return [tool.path() for tool in pip_tools()] or [sys.executable, "-m", "pip"]


def require(tools: Iterable[Tool]) -> None:
    """Name all the missing tools at once, with the line that installs them."""
    if missing := [tool for tool in dict.fromkeys(tools) if not tool.find()]:
        commands = ", ".join(tool.commands[0] for tool in missing)
        packages = " ".join(tool.package for tool in missing)
        raise GoldenError(f"this machine lacks {commands}; run: sudo apt-get install {packages}")


class ToolError(GoldenError):
    """A tool failed. The message names the log that holds `output`."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def run(
    job: str, command: Iterable[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> None:
    """Run a tool quietly. `job` completes the sentence "could not ..."."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode == 0:
        return
    log = cache.root() / "logs" / f"{Path(words[0]).name}-{os.getpid()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{' '.join(words)}\n{done.stdout}\n")
    lines = done.stdout.strip().splitlines() or [f"exit status {done.returncode}"]
    errors = (line for line in lines if line.startswith("E: ") or "error:" in line.lower())
    raise ToolError(f"could not {job}: {next(errors, lines[-1]).strip()} (all output: {log})", done.stdout)
