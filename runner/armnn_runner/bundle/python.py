"""Gives a bundle its own Python, loader and C library, from the sysroots that installed targets use."""

import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from pathlib import Path
from string import Template

from armnn_runner.targets.install import host, sysroot
from armnn_runner.targets.install.host import Arch
from armnn_runner.targets.install.releases import NEWEST_SUITE, PYTHON, PYTHON_SUITE
from armnn_runner.targets.install.sysroot import Sysroot
from armnn_runner.worker import elf

FOLDER = "python"
PROGRAM = f"{FOLDER}/python"
# A board's own copies of these would not work with this loader, whichever library asks for them.
_GLIBC = ("libc.so.6", "libm.so.6", "libmvec.so.1", "libanl.so.1", "libresolv.so.2")
_GLIBC_STUBS = ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")
_RUNTIME = (*_GLIBC, *_GLIBC_STUBS, "libgcc_s.so.1", "libstdc++.so.6")
_UNUSED = shutil.ignore_patterns(
    "__pycache__", "config-3*", "distutils", "pydoc_data", "sitecustomize.py", "test", "tests", "*.pyi", "*.a"
)


def executables(arch: Arch) -> list[str]:
    return [PROGRAM, f"{FOLDER}/lib/{arch.loader}"]


def carry(root: Path, arch: Arch, mirror: str | None) -> None:
    """Adds Python to a bundle's folder, and the system libraries that it or anything there needs."""
    host.require([host.MMDEBSTRAP])
    # A board's Arm NN runs on a C library that is newer than its own, and not on an older one.
    python, system = Sysroot(PYTHON_SUITE, arch), Sysroot(NEWEST_SUITE, arch)
    with ThreadPoolExecutor() as pool:
        list(pool.map(sysroot.unpack, (python, system), [mirror] * 2))

    folder = root / FOLDER
    shutil.copytree(python.path / f"usr/lib/python{PYTHON}", folder / "stdlib", ignore=_UNUSED)
    shutil.copyfile(python.path / f"usr/bin/python{PYTHON}", folder / f"python{PYTHON}")
    for package in arch.without_wheels:
        # Debian's h5py imports its own tests.
        unused = shutil.ignore_patterns("__pycache__") if package == "h5py" else _UNUSED
        source = python.path / "usr/lib/python3/dist-packages" / package
        shutil.copytree(source, root / "lib" / package, ignore=unused)

    programs = [folder / f"python{PYTHON}", *root.rglob("*.so*")]
    needed = [name for path in programs for name in _needs(path)]
    _copy_libraries([arch.loader, *_RUNTIME, *needed], [*system.libraries, *python.libraries], folder / "lib")

    # Python takes its whole path from this file, and then ignores the board's PYTHONHOME and PYTHONPATH.
    (folder / "python._pth").write_text("stdlib\nstdlib/lib-dynload\n../interpreter\n../lib\n", "utf-8")
    template = Template(resources.files(__package__).joinpath("python.sh.in").read_text("utf-8"))
    (root / PROGRAM).write_text(template.substitute(loader=arch.loader, python=PYTHON), "utf-8")


def _needs(path: Path) -> list[str]:
    with suppress(elf.Damaged):
        return elf.read_library(str(path)).needed
    return []


def _copy_libraries(names: Iterable[str], sources: Sequence[Path], folder: Path) -> None:
    """With all that they need in turn. A name that no source has is a library inside a wheel."""
    folder.mkdir(exist_ok=True)
    for name in names:
        found = next((source / name for source in sources if (source / name).exists()), None)
        if found and not (folder / name).exists():
            shutil.copyfile(found, folder / name)
            _copy_libraries(_needs(found), sources, folder)
