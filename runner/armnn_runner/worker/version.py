"""Finds the ABI version of the Arm NN that is loaded. The delegate has no call that tells it."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Sequence

_CORE = re.compile(r"libarmnn\.so(?:\.([0-9]+))?((?:\.[0-9]+)*)")
# The runtime logs these two strings as it starts.
_GREETING = rb"ArmNN v\0+([0-9]+\.[0-9]+)\.[0-9]+\0"


def abi_version(libraries: Sequence[str]) -> str:
    """Such as 33.1, or 33 if nothing tells the minor number. Empty if nothing tells either."""
    for path in libraries:
        name = _CORE.fullmatch(os.path.basename(path))
        if not name:
            continue
        major, rest = name.groups()
        if rest:
            return f"{major}{rest}"
        if major:
            return (
                _of_hard_link(path) or _search(path, rb"\0(%b\.[0-9]+)\.[0-9]+\0" % major.encode()) or major
            )
    # libarmnn has no number in its name, or is linked into the delegate.
    return next(filter(None, (_search(path, _GREETING) for path in libraries)), "")


def _of_hard_link(path: str) -> str:
    """The version in a longer name of the same file."""
    folder, short = os.path.split(path)
    for name in sorted(os.listdir(folder)):
        other = os.path.join(folder, name)
        is_longer = name.startswith(f"{short}.") and _CORE.fullmatch(name)
        if is_longer and not os.path.islink(other) and os.path.samefile(other, path):
            return name[len("libarmnn.so.") :]
    return ""


def _search(path: str, pattern: bytes) -> str:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        found = re.search(pattern, content)
        return found.group(1).decode() if found else ""
