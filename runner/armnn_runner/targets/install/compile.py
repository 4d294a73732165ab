"""Compiles the front ends of Arm NN 23.08 that Debian does not package."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from armnn_runner.targets.install import host
from armnn_runner.targets.install.host import Arch
from armnn_runner.targets.install.releases import PYTHON, PYTHON_SUITE, RELEASES
from armnn_runner.targets.install.sources import TENSORFLOW
from armnn_runner.targets.install.sysroot import Sysroot

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SUITE = RELEASES["armnn-23.08"].suite
_FLAGS = ("-std=c++17", "-fPIC", "-pipe", "-w")
# The libraries come from a newer Debian than the linker may, so only the loader can resolve their needs.
_LINK_FLAGS = ("-shared", "-Wl,-Bsymbolic", "-Wl,--allow-shlib-undefined")

_DELEGATE_SOURCES = (
    "delegate/classic/src/armnn_delegate.cpp",
    "delegate/classic/src/SharedFunctions.cpp",
    "delegate/classic/src/armnn_external_delegate.cpp",
    "delegate/common/src/DelegateOptions.cpp",
)
_TFLITE_SOURCES = ("core/c/common.cc", "minimal_logging.cc", "minimal_logging_default.cc")
_DELEGATE_INCLUDES = (
    "include",
    "src/armnnUtils",
    "src/armnn",
    "src/backends",
    "profiling",
    "profiling/common/include",
    "third-party",
    "third-party/fmt/include",
    "delegate/classic/include",
    "delegate/classic/src",
    "delegate/common/include",
    "delegate/common/src",
)
_SWIG_MODULES = ("armnn", "armnn_tfliteparser", "armnn_version")


def compile_delegate(source: Path, output: Path, arch: Arch | None = None) -> None:
    """Compile the delegate in an Arm NN 23.08 source folder, against the parts that armnn-23.08 installs.

    The library gets no run path, so the loader's search path alone decides which libarmnn it uses.
    """
    arch = arch or host.find_arch()
    sysroot = Sysroot(_SUITE, arch)
    compiler = host.compiler(arch).path()
    lite = TENSORFLOW.path / "tensorflow/lite"
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        # The sysroot's other headers belong to another C library than the compiler's.
        Path(scratch, "flatbuffers").symlink_to(sysroot.path / "usr/include/flatbuffers")
        includes = [
            *(source / name for name in _DELEGATE_INCLUDES),
            TENSORFLOW.path,
            lite / "schema",
            scratch,
        ]
        flags = [*_FLAGS, "-O1", "-DFMT_HEADER_ONLY", "-DFLATBUFFERS_LOCALE_INDEPENDENT=0"]
        flags += [f"-I{folder}" for folder in includes]

        def compile_one(file: Path) -> Path:
            compiled = Path(scratch, f"{file.stem}.o")
            host.run(f"compile {file.name}", [compiler, *flags, "-c", file, "-o", compiled])
            return compiled

        files = [*(source / name for name in _DELEGATE_SOURCES), *(lite / name for name in _TFLITE_SOURCES)]
        objects = _on_all_cores(compile_one, files)
        libarmnn = sysroot.armnn / "libarmnn.so.33"
        host.run("link the delegate", [compiler, *_LINK_FLAGS, *objects, libarmnn, "-o", output])


def compile_pyarmnn(source: Path, folder: Path, arch: Arch) -> None:
    """Make the package `pyarmnn` in a folder, with the TFLite parser as its only parser."""
    package = folder / "pyarmnn"
    shutil.copytree(source / "python/pyarmnn/src/pyarmnn", package)
    generated = package / "_generated"
    headers = Sysroot(PYTHON_SUITE, arch).path / "usr/include"
    includes = [f"-I{source / 'include'}", f"-I{source / 'profiling/common/include'}"]
    python_includes = [f"-I{headers}/python{PYTHON}", f"-idirafter{headers}"]
    armnn = Sysroot(_SUITE, arch).armnn
    libraries = [armnn / "libarmnnTfLiteParser.so.24", armnn / "libarmnn.so.33"]

    def compile_one(module: str) -> None:
        wrapper = generated / f"{module}.cpp"
        swig = [host.SWIG.path(), "-c++", "-python", *includes, "-outdir", str(generated), "-o", str(wrapper)]
        host.run(f"wrap {module}.i", [*swig, package / "swig" / f"{module}.i"])
        flags = [host.compiler(arch).path(), *_FLAGS, "-O0", *includes, *python_includes, *_LINK_FLAGS]
        host.run(
            f"compile {wrapper.name}", [*flags, wrapper, *libraries, "-o", generated / f"_py{module}.so"]
        )
        wrapper.unlink()

    _on_all_cores(compile_one, _SWIG_MODULES)
    shutil.rmtree(package / "swig")


def _on_all_cores(job: Callable[[_Item], _Result], items: Iterable[_Item]) -> Sequence[_Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(job, items))
