"""armnn-golden targets"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing

import click

from armnn_golden.errors import GoldenError
from armnn_runner.commands import flags
from armnn_runner.execution.open_target import describe_armnn, probe_backend, probe_runner
from armnn_runner.execution.probe import Probe, probe_per_channel
from armnn_runner.targets import install
from armnn_runner.targets.connection import WorkerConnection, WorkerLost
from armnn_runner.targets.lookup import BASELINE, backends_to_try, find_target, known_targets
from armnn_runner.targets.options import backend_names, parse_options
from armnn_runner.targets.target import Target


@click.group("targets", epilog="\b\nExample:\n  armnn-golden targets install armnn-23.08")
def command() -> None:
    """Install, list and check Arm NN builds."""


@command.command(
    "install",
    epilog=f"\b\nNames: {', '.join(install.NAMES)}\n\n\b\nExample:\n"
    "  armnn-golden targets install armnn-23.08 --arch arm64",
)
@click.argument("name")
@click.option("--arch", metavar="ARCH", help="arm64 makes the emulated board NAME-arm64.")
@click.option("--opencl", is_flag=True, help="Add GpuAcc, through PoCL.")
@click.option("--mirror", metavar="URL", help="The Debian mirror; default: the one that mmdebstrap picks.")
def install_command(name: str, arch: str | None, opencl: bool, mirror: str | None) -> None:
    """Unpack and build a real Arm NN release in your cache, without root."""
    if name == BASELINE.name:
        click.echo(f"{name} needs no installing: armnn-golden run --target {name}")
        return
    try:
        target = install.install(name, arch=arch, opencl=opencl, mirror=mirror)
    except GoldenError as error:
        raise GoldenError(
            f"{error} (without Arm NN, 'armnn-golden run --target xnnpack' still works)"
        ) from None
    click.echo(f"{target.name} is ready: armnn-golden run --target {target.name}")


def _notes(target: Target) -> Iterator[str]:
    yield target.front_end.name
    if target.emulated:
        yield "emulated"
    if target.remote:
        yield "over adb" if "adb" in map(os.path.basename, target.python) else "over ssh"
    if target.library:
        yield target.library


@command.command("list", epilog="\b\nExample:\n  armnn-golden targets list")
def list_command() -> None:
    """List the installed targets, those of armnn-golden.toml, and those that can be installed."""
    targets = known_targets()
    width = max(map(len, [*targets, *install.NAMES]))
    for name, target in targets.items():
        click.echo(f"{name:{width}}  {', '.join(_notes(target))}")
    for name in install.NAMES:
        if name not in targets:
            click.echo(f"{name:{width}}  not installed")
    if BASELINE.name not in targets:
        click.echo(f"{BASELINE.name:{width}}  built in: LiteRT's default delegate, as a baseline")


def _check(target: Target, asked: Sequence[str]) -> bool:
    with closing(WorkerConnection(target)) as worker:
        hello, machine = worker.hello, worker.hello.machine
        probes = [probe_backend(worker, backend) for backend in backends_to_try(target, asked)]
        working = [probe.backend for probe in probes if not probe.problem]
        convolutions = {backend: probe_per_channel(probe_runner(worker, backend)) for backend in working}
        armnn = describe_armnn(worker, probes)
        emulated = ", emulated" if worker.emulated else ""
    release = f" (release {armnn['release']})" if armnn["release"] else ""
    runtime = f"Arm NN {armnn['version']}{release}" if target.front_end.is_armnn else "no Arm NN"
    click.echo(f"{target.name}: {runtime}, {target.front_end.name} front end")
    click.echo(f"  machine      {machine['host']}, {machine['architecture']}{emulated}, {machine['kernel']}")
    click.echo(f"  interpreter  {hello.interpreter}, Python {machine['python']}")
    for path, sha256 in armnn["libraries"].items():
        click.echo(f"  library      {sha256[:12]} {path}")
    for probe in probes:
        verdict, *details = _findings(probe, convolutions.get(probe.backend))
        click.echo(f"  {probe.backend:12} {verdict}")
        for detail in details:
            click.echo(f"{'':15}{detail}")
    if any(each.kind == "bad_interpreter" for each in convolutions.values()):
        return False
    return len(working) == len(probes) if asked else bool(working)


def _findings(probe: Probe, convolution: Probe | None) -> Iterator[str]:
    if not convolution:
        yield f"does not work: {probe.problem}"
        yield f"remedy: {probe.remedy}"
    elif convolution.kind == "bad_interpreter":
        yield f"is broken by the interpreter: {convolution.problem}"
        yield f"remedy: {convolution.remedy}"
    else:
        unseen = "; it dies at exit, so damage that shows only there goes unseen"
        yield "works" if probe.exits_cleanly else f"works{unseen}"
        if convolution.problem:
            yield f"but {convolution.problem}"


@command.command(
    "check",
    epilog="\b\nExamples:\n  armnn-golden targets check armnn-23.08\n"
    "  armnn-golden targets check --delegate /opt/armnn/libarmnnDelegate.so --backend GpuAcc",
)
@click.argument("name", required=False)
@flags.front_end
def check_command(
    name: str | None,
    external_delegate: str | None,
    delegate: str | None,
    pyarmnn: bool,
    backends: Sequence[str],
    options: Sequence[str],
) -> None:
    """Prove each backend of a target, or of every target, by running a model on it.

    Exits 1 if no backend works, if one that --backend names does not, or if the interpreter breaks one.
    Exits 2 if a target does not start.
    """
    is_chosen = name or delegate or pyarmnn or external_delegate
    names: Sequence[str | None] = [name] if is_chosen else [*known_targets()] or [None]
    working, lost = True, []
    for each in names:
        try:
            target = find_target(each, delegate, pyarmnn, parse_options(options), external_delegate)
            working &= _check(target, backend_names(backends))
        except WorkerLost as error:
            lost.append(str(error))
    if lost:
        raise GoldenError("\n".join(lost))
    sys.exit(0 if working else 1)
