"""Gives GpuAcc an OpenCL device without a GPU: PoCL, behind a small adapter."""

from importlib import resources
from pathlib import Path

from armnn_runner.targets.install import cache, host, parts
from armnn_runner.targets.install.sysroot import Sysroot

# PoCL links each kernel by running "ld", which has to be a program of the host's.
_LINKER = """#!/bin/sh
libgcc=$({triplet}-g++ -print-libgcc-file-name)
exec {triplet}-ld -L "${{libgcc%/*}}" "$@"
"""


def adapter(sysroot: Sysroot) -> Path:
    """A folder with the adapter, under the name that the Compute Library opens, and a linker for kernels."""
    compiler = host.compiler(sysroot.arch).path()

    def build(folder: Path) -> None:
        real = sysroot.path / "usr/lib" / sysroot.arch.triplet / "libOpenCL.so.1"
        flags = ["-O2", "-fPIC", "-shared", "-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"]
        with resources.as_file(resources.files(__package__) / "opencl_adapter.c") as source:
            command = [compiler, *flags, "-xc", str(source), "-xnone", str(real)]
            host.run("compile the OpenCL adapter", [*command, "-o", folder / "libOpenCL.so"])
        linker = _LINKER.format(triplet=sysroot.arch.triplet)
        cache.write_file(folder / "ld", linker, 0o755)

    return parts.part(f"{sysroot.name}-adapter", "compiling", build)


def environment(sysroot: Sysroot, adapter: Path) -> dict[str, Path]:
    return {
        "COMPILER_PATH": adapter,
        "OCL_ICD_VENDORS": sysroot.path / "etc/OpenCL/vendors",
        "POCL_CACHE_DIR": cache.root() / "kernels",
    }
