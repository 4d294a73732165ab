"""armnn-golden store"""

import io
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from armnn_generator.tflite.describe import describe
from armnn_generator.updating import review
from armnn_generator.updating.plan import SuitePlan, changes_between, stored_cases
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import say
from armnn_golden.patterns import Selection
from armnn_golden.policy import load_policy
from armnn_golden.storage import writer
from armnn_golden.storage.manifest import changed_suites
from armnn_golden.storage.remote.kinds.address import chosen_address
from armnn_golden.storage.remote.pull import pull
from armnn_golden.storage.remote.push import push
from armnn_golden.storage.remote.rebase import Choices
from armnn_golden.storage.store import Store, find_store
from armnn_runner.commands import flags
from armnn_runner.execution.request import protect


def _example(words: str) -> str:
    return f"\b\nExample:\n  armnn-golden store {words}"


def _open(folder: Path | None) -> Store:
    store = find_store(folder)
    say(f"Goldens: {store}")
    return store


@click.group("store", epilog=_example("diff 1 2 --store goldens"))
def command() -> None:
    """Inspect and maintain a store of goldens. A VERSION is a number, a tag or the start of a hash."""


@command.command("list", epilog=_example("list --store goldens"))
@flags.store
def list_command(store: Path | None) -> None:
    """List the versions, newest first."""
    found = _open(store)
    found.version()
    tags = found.tags()
    for manifest in reversed(found.history()):
        names = "".join(f" [{name}]" for name, digest in tags.items() if digest == manifest.hash)
        message = " ".join(manifest.message.split())
        facts = (
            f"{manifest.number:4}  {manifest.hash[:12]}  {manifest.created}  {len(manifest.suites):3} suites"
        )
        click.echo(f"{facts}{names}  {message}")


@command.command("show", epilog=_example("show gather_nd/rows-float32"))
@click.argument("case", required=False)
@flags.goldens
@flags.select
def show_command(case: str | None, store: Path | None, goldens: str | None, patterns: Sequence[str]) -> None:
    """Show a case's graph, tensors and values. Without a case, list the ids."""
    found, manifest = flags.open_goldens(store, goldens)
    if case:
        click.echo("\n".join(describe(found.case(manifest, case))))
    else:
        chosen = found.select(manifest, Selection(patterns))
        click.echo("\n".join(entry.id for _, entries in chosen for entry in entries))


@command.command("diff", epilog=_example("diff release-23.08 7 --format markdown"))
@click.argument("a")
@click.argument("b")
@flags.store
@flags.policy
@flags.plan_format
def diff_command(a: str, b: str, store: Path | None, policy: Path | None, form: str) -> None:
    """Show how version B differs from version A."""
    found, rules = _open(store), load_policy(policy)
    old, new = found.version(a), found.version(b)
    plans = []
    changed = sorted(changed_suites(old.suites, new.suites))
    found.fetch(old.files(changed) | new.files(changed))
    for name in changed:
        before, after = stored_cases(found, old, name), stored_cases(found, new, name)
        plans.append(SuitePlan(name, changes_between(before, after, rules), writer.SuiteContents(after, {})))
    click.echo(review.FORMATS[form](plans), nl=False)


@command.command("verify", epilog=_example("verify --store goldens"))
@flags.store
def verify_command(store: Path | None) -> None:
    """Check every version, tag and golden file against its hash. Exits 2 and names each bad file."""
    found = _open(store)
    if problems := found.problems():
        raise GoldenError("\n".join(problems))
    click.echo(f"Whole: {len(found.numbers())} versions, and every file that they need.")


@command.command("export", epilog=_example("export gather_nd/rows-float32 -o rows"))
@click.argument("case")
@flags.goldens
@click.option(
    "-o", "--output", type=flags.FILE, metavar="DIR", help="Default: a folder named after the case."
)
def export_command(case: str, store: Path | None, goldens: str | None, output: Path | None) -> None:
    """Write a case as model.tflite and .npy files.

    Inputs and outputs have a leading axis of steps only if there are several.
    """
    found, manifest = flags.open_goldens(store, goldens)
    chosen = found.case(manifest, case)
    folder = output or Path(f"{chosen.suite}-{chosen.name}")
    protect(folder)
    files = {folder / "model.tflite": chosen.model}
    for name, array in chosen.arrays().items():
        buffer = io.BytesIO()
        drop_steps = chosen.steps == 1 and not name.startswith("state")
        np.save(buffer, array[0] if drop_steps else array)
        files[folder / f"{name}.npy"] = buffer.getvalue()
    for path, data in files.items():
        protect(path)
        if path.exists() and path.read_bytes() != data:
            raise GoldenError(f"{path}: exists with other content; choose another folder with -o")
    for path, data in files.items():
        write_atomically(path, data)
        click.echo(path)


