"""Gathers the parts of a target, proves that they load together, and records the target."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_runner.targets.install import cache, host, opencl, parts, sources, sysroot, wrapper
from armnn_runner.targets.install.compile import compile_delegate, compile_pyarmnn
from armnn_runner.targets.install.host import AARCH64, Arch
from armnn_runner.targets.install.releases import PYTHON_SUITE, RELEASES, Release
from armnn_runner.targets.install.sysroot import Sysroot
from armnn_runner.targets.target import Target

_DELEGATE = "libarmnnDelegate.so"

# Importing also writes the bytecode, which Debian leaves to scripts that never run here.
_IMPORTS = "import ctypes, dataclasses, faulthandler, hashlib, json, platform, subprocess, sys, traceback\n"
_IMPORTS += "import numpy, tflite_runtime.interpreter\n"
_LIBRARY_PROOF = "ctypes.CDLL(sys.argv[1]).tflite_plugin_create_delegate"
_PACKAGE_PROOF = "import pyarmnn; pyarmnn.ITfLiteParser()"


@dataclass(frozen=True)
class _Plan:
    name: str
    release: Release
    arch: Arch
    opencl: bool

    @property
    def folder(self) -> Path:
        return cache.root() / "targets" / self.name

    @property
    def python(self) -> Sysroot:
        return Sysroot(PYTHON_SUITE, self.arch)

    @property
    def armnn(self) -> Sysroot:
        return Sysroot(self.release.suite, self.arch, self.opencl)


def assemble(name: str, arch: str | None, with_opencl: bool, mirror: str | None) -> Target:
    plan = _plan(name, arch, with_opencl)
    plan.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(plan.folder.with_name(f".{plan.name}.lock")):
        target = cache.read_target(plan.folder)
        if target and (not plan.opencl or str(plan.armnn.path) in target.options["dynamic-backends-path"]):
            say(f"{plan.name}: already installed")
            return target
        host.require(_tools(plan))
        _build(plan, mirror)
        target = cache.read_target(plan.folder)
    if not target:
        raise GoldenError(f"{plan.name} lacks files after its installation; delete {cache.root()} and retry")
    return target


def _plan(name: str, arch_name: str | None, with_opencl: bool) -> _Plan:
    if name not in RELEASES:
        raise GoldenError(f"{name} cannot be installed; choose one of {', '.join(RELEASES)}")
    arch = host.find_arch(arch_name)
    if arch != AARCH64 and arch.foreign:
        raise GoldenError(f"only arm64 can be emulated; install {name} for {arch_name} on such a machine")
    if arch != AARCH64 and with_opencl:
        raise GoldenError("Debian has GpuAcc for arm64 only; use --opencl with --arch arm64")
    if set(str(cache.root().resolve())) & set(':;$"'):
        raise GoldenError(
            f'the loader cannot search {cache.root()}, which has one of : ; $ " in its path; '
            "set ARMNN_GOLDEN_CACHE to another folder"
        )
    suffix = "-arm64" if arch_name and arch == AARCH64 else ""
    return _Plan(name + suffix, RELEASES[name], arch, with_opencl)


def _tools(plan: _Plan) -> list[host.Tool]:
    tools = [host.MMDEBSTRAP, *host.pip_tools()]
    if plan.release.compiled:
        tools += [host.XZ] if plan.release.front_end.takes_library else [host.XZ, host.SWIG]
    if plan.release.compiled or plan.opencl:
        tools.append(host.compiler(plan.arch))
    return tools + [host.QEMU] * plan.arch.foreign


def _build(plan: _Plan, mirror: str | None) -> None:
    with ThreadPoolExecutor() as pool:
        interpreter = pool.submit(sources.interpreter, plan.arch)
        sysroots = [pool.submit(sysroot.unpack, each, mirror) for each in {plan.python, plan.armnn}]
        front_end = _front_end(plan, mirror)
        needs = [front_end, interpreter.result(), *(each.result() for each in sysroots)]

    packages = [plan.python.path / "usr/lib/python3/dist-packages", interpreter.result()]
    library = front_end / _DELEGATE if plan.release.front_end.takes_library else None
    if not library:
        packages.append(front_end)
    adapter = opencl.adapter(plan.armnn) if plan.opencl else None
    python = wrapper.write(plan.folder, plan.python, plan.armnn, packages, adapter)

    say(f"{plan.name}: checking that it loads")
    proof = _IMPORTS + (_LIBRARY_PROOF if library else _PACKAGE_PROOF)
    host.run(f"load {plan.name}", [python, "-c", proof, library or ""], env={"LD_LIBRARY_PATH": ""})
    backends = plan.armnn.armnn / f"armnn{plan.release.abi}"
    needs += [python, backends, *filter(None, (library, adapter))]
    cache.write_target(plan.folder, plan.release.front_end, library, backends, plan.arch.foreign, needs)


def _front_end(plan: _Plan, mirror: str | None) -> Path:
    """The folder that holds the delegate, or the package `pyarmnn`."""
    if not plan.release.compiled:
        sysroot.unpack(plan.armnn, mirror)
        return plan.armnn.armnn
    name = f"{plan.release.front_end.name}-23.08-{plan.arch.debian}"
    linked = Sysroot(plan.release.suite, plan.arch)
    sysroot.unpack(linked, mirror)
    source_mirror = mirror or linked.mirror()
    if not plan.release.front_end.takes_library:
        source = sources.unpack(sources.ARMNN, source_mirror)
        sysroot.unpack(plan.python, mirror)
        return parts.part(name, "compiling", lambda folder: compile_pyarmnn(source, folder, plan.arch))
    with ThreadPoolExecutor() as pool:
        source, _ = pool.map(sources.unpack, (sources.ARMNN, sources.TENSORFLOW), [source_mirror] * 2)
    return parts.part(
        name, "compiling", lambda folder: compile_delegate(source, folder / _DELEGATE, plan.arch)
    )
