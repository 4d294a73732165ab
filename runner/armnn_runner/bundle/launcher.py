"""A bundle's `run`: checks every file and the machine before it imports anything from the bundle.

It has to explain itself under a Python that the bundle does not support, so it keeps to Python 3.6.
"""

import hashlib
import json
import os
import platform
import sys
from pathlib import Path

CHECKSUMS = "SHA256SUMS"
CHECKSUMS_SHA256 = "filled in when the bundle is made"
FACTS = "bundle.json"
_USE_SSH = "run the goldens from a workstation, with this board as an ssh target"


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()


def _fault(root: Path, name: str, expected: str) -> str:
    try:
        return "" if sha256(root / name) == expected else f"{name} does not match its checksum"
    except OSError as error:
        return f"{name} cannot be read ({error.strerror})"


def damage(root: Path) -> "list[str]":
    """What is wrong with the bundle's files. The user's own may lie beside `run`, but not in its folders."""
    fault = _fault(root, CHECKSUMS, CHECKSUMS_SHA256)
    if fault:
        return [fault]
    lines = (root / CHECKSUMS).read_text(encoding="utf-8").splitlines()
    listed = {name: digest for digest, name in (line.split("  ", 1) for line in lines)}
    faults = [_fault(root, name, digest) for name, digest in listed.items()]
    for top in sorted({name.split("/")[0] for name in listed}):
        for folder, _, files in os.walk(str(root / top)):
            names = (os.path.relpath(os.path.join(folder, file), str(root)) for file in files)
            faults += [f"{name} is not part of the bundle" for name in names if name not in listed]
    return [fault for fault in faults if fault]


def glibc() -> "list[int]":
    """This machine's version; empty under another C library."""
    try:
        version = os.confstr("CS_GNU_LIBC_VERSION") or ""
        return [int(number) for number in version.split()[1].split(".")[:2]]
    except (OSError, ValueError, IndexError):
        return []


def dotted(version: "list[int]") -> str:
    return ".".join(map(str, version))


def misfit(arch: str, python: str, oldest_glibc: "list[int]") -> str:
    """Why a bundle with these needs cannot run here, if it cannot."""
    machine, version = platform.machine(), list(sys.version_info[:2])
    running = dotted(version)
    if sys.maxsize < 2**32:
        return f"this bundle is for {arch}, and {sys.executable} is a 32-bit Python; {_USE_SSH}"
    if machine != arch:
        return f"this bundle is for {arch}, and this machine is {machine}; make one with --arch {machine}"
    if running != python:
        other = f"make one with --python {running}" if version >= [3, 10] else _USE_SSH
        return (
            f"this bundle is for Python {python}, and {sys.executable} is {running}; "
            f"set ARMNN_GOLDEN_PYTHON to a Python {python}, or {other}"
        )
    if glibc() < oldest_glibc:
        found = f"glibc {dotted(glibc())}" if glibc() else "another C library"
        return f"this bundle needs glibc {dotted(oldest_glibc)}, and this machine has {found}; {_USE_SSH}"
    return ""


def stop(message: str) -> None:
    sys.stderr.write(f"Error: {message}\n")
    sys.exit(2)


def main() -> None:
    root = Path(__file__).resolve().parent
    faults = damage(root)
    if faults:
        more = f" (and {len(faults) - 3} more)" if len(faults) > 3 else ""
        stop(f"the bundle in {root} is damaged: {', '.join(faults[:3])}{more}; unpack it afresh")
    facts = json.loads((root / FACTS).read_text(encoding="utf-8"))
    # A Python that the bundle carries fits, or it would not have started.
    reason = "" if facts["with_python"] else misfit(facts["arch"], facts["python"], facts["glibc"])
    if reason:
        stop(reason)

    # Bytecode written here would be files that no checksum covers.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(root / "lib"))
    from armnn_runner.bundle.board import start

    start(root, facts, glibc(), sys.argv[1:])


if __name__ == "__main__":
    main()
