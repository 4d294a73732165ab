"""Unpacks the runner's dependencies, and a TFLite interpreter, for another machine and Python."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_runner.targets.install.host import Arch, ToolError
from armnn_runner.targets.install.sources import install_wheels

_GENERATOR_ONLY = ("ai-edge-litert", "flatbuffers", "pillow")
# The Pythons that have tflite-runtime 2.14, the TFLite that Arm NN 23.08 is written for.
_TFLITE_RUNTIME_PYTHONS = ("3.10", "3.11")
# Minor versions of glibc. The runner's wheels stay old enough for Debian 10 and Ubuntu 20.04.
_OLDEST, _NEWEST_FOR_RUNNER, _NEWEST_FOR_INTERPRETER = 17, 28, 35
_UNUSED = ("bin", "*/**/tests", "**/*.pyi", "**/*.a", "numpy/*/include")


def unpack(libraries: Path, interpreter: Path, arch: Arch, python: str) -> None:
    requirements = [
        requirement
        for requirement in metadata.requires("armnn-golden") or ()
        if "extra ==" not in requirement and not requirement.startswith(_GENERATOR_ONLY)
    ]
    runtime = "ai-edge-litert"
    if python in _TFLITE_RUNTIME_PYTHONS:
        runtime = "tflite-runtime==2.14.0"
        requirements.append("numpy<2")
    requirements = [each for each in requirements if not each.startswith(arch.without_wheels)]

    def fill(folder: Path, newest_glibc: int, arguments: list[str]) -> None:
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(_OLDEST, newest_glibc + 1))]
        install_wheels(folder, python, [f"{tag}_{arch.machine}" for tag in tags], arguments)
        for path in [path for pattern in _UNUSED for path in folder.glob(pattern)]:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    try:
        with ThreadPoolExecutor() as pool:
            other = pool.submit(fill, interpreter, _NEWEST_FOR_INTERPRETER, ["--no-deps", runtime])
            fill(libraries, _NEWEST_FOR_RUNNER, requirements)
            other.result()
    except ToolError as error:
        remedy = f"check that pip reaches its index, and that Python {python} has wheels for {arch.machine}"
        raise GoldenError(f"{error}; {remedy}") from None


def oldest_glibc(folder: Path) -> list[int]:
    """The oldest glibc under which every wheel unpacked in the folder runs."""
    needed = []
    for wheel in folder.glob("*.dist-info/WHEEL"):
        # A wheel runs under any of its tags.
        minors = re.findall(r"manylinux_2_(\d+)_", wheel.read_text(encoding="utf-8"))
        needed.append(min(map(int, minors), default=_OLDEST))
    return [2, max(needed)]


def versions(*folders: Path) -> dict[str, str]:
    found = metadata.distributions(path=[str(folder) for folder in folders])
    return dict(sorted((each.name, each.version) for each in found))
