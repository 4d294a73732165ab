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
from armnn_golden.patterns import Patterns, Selection
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.tomlfile import read_text
from armnn_runner.bundle.pack import Contents, folder_name, pack
from armnn_runner.commands import flags
from armnn_runner.execution.request import chosen_expectations, protect
from armnn_runner.targets import install
from armnn_runner.targets.install import host
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.expectations import load_expectations, own_expectations


def _python(text: str) -> str:
    found = re.fullmatch(r"(3\.[1-9][0-9])(\.[0-9]+)?", text)
    if not found:
        raise GoldenError(
            f"--python {text} is not a version from 3.10 up, such as 3.11; "
            "a board with an older Python can be an ssh target"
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
            patterns = Patterns(entry["cases"])
            if any(patterns.match(case_id) for case_id in ids):
                document.setdefault("expect", []).append(entry)
    return tomli_w.dumps(document)


@click.command(
    "bundle",
    epilog=f"\b\n--expectations also takes a release: {', '.join(install.NAMES)}.\n\n"
    "\b\nExample:\n  armnn-golden bundle --arch aarch64 --python 3.11 -o board.tar.gz\n"
    "and on the board:\n  tar xzf board.tar.gz && board/run --delegate libarmnnDelegate.so -o run.h5",
)
@click.option("--arch", required=True, metavar="ARCH", help="The board's: aarch64 or x86_64.")
@click.option("--python", required=True, metavar="X.Y", help="The board's Python, 3.10 or newer.")
@flags.goldens
@flags.policy
@flags.expectations
@click.option("-o", "--output", type=flags.FILE, required=True, metavar="FILE.tar.gz", help="The archive.")
def command(**given: Any) -> None:
    """Pack the runner and goldens for a board that has Python and Arm NN, but no network."""
    arch, python, output = host.find_arch(given["arch"]), _python(given["python"]), given["output"]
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

    pack(Contents(arch, python, store, manifest, settings), output)
    click.echo(f"{output}: {len(ids)} cases, for Python {python} on {arch.machine}. On the board:")
    click.echo(f"  tar xzf {shlex.quote(output.name)} && cd {shlex.quote(folder_name(output))}")
    click.echo("  ./run --delegate LIB.so -o run.h5")
