"""Finds which hand-tuned kernels of the Compute Library a process executes under qemu-user.

qemu can log a block of code when it first translates it, and keep to given addresses. Preloading the library
gives it the same address in every process, so the log can be limited to the kernels' first instructions.
"""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from armnn_runner.targets.target import Target

_NAMESPACES = ("arm_gemm", "arm_conv")
_PREFIXES = ("a64_", "arm_fp32_")
_SYMBOL = re.compile(r"(?P<offset>\w+) [TW] (?:void )?(?P<name>[\w:]+)\(")
_BLOCK = re.compile(r"^IN: .*\n0x(\w+):", re.MULTILINE)
_LIBRARY = "libarm_compute.so.43"
_PRELOAD = {"QEMU_SET_ENV": f"LD_PRELOAD={_LIBRARY}"}


@dataclass(frozen=True)
class Tracer:
    kernels: Mapping[int, str]
    """By the address of their first instruction."""

    def environment(self, folder: Path) -> dict[str, str]:
        """Has each emulated process write its log to `folder`."""
        return {
            **_PRELOAD,
            "QEMU_LOG": "in_asm",
            "QEMU_LOG_FILENAME": str(folder / "%d.log"),
            "QEMU_DFILTER": ",".join(f"{address:#x}+4" for address in self.kernels),
        }

    def executed(self, folder: Path) -> set[str]:
        logs = (path.read_text() for path in folder.glob("*.log"))
        return {self.kernels[int(address, 16)] for log in logs for address in _BLOCK.findall(log)}


def _kernel_offsets(library: str) -> dict[int, str]:
    """The functions that are named for Armv8 or a Winograd tile, such as `a64_sgemm_asimd_8x12`."""
    command = ["aarch64-linux-gnu-nm", "--dynamic", "--defined-only", "--demangle", library]
    kernels = {}
    for symbol in filter(None, map(_SYMBOL.match, subprocess.check_output(command, text=True).splitlines())):
        namespace, *scopes = symbol["name"].split("::")
        if namespace in _NAMESPACES and scopes[-1].startswith(_PREFIXES):
            name = "/".join(scopes if len(scopes) > 1 else ["gemm", *scopes])
            kernels[int(symbol["offset"], 16)] = name.removesuffix("_impl")
    return kernels


def tracer(target: Target) -> Tracer:
    """For an installed target that runs under qemu."""
    command = [*target.python, "-c", "print(open('/proc/self/maps').read())"]
    maps = subprocess.check_output(command, env={**os.environ, **_PRELOAD}, text=True)
    first = next(line for line in maps.splitlines() if _LIBRARY in line)
    start, path = int(first.partition("-")[0], 16), first.split(None, 5)[5]
    return Tracer({start + offset: name for offset, name in _kernel_offsets(path).items()})
