"""Finds the files of an Arm NN build from its folder or its delegate, and loads those and no others.

A build has no run path, and the loader passes over a file that does not suit it. So each library is loaded
by its path before whatever needs it, which then finds it by its soname.
"""

from __future__ import annotations

import ctypes
import glob
import os
import re
from collections.abc import Sequence

from armnn_runner.worker import elf, machine
from armnn_runner.worker.front_ends.session import Unusable
from armnn_runner.worker.messages import BuildFiles, Setup

_DELEGATE = "libarmnnDelegate.so"
# Where a release archive, a CMake build and an installation have the delegate.
_DELEGATE_FOLDERS = ("", "delegate", "lib", "lib64")
_PLUG_IN_FOLDERS = ("", "backends", "armnn", "armnn[0-9]*", "src/backends/dynamic/reference")
_PLUG_IN = re.compile(r"[a-zA-Z0-9]+_[a-zA-Z0-9]+_backend\.so(\.[0-9]+)*")
# These have to match the loader and the Python, also when the delegate lies in a system's /usr/lib.
_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+))\.so.*")
_ARMS_OWN = ("libarmnn", "libarm_compute")


def find(setup: Setup) -> BuildFiles:
    """Loads nothing."""
    library = os.path.expanduser(setup.library or "")
    if "/" not in library and not os.path.isdir(library):
        # A bare name is left for the loader to find.
        return BuildFiles(setup.library, setup.plug_ins, [])
    delegate = _delegate_at(os.path.abspath(library))
    folders = _folders(delegate)
    order = _LoadOrder(folders, _read(delegate).machine)
    order.add_needs_of(delegate)

    own_plug_ins = _plug_in_folder(folders)
    if own_plug_ins and (setup.plug_ins in (None, own_plug_ins) or setup.plug_ins_are_default):
        for plug_in in plug_ins_in(own_plug_ins):
            order.add(plug_in)
        return BuildFiles(delegate, own_plug_ins, order.paths, has_plug_ins=True)
    if setup.plug_ins_are_default and not _suit(plug_ins_in(setup.plug_ins), delegate):
        return BuildFiles(delegate, None, order.paths)
    return BuildFiles(delegate, setup.plug_ins, order.paths)


def load(libraries: Sequence[str]) -> None:
    for path in libraries:
        try:
            _load_one(path, libraries)
        except OSError as error:
            raise Unusable("not_loaded", f"{path} does not load: {error}") from None
    _refuse_rivals(libraries)


def _load_one(path: str, libraries: Sequence[str]) -> None:
    """Debian's libarmnnAclCommon uses libarmnn and Compute Library without saying that it needs them."""
    mode = ctypes.RTLD_GLOBAL if _stem(path).startswith(_ARMS_OWN) else ctypes.RTLD_LOCAL
    try:
        ctypes.CDLL(path, mode)
    except OSError:
        own = set(map(_stem, libraries))
        for name in dict.fromkeys(name for library in libraries for name in _read(library).needed):
            if name.startswith(_ARMS_OWN) and _stem(name) not in own:
                ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
        ctypes.CDLL(path, mode)


def plug_ins_in(folder: str | None) -> list[str]:
    """The files that Arm NN takes for backends."""
    paths = glob.glob(f"{glob.escape(folder)}/*") if folder else []
    return sorted(path for path in paths if _PLUG_IN.fullmatch(os.path.basename(path)))


def _versions(folder: str, name: str) -> list[str]:
    """Whatever the folder has of the library, such as libarmnn.so, libarmnn.so.33 and libarmnn.so.33.0."""
    paths = glob.glob(os.path.join(glob.escape(folder), f"{glob.escape(_stem(name))}.so*"))
    return sorted(path for path in paths if re.search(r"\.so(\.[0-9]+)*$", path))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".so")[0]


def _delegate_at(path: str) -> str:
    if not os.path.exists(path):
        raise Unusable("not_loaded", f"{path}: no such file or folder")
    if not os.path.isdir(path):
        return path
    for name in _DELEGATE_FOLDERS:
        found = _versions(os.path.join(path, name), _DELEGATE)
        if found and (found[0].endswith(_DELEGATE) or all(_same(each, found[0]) for each in found)):
            return found[0]
        if found:
            raise Unusable("wrong_library", f"{path} has several delegates: {', '.join(found)}")
    raise Unusable("wrong_library", f"{path} has no {_DELEGATE}, nor have its delegate/ and lib/")


def _same(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)


def _folders(delegate: str) -> list[str]:
    """Where the rest of a delegate's build can be."""
    folders = []
    for folder in map(os.path.dirname, (delegate, os.path.realpath(delegate))):
        folders.append(folder)
        if os.path.basename(folder) == "delegate":
            folders.append(os.path.dirname(folder))
    return list(dict.fromkeys(folders))


def _plug_in_folder(folders: Sequence[str]) -> str | None:
    patterns = (os.path.join(glob.escape(folder), name) for folder in folders for name in _PLUG_IN_FOLDERS)
    candidates = (path.rstrip("/") for pattern in patterns for path in sorted(glob.glob(pattern)))
    # A folder such as armnn24 that has a delegate of its own is another build.
    ours = (path for path in candidates if path in folders or not _versions(path, _DELEGATE))
    return next(filter(plug_ins_in, ours), None)


def _suit(plug_ins: Sequence[str], delegate: str) -> bool:
    """Whether they are made for the delegate's libarmnn. Others would bring a second one with them."""

    def core_of(path: str) -> list[str]:
        return [name for name in _read(path).needed if _stem(name) == "libarmnn"]

    return all(core_of(plug_in) == core_of(delegate) for plug_in in plug_ins)


def _read(path: str) -> elf.Library:
    try:
        return elf.read_library(path)
    except elf.Damaged as error:
        raise Unusable("broken_build", f"{path} {error}") from None


class _LoadOrder:
    """Libraries of a build, each after those that it needs."""

    def __init__(self, folders: Sequence[str], elf_machine: int) -> None:
        self.paths: list[str] = []
        self._folders, self._machine = folders, elf_machine
        self._seen: set[str] = set()

    def add(self, path: str) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        if _read(path).machine != self._machine:
            raise Unusable("broken_build", f"{path} is built for another processor than the delegate")
        self.add_needs_of(path)
        self.paths.append(path)

    def add_needs_of(self, path: str) -> None:
        for name in _read(path).needed:
            found = None if _SYSTEM.fullmatch(name) else self._provider(name, path)
            if found:
                self.add(found)

    def _provider(self, name: str, user: str) -> str | None:
        """None if the build does not have that library, so that it is the loader's to find."""
        versions = [path for folder in self._folders for path in _versions(folder, name)]
        # A copy that dropped the links has only the long name.
        for path in sorted(versions, key=lambda path: os.path.basename(path) != name):
            is_meant = f"{os.path.basename(path)}.".startswith(f"{name}.") or name.startswith(_ARMS_OWN)
            if is_meant and _read(path).soname == name:
                return path
        if versions and name.startswith(_ARMS_OWN):
            has = _read(versions[0]).soname or "another library"
            raise Unusable("broken_build", f"{user} needs {name}, and {versions[0]} is {has}")
        return None


def _refuse_rivals(libraries: Sequence[str]) -> None:
    """A library that was loaded earlier under the same name is the one that gets used."""
    loaded = machine.loaded_libraries(None)
    for ours in (path for path in libraries if _stem(path).startswith(_ARMS_OWN)):
        for rival in loaded:
            if _stem(rival) == _stem(ours) and not _same(rival, ours):
                raise Unusable("rival_library", f"{rival} is loaded, and would be used in place of {ours}")
