"""Unpacks Debian packages into a folder, without root and without running any of their scripts."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_runner.targets.install import host, parts
from armnn_runner.targets.install.host import AARCH64, Arch
from armnn_runner.targets.install.keyring import pinned_keyring
from armnn_runner.targets.install.releases import PYTHON, PYTHON_SUITE, RELEASES

_UNTRUSTED = re.compile("NO_PUBKEY|Missing key|is not signed")


@dataclass(frozen=True)
class Sysroot:
    """One Debian suite, with all that any release needs of it."""

    suite: str
    arch: Arch
    opencl: bool = False

    @property
    def name(self) -> str:
        return f"{self.suite}-{self.arch.debian}{'-opencl' if self.opencl else ''}"

    @property
    def path(self) -> Path:
        return parts.location(self.name)

    @property
    def armnn(self) -> Path:
        """Arm NN's files, kept apart from the system's so that a user's own build can go between them."""
        return self.path / "armnn"

    @property
    def libraries(self) -> list[Path]:
        """The system's library folders. No script has chosen a BLAS, so its own folders are listed."""
        usr = self.path / "usr/lib" / self.arch.triplet
        folders = (self.path / "lib" / self.arch.triplet, usr, usr / "blas", usr / "lapack")
        return [folder for folder in folders if folder.is_dir() and not folder.parent.is_symlink()]

    @property
    def loader(self) -> Path:
        return self.libraries[0] / self.arch.loader

    @property
    def packages(self) -> list[str]:
        backends = ["cpuref"] + ["cpuacc"] * (self.arch == AARCH64) + ["gpuacc"] * self.opencl
        names = {"pocl-opencl-icd", "ocl-icd-libopencl1"} if self.opencl else set()
        if self.suite == PYTHON_SUITE:
            names |= {"python3", "python3-numpy", f"libpython{PYTHON}-dev"}
            names |= {f"python3-{package}" for package in self.arch.without_wheels}
        for release in RELEASES.values():
            if release.suite == self.suite:
                names |= {*release.packages, *(f"libarmnn-{name}-backend{release.abi}" for name in backends)}
        return sorted(names)

    def mirror(self) -> str:
        """The mirror that this sysroot came from."""
        return _sources(self.path)[0].split()[0]


def _sources(folder: Path) -> list[str]:
    """The mirror, suite and components of each source that mmdebstrap chose for this folder."""
    lines = (folder / "etc/apt/sources.list").read_text(encoding="utf-8").splitlines()
    return [re.sub(r"^deb\s+(\[.*?\]\s+)?", "", line) for line in lines if line.startswith("deb ")]


def unpack(sysroot: Sysroot, mirror: str | None = None) -> Path:
    def build(folder: Path) -> None:
        _bootstrap(sysroot, mirror, folder)
        # Under qemu a file in these would hide the host's.
        for name in ("dev", "tmp", "var"):
            shutil.rmtree(folder / name, ignore_errors=True)
        _confine_links(folder)
        _set_armnn_apart(folder, sysroot.arch)

    return parts.part(sysroot.name, "downloading and unpacking Debian packages", build)


def _bootstrap(sysroot: Sysroot, mirror: str | None, folder: Path) -> None:
    try:
        try:
            _mmdebstrap(sysroot, folder, [mirror] if mirror else [])
        except host.ToolError as error:
            if not _UNTRUSTED.search(error.output):
                raise
            _bootstrap_with_pinned_keys(sysroot, folder)
    except host.ToolError as error:
        is_untrusted = _UNTRUSTED.search(error.output)
        cause = "Debian's keys do not verify that mirror, so" if is_untrusted else "check the network, or"
        raise GoldenError(f"{error}; {cause} name another Debian mirror with --mirror") from None


def _bootstrap_with_pinned_keys(sysroot: Sysroot, folder: Path) -> None:
    """From the sources of an attempt that failed in this folder."""
    sources = _sources(folder)
    shutil.rmtree(folder)
    folder.mkdir(0o755)
    with pinned_keyring(mirror=sources[0].split()[0]) as keyring:
        _mmdebstrap(sysroot, folder, [f'deb [signed-by="{keyring}"] {source}' for source in sources])


def _mmdebstrap(sysroot: Sysroot, folder: Path, sources: Sequence[str]) -> None:
    command = [
        host.MMDEBSTRAP.path(),
        "--mode=chrootless",
        "--variant=extract",
        # That check keeps root from running packages' scripts on the host, and this variant runs none.
        "--skip=check/chrootless",
        "--format=directory",
        f"--architectures={sysroot.arch.debian}",
        f"--include={','.join(sysroot.packages)}",
    ]
    host.run(f"unpack Debian {sysroot.suite}", [*command, sysroot.suite, folder, *sources])


def _confine_links(folder: Path) -> None:
    """Absolute links would lead to the host's files."""
    for parent, folders, files in os.walk(folder):
        for link in (Path(parent, name) for name in folders + files):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(folder / target.relative_to("/"), parent))


def _set_armnn_apart(folder: Path, arch: Arch) -> None:
    libraries = folder / "usr/lib" / arch.triplet
    (folder / "armnn").mkdir()
    for path in [
        *libraries.glob("libarm*"),
        *libraries.glob("armnn*"),
        *folder.glob("usr/lib/python3/dist-packages/pyarmnn"),
    ]:
        path.rename(folder / "armnn" / path.name)
