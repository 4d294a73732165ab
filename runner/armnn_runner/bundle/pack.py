"""Lays out a bundle's folder, lists its checksums, and writes it as one archive."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from string import Template

from armnn_golden import __version__
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, builtin_store
from armnn_runner.bundle import launcher, wheels
from armnn_runner.bundle import python as own_python
from armnn_runner.bundle.project import STORE
from armnn_runner.targets.install.host import Arch

_PACKAGES = ("armnn_artifacts", "armnn_golden", "armnn_runner")
_WORKSTATION_ONLY = (
    "armnn_golden/storage/remote",
    "armnn_runner/evidence",
    "armnn_runner/commands/verify.py",
    "armnn_runner/history",
    "armnn_runner/ranking",
    "armnn_runner/api_of_many_runs.py",
    "armnn_runner/commands/rank.py",
    "armnn_runner/commands/history.py",
)
_BUILTIN_STORE = "lib/armnn_artifacts/store"


@dataclass(frozen=True)
class Contents:
    arch: Arch
    python: str
    store: Store
    manifest: Manifest
    settings: dict[str, str]
    """The text of the file for each flag of `run` that gets a default: policy, expectations."""
    with_python: bool = False
    mirror: str | None = None
    """The Debian mirror that its Python comes from."""
    project: Mapping[str, str] = field(default_factory=dict)
    """The text of its armnn-golden.toml and of the files that this names, by name."""


def pack(contents: Contents, output: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="armnn-golden-") as scratch:
        root = Path(scratch)
        lib, interpreter = root / "lib", root / "interpreter"
        say(f"Getting wheels for Python {contents.python} on {contents.arch.machine}")
        wheels.unpack(lib, interpreter, contents.arch, contents.python)
        for package in _PACKAGES:
            shutil.copytree(str(resources.files(package)), lib / package, ignore=_left_out)
        if contents.with_python:
            own_python.carry(root, contents.arch, contents.mirror)
        defaults = {"store": _copy_goldens(contents, root)}
        for flag, text in contents.settings.items():
            defaults[flag] = f"{flag}.toml"
            (root / defaults[flag]).write_text(text, encoding="utf-8")
        for name, text in contents.project.items():
            (root / name).write_text(text, encoding="utf-8")
        facts = {
            "format": 1,
            "tool": f"armnn-golden {__version__}",
            "arch": contents.arch.machine,
            "python": contents.python,
            "with_python": contents.with_python,
            "glibc": wheels.oldest_glibc(lib),
            "interpreter_glibc": wheels.oldest_glibc(interpreter),
            "goldens": contents.manifest.hash,
            "defaults": defaults,
            "packages": wheels.versions(lib, interpreter),
        }
        (root / launcher.FACTS).write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
        say("Packing")
        _compile(root, contents.python)
        _write_launcher(root, contents, _write_checksums(root))
        executables = ["run", *own_python.executables(contents.arch)]
        write_atomically(output, _archive(root, folder_name(output), executables))


def _left_out(folder: str, names: list[str]) -> list[str]:
    """Of the built-in store a bundle takes only the version that is asked for."""
    return [
        name
        for name in names
        if name.startswith(".")
        or name == "__pycache__"
        or Path(folder, name) == builtin_store().root
        or any(Path(folder, name).match(each) for each in _WORKSTATION_ONLY)
    ]


def folder_name(archive: Path) -> str:
    """The one folder that an archive unpacks to."""
    name = archive.name.removesuffix(".tar.gz").removesuffix(".tgz")
    had_suffix, is_only_dots = name != archive.name, not name.strip(".")
    return name if had_suffix and not is_only_dots else "armnn-golden-bundle"


def _copy_goldens(contents: Contents, root: Path) -> str:
    """The manifest goes unchanged, so that a board's run can be compared with any other on these goldens."""
    source, manifest = contents.store, contents.manifest
    place = _BUILTIN_STORE if source.is_builtin else STORE
    for file in (source.version_path(manifest.number), *map(source.object_path, manifest.suites.values())):
        copy = root / place / file.relative_to(source.root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return place


def _compile(root: Path, python: str) -> None:
    """A board writes no bytecode, and starts seconds sooner with it. Only that very Python can make it."""
    own = python == launcher.dotted(list(sys.version_info[:2]))
    program = sys.executable if own else shutil.which(f"python{python}")
    # Unchecked, since the launcher checks the sources and their times mean nothing on a board.
    flags = ["-q", "-j0", "--invalidation-mode=unchecked-hash", "-s", str(root), str(root)]
    if program:
        subprocess.run([program, "-E", "-m", "compileall", *flags], capture_output=True)
    if not any(root.glob("lib/armnn_runner/__pycache__/*")):
        say(f"There is no python{python} here to compile bytecode, so the bundle will start more slowly")


def _files(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file())


def _write_checksums(root: Path) -> str:
    """In the format of sha256sum. Returns the list's own checksum."""
    lines = [f"{launcher.sha256(path)}  {path.relative_to(root)}\n" for path in _files(root)]
    (root / launcher.CHECKSUMS).write_text("".join(lines), encoding="utf-8")
    return launcher.sha256(root / launcher.CHECKSUMS)


def _write_launcher(root: Path, contents: Contents, checksums_sha256: str) -> None:
    folder = resources.files(__package__)
    head = folder / ("launcher_with_python.sh.in" if contents.with_python else "launcher.sh.in")
    shell = Template(head.read_text("utf-8")).substitute(
        python=contents.python, program=own_python.PROGRAM, arch=contents.arch.machine
    )
    program = folder.joinpath("launcher.py").read_text("utf-8")
    script = shell + program.replace(launcher.CHECKSUMS_SHA256, checksums_sha256)
    (root / "run").write_text(script, encoding="utf-8")


def _archive(root: Path, name: str, executables: list[str]) -> memoryview:
    buffer = io.BytesIO()
    # Higher levels take several times as long, for a few percent.
    with gzip.GzipFile("", "wb", 3, buffer, mtime=0) as zipped, tarfile.open(None, "w", zipped) as archive:
        for path in _files(root):
            member = tarfile.TarInfo(os.path.join(name, path.relative_to(root)))
            member.size = path.stat().st_size
            member.mode = 0o755 if str(path.relative_to(root)) in executables else 0o644
            # tar complains of a time of 0, and of any that is ahead of a board's unset clock.
            member.mtime = 1
            with path.open("rb") as file:
                archive.addfile(member, file)
    return buffer.getbuffer()
