"""Fetches what Debian has no binary of, each file checked against a known SHA-256."""

from dataclasses import dataclass
from pathlib import Path

from armnn_runner.targets.install import host, parts
from armnn_runner.targets.install.download import PoolFile, fetch
from armnn_runner.targets.install.host import AARCH64, X86_64, Arch
from armnn_runner.targets.install.releases import PYTHON


@dataclass(frozen=True)
class Tarball:
    name: str
    pool: str
    """Its path on a Debian mirror."""
    sha256: str
    members: tuple[str, ...]
    sha1: str = ""

    @property
    def path(self) -> Path:
        """Where it is unpacked."""
        return parts.location(self.name)


ARMNN = Tarball(
    "armnn-23.08-source",
    "pool/main/a/armnn/armnn_23.08.orig.tar.xz",
    "d5a0c4b3c39e201c7409e8b85c50e5e3b3850fd403db6aac26cbc85bce243a2e",
    tuple(
        f"armnn-23.08/{name}"
        for name in ("LICENSE", "delegate", "include", "profiling", "python/pyarmnn", "src", "third-party")
    ),
    sha1="39648b89979253c9713fe7f2d7f107eaec141ddc",
)
TENSORFLOW = Tarball(
    "tensorflow-2.14-source",
    "pool/main/t/tensorflow/tensorflow_2.14.1+dfsg.orig.tar.xz",
    "9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93",
    tuple(f"tensorflow-2.14.1/tensorflow/{name}" for name in ("lite", "core/public/version.h")),
    sha1="94bfee3774ef7729528c554e484870df42508e32",
)

_INTERPRETER_WHEELS = {
    X86_64: ("manylinux2014_x86_64", "195ab752e7e57329a68e54dd3dd5439fad888b9bff1be0f0dc042a3237a90e4d"),
    AARCH64: ("manylinux_2_34_aarch64", "ce9fa5d770a9725c746dcbf6f59f3178233b3759f09982e8b2db8d2234c333b0"),
}


def unpack(tarball: Tarball, mirror: str) -> Path:
    def build(folder: Path) -> None:
        file = PoolFile(tarball.pool, tarball.sha256, tarball.sha1)
        archive = folder / file.name
        archive.write_bytes(fetch(file, mirror))
        options = ["--extract", "--xz", "--no-same-owner", "--strip-components=1"]
        host.run(f"unpack {archive.name}", ["tar", *options, "--file", archive, *tarball.members], cwd=folder)
        archive.unlink()

    return parts.part(tarball.name, "downloading and unpacking", build)


def interpreter(arch: Arch) -> Path:
    """A folder that holds tflite-runtime 2.14, the TFLite that Arm NN 23.08's delegate is written for."""
    platform, sha256 = _INTERPRETER_WHEELS[arch]

    def build(folder: Path) -> None:
        requirements = folder / "requirements.txt"
        requirements.write_text(f"tflite-runtime==2.14.0 --hash=sha256:{sha256}\n", encoding="utf-8")
        install_wheels(folder, PYTHON, [platform], ["--no-deps", "--requirement", str(requirements)])

    return parts.part(f"tflite-runtime-2.14-{arch.debian}", "downloading the wheel", build)


def install_wheels(folder: Path, python: str, platforms: list[str], arguments: list[str]) -> None:
    """Have pip unpack wheels that are meant for another Python or machine."""
    command = [*host.pip(), "install", "--target", str(folder), "--only-binary=:all:", "--no-compile"]
    command += ["--python-version", python, *(f"--platform={platform}" for platform in platforms)]
    # Neither setting concerns a --target folder, and each would stop pip.
    quiet = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
    host.run(f"get wheels for Python {python}", [*command, *arguments], env=quiet)