@command.command("tag", epilog=_example("tag 7 release-23.08"))
@click.argument("version")
@click.argument("name")
@flags.store
def tag_command(version: str, name: str, store: Path | None) -> None:
    """Give a version a name. Pruning keeps named versions."""
    click.echo(f"{name} is {writer.tag(_open(store), version, name)}")


@command.command("revert", epilog=_example("revert 6 -m 'The new reference is wrong on SUM'"))
@click.argument("version")
@flags.store
@click.option("-m", "--message", default="", help="Why; kept in the history.")
def revert_command(version: str, store: Path | None, message: str) -> None:
    """Go back to an earlier version, by writing a new one with its content."""
    click.echo(f"The newest is now {writer.revert(_open(store), version, message)}")


@command.command("prune", epilog=_example("prune --keep 5 --dry-run"))
@flags.store
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="Also remove untagged versions but the last N."
)
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
def prune_command(store: Path | None, keep: int | None, dry_run: bool) -> None:
    """Remove the files that no kept version needs."""
    doomed = writer.prune(_open(store), keep, dry_run=dry_run)
    for path in doomed:
        click.echo(path)
    say(f"{'Would remove' if dry_run else 'Removed'} {len(doomed)} files")


_URL_HELP = (
    "\b\nURL is a folder, sftp://host/path, s3://bucket/path or, to pull, https://host/path.\n"
    "The default is 'remote' in armnn-golden.toml.\n\n"
)


@command.command("push", epilog=_URL_HELP + _example("push sftp://files/srv/goldens"))
@click.argument("url", required=False)
@flags.store
def push_command(url: str | None, store: Path | None) -> None:
    """Send the golden files, versions and tags that a remote lacks."""
    found = _open(store)
    if found.is_builtin and not store:
        raise GoldenError("no store is named; give --store, or set 'store' in armnn-golden.toml")
    address = chosen_address(found, url)
    click.echo(f"Sent {push(found, address)} to {address}")


@command.command("pull", epilog=_URL_HELP + _example("pull --rebase"))
@click.argument("url", required=False)
@flags.store
@click.option("--manifests-only", is_flag=True, help="Leave each golden file until a command needs it.")
@click.option("--all-versions", is_flag=True, help="Also get the versions that were pruned from the store.")
@click.option("--rebase", is_flag=True, help="Where both wrote a version of one number, put yours after.")
@click.option(
    "--mine", multiple=True, metavar="SUITE", help="Keep yours, where both changed it. '*': the rest."
)
@click.option("--theirs", multiple=True, metavar="SUITE", help="Take the remote's, likewise.")
@click.option(
    "--move-tags", is_flag=True, help="Let your tags follow their versions, or yield to the remote's."
)
def pull_command(
    url: str | None,
    store: Path | None,
    manifests_only: bool,
    all_versions: bool,
    rebase: bool,
    mine: Sequence[str],
    theirs: Sequence[str],
    move_tags: bool,
) -> None:
    """Get a remote's new versions and tags, and the golden files that the store lacks."""
    if (mine or theirs or move_tags) and not rebase:
        raise GoldenError("--mine, --theirs and --move-tags settle the conflicts of a rebase; add --rebase")
    found = _open(store)
    if found.is_builtin:
        raise GoldenError(
            "the built-in store takes no pull; give --store, or set 'store' in armnn-golden.toml"
        )
    address = chosen_address(found, url)
    choices = Choices(mine, theirs, move_tags) if rebase else None
    moved = pull(found, address, with_files=not manifests_only, with_pruned=all_versions, rebasing=choices)
    click.echo(f"Got {moved} from {address}")
