"""armnn-golden bundle"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import tomli
import tomli_w

from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import read_text
from armnn_golden.patterns import Patterns, Selection
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_runner.bundle.pack import Contents, folder_name, pack
from armnn_runner.bundle.project import project_files
from armnn_runner.commands import flags
from armnn_runner.execution.request import chosen_expectations, protect
from armnn_runner.faults.declared import declared_faults
from armnn_runner.targets import install
from armnn_runner.targets.install import host
from armnn_runner.targets.install.releases import PYTHON
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.expectations import load_expectations, own_expectations


def _arch(name: str, with_python: bool) -> host.Arch:
    if name.lower() not in ("armv7", host.ARMV7.machine, host.ARMV7.debian):
        return host.find_arch(name)
    if not with_python:
        raise GoldenError(f"{name} is not supported without --with-python, since h5py has no wheel for it")
    return host.ARMV7


def _python(text: str | None, with_python: bool) -> str:
    if with_python and text and _version(text) != PYTHON:
        raise GoldenError(f"--with-python carries Python {PYTHON}; leave out --python")
    if not (with_python or text):
        raise GoldenError("give the board's Python, as in --python 3.11, or --with-python to carry one")
    return _version(text or PYTHON)


def _version(text: str) -> str:
    found = re.fullmatch(r"(3\.[1-9][0-9])(\.[0-9]+)?", text)
    if not found:
        raise GoldenError(
            f"--python {text} is not a version from 3.10 up, such as 3.11; "
            "for a board with an older Python, use --with-python"
        )
    return found[1]


def _expectations(file: Path, arch: host.Arch, manifest: Manifest, ids: Sequence[str]) -> str | None:
    """The text of the user's file, or of one with what a release's shipped ones say of these cases."""
    target = Target(f"{file}-arm64" if arch == host.AARCH64 else str(file))
    shipped = own_expectations(target, manifest) if str(file) in install.NAMES else None
    if not shipped:
        ((_, text),) = load_expectations(file).sources
        return text
    if not shipped.suites:
        return None
    document: dict[str, Any] = {"suites": list(shipped.suites)}
    for _, text in shipped.sources:
        for entry in tomli.loads(text).get("expect", ()):
            patterns = (
                Patterns(entry["cases"]) if "cases" in entry else declared_faults()[entry["fault"]].cases
            )
            if any(patterns.match(case_id) for case_id in ids):
                document.setdefault("expect", []).append(entry)
    return tomli_w.dumps(document)


@click.command(
    "bundle",
    epilog=f"\b\n--expectations also takes a release: {', '.join(install.NAMES)}.\n\n"
    "\b\nExample:\n  armnn-golden bundle --arch aarch64 --with-python -o board.tar.gz\n"
    "and on the board:\n  tar xzf board.tar.gz && board/run --delegate /opt/armnn -o run.h5",
)
@click.option(
    "--arch",
    required=True,
    metavar="ARCH",
    help="The board's: aarch64, x86_64 or, with --with-python, armv7.",
)
@click.option("--python", metavar="X.Y", help="The board's Python, 3.10 or newer.")
@click.option(
    "--with-python", is_flag=True, help="Carry Debian's Python and C library, for a board with none."
)
@click.option("--mirror", metavar="URL", help="The Debian mirror for --with-python.")
@flags.goldens
@flags.policy
@flags.expectations
@click.option("-o", "--output", type=flags.FILE, required=True, metavar="FILE.tar.gz", help="The archive.")
def command(**given: Any) -> None:
    """Pack the runner and goldens for a board that has Arm NN, but no network."""
    with_python, output = given["with_python"], given["output"]
    arch, python = _arch(given["arch"], with_python), _python(given["python"], with_python)
    if output.is_dir():
        raise GoldenError(f"{output}: is a folder; give -o the name of a file, such as board.tar.gz")
    protect(output, given["policy"], given["expectations"])
    store, manifest = flags.open_goldens(given["store"], given["goldens"])

    # A bad file has to show here, and not after the trip to the board.
    ids = [entry.id for _, entries in store.select(manifest, Selection()) for entry in entries]
    settings = {}
    if given["policy"]:
        load_policy(given["policy"])
        settings["policy"] = read_text(given["policy"])
    expectations = chosen_expectations(given["expectations"], given["no_expectations"])
    if isinstance(expectations, Path):
        text = _expectations(expectations, arch, manifest, ids)
        if text is not None:
            settings["expectations"] = text

    project = project_files(store, manifest)
    pack(Contents(arch, python, store, manifest, settings, with_python, given["mirror"], project), output)
    word = "with" if with_python else "for"
    click.echo(f"{output}: {len(ids)} cases, {word} Python {python} on {arch.machine}. On the board:")
    click.echo(f"  tar xzf {shlex.quote(output.name)} && cd {shlex.quote(folder_name(output))}")
    click.echo("  ./run --delegate BUILD -o run.h5")
